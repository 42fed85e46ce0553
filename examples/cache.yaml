apiVersion: v1
kind: Pod
metadata:
  name: cache
spec:
  containers:
    - name: redis
      image: redis:7.2
      resources:
        requests:
          cpu: 500m
          memory: 300Mi
        limits:
          cpu: "1"
          memory: 600Mi
    - name: busybox
      image: busybox:1.36
      command: [sleep, infinity]
      resources:
        requests:
          cpu: 100m
          memory: 100Mi
        limits:
          cpu: 300m
          memory: 200Mi
