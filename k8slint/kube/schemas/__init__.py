"""The built-in kinds: which exist in each release, and the type of every field."""
