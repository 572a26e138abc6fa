"""Each method joins a criterion to a solver. `table.py` lists them."""
