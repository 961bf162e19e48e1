"""Semi-supervised learning: refit the clusters to agree with the rows that the user decided."""
