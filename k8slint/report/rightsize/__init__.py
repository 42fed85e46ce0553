"""The reports of `k8slint rightsize`."""
