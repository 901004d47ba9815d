"""Internal: arrays to and from files."""
