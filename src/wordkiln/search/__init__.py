"""Internal: searching a collection of texts, and finding its near copies."""
