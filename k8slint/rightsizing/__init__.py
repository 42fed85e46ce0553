"""Requests and limits from observed use."""
