"""Controls, charts, downloads and text that every page uses."""
