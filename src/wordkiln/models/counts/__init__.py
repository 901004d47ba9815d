"""Internal: models of a matrix of counts: what they share, PPMI and LSA."""
