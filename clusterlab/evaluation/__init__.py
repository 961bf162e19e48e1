"""Clustering evaluation: scores, criteria for choosing k, and stability."""
