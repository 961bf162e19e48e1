"""Detect the data region of a cell grid, excluding titles, totals and footnotes."""
