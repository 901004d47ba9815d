"""Internal: from what users pass as a corpus to its texts."""
