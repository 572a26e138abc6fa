"""How good a fit is, and the Model that reports it."""
