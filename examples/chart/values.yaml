replicas: 2
image:
  repository: registry.example/shop/api
  tag: 1.4.2
port: 8080
resources: {}
