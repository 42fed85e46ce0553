"""Requests and limits that the API server accepts, and that will hurt."""
