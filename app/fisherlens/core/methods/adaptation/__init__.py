"""`mlse` and `mlest`: they carry a fitted model, the source, over to a new scene."""
