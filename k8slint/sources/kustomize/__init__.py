"""Kustomize overlays: building them, and the way back to a line of a base or a patch."""
