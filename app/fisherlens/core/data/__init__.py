"""Rows, labels and feature names, as every door hands them over."""
