name: k8slint
description: Says what a Kubernetes cluster will do with your manifests, on the lines of the pull request.
branding: {icon: check-circle, color: blue}

inputs:
  args:
    description: Paths and flags for `k8slint check`. Quotes group words, and nothing is expanded.
    default: "."
  working-directory:
    description: The folder to run in.
    default: "."

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: "3.13"
        update-environment: false

    # From the action's own checkout, so the ref in `uses:` is the version that runs.
    - id: install
      name: Install k8slint
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        venv="$RUNNER_TEMP/k8slint"
        "$PYTHON" -m venv "$venv"
        if [ -d "$venv/Scripts" ]; then python="$venv/Scripts/python"; else python="$venv/bin/python"; fi
        "$python" -m pip install --quiet --disable-pip-version-check "${GITHUB_ACTION_PATH}[cel]"
        echo "python=$python" >> "$GITHUB_OUTPUT"

    # Inputs arrive as variables, so that they never become part of the script.
    - name: Run k8slint
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        ARGS: ${{ inputs.args }}
        PYTHON: ${{ steps.install.outputs.python }}
      run: |
        "$PYTHON" -I -X utf8 -c '
        import os, shlex, sys
        from k8slint.cli import main

        summary = os.environ["GITHUB_STEP_SUMMARY"]
        sys.argv[1:] = ["check", "--format=github", f"--report=markdown={summary}", *shlex.split(os.environ["ARGS"])]
        main()
        '
