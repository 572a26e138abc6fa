"""Array arithmetic that knows nothing of classes."""
