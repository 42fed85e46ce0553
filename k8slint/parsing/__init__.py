"""Bytes to documents, read as kubectl reads them."""
