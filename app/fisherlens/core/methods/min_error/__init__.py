"""`min-error`: the view in which the Gaussian rule makes the fewest errors."""
