apiVersion: v1
kind: Pod
metadata:
  name: web
  labels: {owner: shop}
spec:
  containers:
    - name: app
      image: shop/web:1.4.2
      resources:
        requests: {cpu: 100m, memory: 128Mi}
        limits:
          cpu: 1
          memory: ${MEMORY}
---
apiVersion: v1
kind: Pod
metadata:
  name: batch
  namespace: jobs
spec:
  containers:
    - name: app
      image: shop/batch:1.4.2
---
apiVersion: v1
kind: Pod
metadata:
  name: debug
  namespace: jobs
spec:
  containers:
    - name: app # k8slint: ignore[best-effort-pod] it runs for a minute
      image: shop/debug:1.4.2
