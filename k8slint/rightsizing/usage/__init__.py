"""Observed use: how it is held, and how it is read from files and from Prometheus."""
