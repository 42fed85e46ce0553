"""Helm charts: rendering them, and the way back to a line of a template or a values file."""
