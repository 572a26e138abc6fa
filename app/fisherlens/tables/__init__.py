"""Bytes to a labelled table, and arrays to CSV.

This file imports nothing, so that the command line can load `options` without numpy or polars.
"""
