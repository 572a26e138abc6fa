"""A file's cells as numbers and words, before any column has a role."""
