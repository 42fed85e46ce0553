"""What can reach a pod."""
