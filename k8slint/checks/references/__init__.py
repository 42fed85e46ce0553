"""Names and selectors that must lead to another object."""
