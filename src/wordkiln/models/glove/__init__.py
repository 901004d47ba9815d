"""Internal: GloVe."""
