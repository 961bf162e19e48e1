"""File format readers: bytes to a cell grid, or to a DataFrame with named columns."""

from clusterlab.tables.formats.sources import Source, load_source

__all__ = ["Source", "load_source"]
