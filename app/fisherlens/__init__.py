"""Supervised linear dimensionality reduction."""
