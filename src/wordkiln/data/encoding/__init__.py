"""Internal: from texts to ids."""
