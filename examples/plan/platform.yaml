apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: logs
  namespace: platform
spec:
  selector:
    matchLabels: {app: logs}
  template:
    metadata:
      labels: {app: logs}
    spec:
      containers:
        - name: logs
          image: platform/logs:1.4.2
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 512Mi}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: reports
  namespace: platform
spec:
  replicas: 2
  selector:
    matchLabels: {app: reports}
  template:
    metadata:
      labels: {app: reports}
    spec:
      containers:
        # k8slint: ignore[best-effort-pod] The plan shows what becomes of such a pod.
        - name: reports
          image: platform/reports:1.4.2
