"""Which rows of a file are its header, and which are data."""
