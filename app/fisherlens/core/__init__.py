"""The mathematics. It does no I/O, and reports progress through an observer."""
