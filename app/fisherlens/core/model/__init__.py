"""The fitted model: all that happens to a row, from its raw values to its label."""
