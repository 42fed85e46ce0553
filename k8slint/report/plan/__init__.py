"""The reports of `k8slint plan`."""
