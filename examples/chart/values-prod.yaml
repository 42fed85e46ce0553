replicas: 6
resources:
  requests:
    cpu: 500m
    memory: 1Gi
  limits:
    memory: 512Mi
