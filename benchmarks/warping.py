"""All the time-warping distances of some random walks, beside tslearn and dtaidistance.

    python benchmarks/warping.py [SERIES STEPS]

Each library may use every core, and is timed after a first call that compiles it.
"""

import sys
import time

import numpy as np
from dtaidistance import dtw
from tslearn.metrics import cdist_dtw

import clusterlab as cl

series_count, step_count = map(int, sys.argv[1:] or (1000, 100))
walks, window = (
    np.random.default_rng(0).normal(size=(series_count, step_count)).cumsum(axis=1),
    step_count // 10,
)
libraries = {
    "clusterlab": lambda series: cl.pairwise_distances(series, "dtw", window=window),
    "tslearn": lambda series: cdist_dtw(
        series, global_constraint="sakoe_chiba", sakoe_chiba_radius=window, n_jobs=-1
    ),
    # Its window counts the diagonal too.
    "dtaidistance": lambda series: dtw.distance_matrix_fast(series, window=window + 1),
}
expected = libraries["clusterlab"](walks)
for name, compute_distances in libraries.items():
    compute_distances(walks[:20])
    wall, cpu = time.perf_counter(), time.process_time()
    actual = compute_distances(walks)
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    print(
        f"{name:13} {wall:7.3f} s, {cpu:7.3f} s of CPU; "
        f"differs by {abs(actual - expected).max():.0e}"
    )
