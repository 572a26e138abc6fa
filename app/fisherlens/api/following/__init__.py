"""Waits and event streams, of which one API process may hold thousands."""
