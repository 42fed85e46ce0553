"""One module for each output format. Reports never judge: they show records."""
