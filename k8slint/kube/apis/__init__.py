"""The life of an API version: not there yet, off by default, deprecated, removed."""
