"""The ways to find W, a folder for each. `registry.py` lists them."""
