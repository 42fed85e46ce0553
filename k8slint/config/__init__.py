"""Settings: `.k8slint.yaml`, with the flags on top."""
