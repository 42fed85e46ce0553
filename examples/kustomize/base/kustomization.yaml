resources:
  - worker.yaml
