"""Ways to optimise a criterion. Each yields `Step`s, and `loop.run` decides when to stop."""
