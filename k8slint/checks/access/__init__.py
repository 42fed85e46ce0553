"""Who may do what through the API server."""
