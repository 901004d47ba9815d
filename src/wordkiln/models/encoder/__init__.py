"""`TextEncoder`: a table of word vectors that is trained so that its means serve whole texts."""
