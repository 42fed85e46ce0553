"""Kubernetes itself: pure, and free of the rest of k8slint."""
