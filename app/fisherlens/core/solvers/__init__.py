"""Ways to optimise a criterion. Each yields `Iterate`s, and `loop.run` decides when to stop."""
