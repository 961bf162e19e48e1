"""Fit the thresholds of the tendency statistics, and the row counts at which they have power."""

from typing import Any

import numpy as np
import pandas as pd

import clusterlab as cl
from benchmarks.selection import corpus
from clusterlab.methods.settings import Settings
from clusterlab.selection.automatic import prepare_variant
from clusterlab.selection.sampling import draw_sample
from clusterlab.selection.tendency import get_tendency
from clusterlab.selection.variants import build_variants

_WEAK_QUANTILE, _STRONG_MARGIN = 0.99, 1.1
_COLUMN_COUNTS, _ROW_COUNTS, _REPEAT_COUNT = (1, 2, 5, 20, 200), (20, 40, 70, 100, 150), 20
_ORDINARY_SEPARATION = 4.0
"""The distance between two groups, in standard deviations. One is twice the size of the other, and
in a wide table each column differs by half a standard deviation."""
_TARGET_POWER = 0.8


def compute_max_statistics(case: corpus.Case) -> pd.Series:
    """Return each statistic's maximum over the variants that the search could choose."""
    prepared = case.prepare_table()
    sample = draw_sample(prepared, prepared.get_space(), 1000, 0)
    variants = build_variants(prepared, sample, None)
    configs = {variant.config for variant in variants if variant.name != "screened"}
    tendencies = (get_tendency(prepare_variant(prepared, config), Settings()) for config in configs)
    return pd.DataFrame([dict(tendency.iter_statistics()) for tendency in tendencies]).max()


def fit_thresholds(seed: int) -> dict[str, Any]:
    cases = list(corpus.simulate_nulls(32, seed, category_factor=5))
    names = [f"{case.name} {case.table.frame.shape}" for case in cases]
    table = pd.DataFrame(corpus.map_in_processes(compute_max_statistics, cases), names)
    # Its null hypothesis is independence, which ratings that happen to be binary do not satisfy.
    table["likelihood_ratio"] = table["likelihood_ratio"].where(
        [case.family == "categories" for case in cases]
    )
    print(*(table[name].nlargest(6).round(3) for name in table), sep="\n")
    return {
        "weak": table.quantile(_WEAK_QUANTILE).to_dict(),
        "strong": (_STRONG_MARGIN * table.max()).to_dict(),
    }


def is_detected(task: tuple[int, int, int, int]) -> bool:
    rng, (_, column_count, row_count, _) = np.random.default_rng(task), task
    shift = max(_ORDINARY_SEPARATION / np.sqrt(column_count), 0.5)
    is_shifted = np.arange(row_count) % 3 == 0
    table = rng.normal(size=(row_count, column_count)) + shift * is_shifted[:, None]
    return cl.analyze(table, "kmeans", 2).tendency.has_signs()


def fit_power(seed: int) -> dict[str, Any]:
    tasks = [
        (seed, column_count, row_count, repeat)
        for column_count in _COLUMN_COUNTS
        for row_count in _ROW_COUNTS
        for repeat in range(_REPEAT_COUNT)
    ]
    shape = len(_COLUMN_COUNTS), len(_ROW_COUNTS), _REPEAT_COUNT
    power = np.reshape(corpus.map_in_processes(is_detected, tasks), shape).mean(axis=2)
    print("Power, columns by rows:", pd.DataFrame(power, _COLUMN_COUNTS, _ROW_COUNTS), sep="\n")
    increasing = np.maximum.accumulate(power, axis=1) + 1e-6 * np.arange(len(_ROW_COUNTS))
    row_counts = [round(float(np.interp(_TARGET_POWER, row, _ROW_COUNTS))) for row in increasing]
    return {"columns": _COLUMN_COUNTS, "rows": row_counts}
