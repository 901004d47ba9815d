"""Internal: the models and their training."""
