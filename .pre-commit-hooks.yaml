- id: k8slint
  name: k8slint
  description: Says what a Kubernetes cluster will do with the changed manifests.
  entry: k8slint check
  language: python
  files: \.(ya?ml|json)$
  # Rules that compare objects must see all changed files in one process.
  require_serial: true
