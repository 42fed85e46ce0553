# What `kubectl get nodes -o yaml` gives, cut down to the fields that matter.
apiVersion: v1
kind: List
items:
  - apiVersion: v1
    kind: Node
    metadata:
      name: node-a
      labels:
        kubernetes.io/hostname: node-a
        kubernetes.io/os: linux
        topology.kubernetes.io/zone: west-a
    status:
      allocatable: {cpu: 3920m, memory: 13Gi, pods: "110"}
  - apiVersion: v1
    kind: Node
    metadata:
      name: node-b
      labels:
        kubernetes.io/hostname: node-b
        kubernetes.io/os: linux
        topology.kubernetes.io/zone: west-b
    status:
      allocatable: {cpu: 3920m, memory: 13Gi, pods: "110"}
  - apiVersion: v1
    kind: Node
    metadata:
      name: node-c
      labels:
        kubernetes.io/hostname: node-c
        kubernetes.io/os: linux
        topology.kubernetes.io/zone: west-c
    status:
      allocatable: {cpu: 3920m, memory: 13Gi, pods: "110"}
