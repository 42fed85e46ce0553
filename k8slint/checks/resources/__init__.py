"""Requests, limits, and what they turn into."""
