"""Bundled outlines of countries and US states, and the matching of a table's names to them."""
