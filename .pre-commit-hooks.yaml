- id: k8slint
  name: k8slint
  description: Says what a Kubernetes cluster will do with the changed manifests.
  entry: k8slint check
  language: python
  # Beyond manifests: Helm's helper templates and packed subcharts, and the files of Kustomize's generators.
  files: \.(ya?ml|json|tpl|env|properties)$|(^|/)charts/[^/]+\.tgz$|(^|/)Kustomization$
  # Rules that compare objects must see all changed files in one process.
  require_serial: true

- id: k8slint-fix
  name: k8slint --fix
  description: Makes the safe fixes in the changed manifests, and reports what remains.
  entry: k8slint check --fix
  language: python
  files: \.(ya?ml|json|tpl|env|properties)$|(^|/)charts/[^/]+\.tgz$|(^|/)Kustomization$
  require_serial: true
