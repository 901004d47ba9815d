"""Internal: text to ids, vocabularies and co-occurrence counts."""
