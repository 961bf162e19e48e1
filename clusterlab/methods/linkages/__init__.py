"""The algorithms behind agglomerative clustering. Each returns a linkage matrix."""
