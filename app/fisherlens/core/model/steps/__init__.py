"""What a row passes through before W, a file for each step. `registry.py` lists them."""
