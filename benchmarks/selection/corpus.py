"""The tables on which the automatic choice is fitted and scored."""

import hashlib
import multiprocessing
import os
import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import clusterlab as cl
from benchmarks import simulated
from clusterlab.evaluation.scores import compute_adjusted_rand
from clusterlab.preparation import PreparedData, PreprocessingConfig, prepare_table
from clusterlab.runtime.array_types import IntArray
from clusterlab.tables import as_table

_NULL_ROW_COUNTS = (12, 30, 60, 150, 150, 300, 600, 2000)
_NULL_COLUMN_COUNTS = (1, 2, 2, 3, 5, 10, 20, 50, 300)
_FAMILY_PREFIXES = ("genes", "numerals", "faces")
_BATTERY_COPIES = {
    "other_iris": "iris",
    "uci_ionosphere": "ionosphere",
    "uci_statlog": "image_patches",
    "uci_wdbc": "tumours",
}
"""The families of the battery's sets that are also among the labeled tables."""


@dataclass(frozen=True)
class Case:
    name: str
    source: str
    """One of "labeled", "subset", "public", "battery", "simulated" and "null"."""
    family: str
    """Tables of one family are held out together."""
    table: cl.Table
    labelings: tuple[IntArray, ...]
    """Known groups from 0. Noise is -1, and is not scored."""
    keywords: dict[str, Any] = field(default_factory=dict)

    def prepare_table(self) -> PreparedData:
        return prepare_table(self.table, PreprocessingConfig.from_keywords(**self.keywords))

    def score_analysis(self, analysis: cl.Analysis) -> float:
        """Score against the best-matching labeling. Rows in no cluster count as one cluster."""
        return max(score_labels(analysis.clusters.to_numpy(), groups) for groups in self.labelings)


def map_in_processes(task: Callable[[Any], Any], items: Iterable[Any]) -> list[Any]:
    """Use one new process per core, each of which loads the weights again."""
    os.environ["CLUSTERLAB_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
    with multiprocessing.get_context("spawn").Pool() as pool:
        return list(pool.imap(task, items))


def count_groups(groups: IntArray) -> int:
    return len(np.unique(groups[groups >= 0]))


def score_labels(labels: IntArray, groups: IntArray) -> float:
    return compute_adjusted_rand(labels[groups >= 0], groups[groups >= 0])


def _get_family(name: str) -> str:
    prefix = name.partition("_")[0]
    return prefix if prefix in _FAMILY_PREFIXES else name


def select_test_families(directory: Path) -> set[str]:
    """Return the families of the third of the tables on which no design decision may be based."""
    families = [_get_family(name) for name, _ in _list_tables(directory)]
    selected: set[str] = set()
    for family in sorted(set(families), key=lambda name: hashlib.sha256(name.encode()).digest()):
        if 3 * sum(name in selected for name in families) < len(families):
            selected.add(family)
    return selected


def _list_tables(directory: Path) -> list[tuple[str, Path]]:
    return [
        (path.name.removesuffix(".csv.gz"), path) for path in sorted(directory.glob("*.csv.gz"))
    ]


def _build_case(name: str, source: str, family: str, frame: pd.DataFrame) -> Case:
    data = frame.drop(columns="known_group").to_csv(index=False).encode()
    groups = pd.factorize(frame["known_group"])[0]
    return Case(name, source, family, cl.read_table(data, name="table.csv"), (groups,))


def load_labeled(directory: Path, source: str = "labeled") -> Iterator[Case]:
    """Each `*.csv.gz` in `directory` has a column `known_group`."""
    for name, path in _list_tables(directory):
        yield _build_case(name, source, _get_family(name), pd.read_csv(path))


def load_subsets(directory: Path) -> Iterator[Case]:
    """Yield random subsets of each labeled table's classes, columns and rows."""
    for name, path in _list_tables(directory):
        frame, rng = pd.read_csv(path), np.random.default_rng(zlib.crc32(name.encode()))
        sizes = frame["known_group"].value_counts()
        classes, columns = sizes.index[sizes >= 8], frame.columns.drop("known_group")
        for repeat in range(4 if len(classes) > 3 else 2):
            subset = frame
            if len(classes) > 2:
                count = rng.integers(2, min(len(classes), 8))
                subset = frame[frame["known_group"].isin(rng.choice(classes, count, replace=False))]
            if (len(classes) <= 2 or repeat % 2) and len(columns) > 4:
                kept = rng.choice(columns, max(4, int(0.7 * len(columns))), replace=False)
                subset = subset[[*kept, "known_group"]]
            subset = subset.sample(
                min(len(subset), rng.choice([150, 300, 600])), random_state=repeat
            )
            if len(subset) >= 30:
                yield _build_case(f"{name} {repeat}", "subset", _get_family(name), subset)


def load_battery(directory: Path) -> Iterator[Case]:
    """Read Gagolewski's layout: unscaled columns x1, x2, ..., and labels in which 0 is noise."""
    for name, path in _list_tables(directory):
        frame, stem = pd.read_csv(path), name.rstrip("0123456789")
        labelings = tuple(frame[column].to_numpy() - 1 for column in frame.filter(regex="^label"))
        table, family = (
            as_table(frame.filter(regex="^x").to_numpy()),
            _BATTERY_COPIES.get(stem, stem),
        )
        yield Case(name, "battery", family, table, labelings, {"scaling": "none"})


def simulate_groups(repeat_count: int, seed: int) -> Iterator[Case]:
    for index, family in enumerate((*simulated.SHAPE_FAMILIES, *simulated.RECORD_FAMILIES)):
        for repeat in range(repeat_count):
            rows, groups = family(np.random.default_rng([seed, index, repeat]))
            is_unscaled = family in simulated.SHAPE_FAMILIES and repeat % 2
            name, keywords = family.__name__, {"scaling": "none"} if is_unscaled else {}
            yield Case(f"{name} {repeat}", "simulated", name, as_table(rows), (groups,), keywords)


def simulate_nulls(repeat_count: int, seed: int, category_factor: int = 1) -> Iterator[Case]:
    """The family of categories gets `category_factor` times as many tables as the others."""
    for index, (name, family) in enumerate(simulated.NULL_FAMILIES.items()):
        for repeat in range(repeat_count * (category_factor if name == "categories" else 1)):
            rng = np.random.default_rng([seed, index, repeat])
            row_count = _NULL_ROW_COUNTS[(index + repeat) % len(_NULL_ROW_COUNTS)]
            column_count = rng.choice(_NULL_COLUMN_COUNTS[: 9 if row_count <= 300 else 8])
            table = as_table(family(rng, row_count, column_count))
            yield Case(f"{name} {repeat}", "null", name, table, (np.zeros(row_count, np.int64),))
