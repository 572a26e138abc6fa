"""Fits a table that comes in parts, of which no process holds more than one."""
