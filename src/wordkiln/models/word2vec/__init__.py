"""Internal: word2vec and fastText."""
