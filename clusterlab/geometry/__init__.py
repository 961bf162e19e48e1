"""Distances, nearest neighbors, spanning trees, similarity graphs and projections."""
