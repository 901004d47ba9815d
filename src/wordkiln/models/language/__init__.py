"""Internal: the models that predict the next word."""
