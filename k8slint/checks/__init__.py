"""Rule logic, by family. A page in rules/ names the module that has its check."""
