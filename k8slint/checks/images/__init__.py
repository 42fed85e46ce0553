"""What a container runs, and how it is pulled."""
