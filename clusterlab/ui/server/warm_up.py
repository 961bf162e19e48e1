"""Import libraries and compile kernels while the browser starts, to reduce first-use latency."""

import threading
import time

from clusterlab.analysis import analyze
from clusterlab.examples import EXAMPLES
from clusterlab.figures.cluster_plot import plot_clusters
from clusterlab.precompile import COMMON_JOBS

first_page_rendered = threading.Event()
_FIRST_PAGE_TIMEOUT_SECONDS = 15


def warm_up_first_plot() -> None:
    example = next(iter(EXAMPLES.values()))
    plot_clusters(analyze(example.load(), **example.settings)).figure.to_json()


def warm_up_after_first_page() -> None:
    """Warm up all methods after the first page, since numba compiles one kernel at a time."""
    first_page_rendered.wait(_FIRST_PAGE_TIMEOUT_SECONDS)
    time.sleep(2)  # The browser, usually on the same cores, has yet to draw it.
    warm_up_all_methods()


def warm_up_all_methods() -> None:
    for job in COMMON_JOBS:
        job()
