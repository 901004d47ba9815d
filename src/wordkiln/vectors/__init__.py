"""Internal: vectors by key, and search over them."""
