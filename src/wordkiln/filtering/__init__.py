"""Filtering a data set with a classifier: shards in, shards out."""
