"""The Learn section. All lessons share one page layout and one player."""
