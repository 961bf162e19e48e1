"""The automatic choice of preparation, method and k, and the verdict on any clustering."""
