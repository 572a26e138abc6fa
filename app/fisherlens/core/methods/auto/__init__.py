"""`auto`: the method, regularisation and dimensions that cross-validation favours."""
