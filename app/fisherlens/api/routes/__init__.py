"""The routes. They do HTTP and leave the rest to `fisherlens.jobs` and the model."""
