"""`divergence`: the greatest interclass divergence."""
