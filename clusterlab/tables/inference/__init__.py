"""Type inference: each column's kind and default role."""
