"""How the kubelet learns that a container is ready or stuck."""
