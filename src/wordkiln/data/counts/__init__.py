"""Internal: how often words occur together."""
