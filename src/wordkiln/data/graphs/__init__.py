"""Graphs as a source: edge lists to a graph, and the graph to random walks."""
