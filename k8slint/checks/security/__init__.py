"""What a container may do to its node, and where credentials are kept."""
