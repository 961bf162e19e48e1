"""The Images and Networks pages."""
