"""What to read, and the way back from a path in an object to a file and a line."""
