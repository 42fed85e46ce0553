namespace: shop
resources:
  - ../../base
patches:
  - path: more-memory.yaml
