"""The `.clusterlab` format, described in `docs/saved-format.md`."""
