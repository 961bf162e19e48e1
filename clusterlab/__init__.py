"""Cluster analysis: read a table, find its groups, and say whether they are real.

>>> import clusterlab as cl
>>> cl.analyze([[0.0], [0.1], [5.0], [5.1], [5.2]], method="kmeans", k=2).clusters.tolist()
[2, 2, 1, 1, 1]
"""

import lazy_loader

__version__ = "0.2.0"

# The names in `__init__.pyi` load on first use, so that the app and the command do not wait for
# what they never call.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
