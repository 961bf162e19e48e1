"""The views of the Compare page."""

from clusterlab.ui.compare.methods import render_all_methods
from clusterlab.ui.compare.pairs import render_known_groups, render_pinned_comparison

__all__ = ["render_all_methods", "render_known_groups", "render_pinned_comparison"]
