import pytest

import k8slint
from tests.manifests import dump


@pytest.fixture
def fired(project):
    """`fired("references", a, b)`: the rules of a family, or the one rule, that fire on a folder with these objects."""
    return lambda name, *objects, **options: project.rules(dump(*objects), select=[name], profile="all", **options)


@pytest.fixture
def fired_on_file(project):
    """As `fired`, but the file is named alone, as a hook does it."""

    def lint(name, *objects):
        path = project.write("app.yaml", dump(*objects))
        return [finding.rule for finding in k8slint.lint(path, select=[name], profile="all").findings]

    return lint
