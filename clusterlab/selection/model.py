"""The fitted parameters of the choice and the verdict, written by `benchmarks.selection.fit`."""

import json
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from clusterlab.runtime.array_types import FloatArray

WEIGHTS_FILE = Path(__file__).with_name("weights.json")
REGIMES = {True: "low-dimensional", False: "high-dimensional"}
"""The key of the quality model's coefficients, by `is_low_dimensional`."""


@cache
def load_weights() -> dict[str, Any]:
    return json.loads(WEIGHTS_FILE.read_text(encoding="utf-8"))


def predict_boundary_log_odds(features: Mapping[str, FloatArray]) -> FloatArray:
    """Return the log-odds that each boundary is real, from a network with one hidden layer."""
    network = load_weights()["boundary"]
    hidden = sum(np.outer(features[name], row) for name, row in network["inputs"].items())
    return np.tanh(hidden + network["hidden_bias"]) @ network["outputs"] + network["bias"]


def predict_quality(features: Mapping[str, FloatArray], is_low_dimensional: bool) -> FloatArray:
    """Return each candidate's linear score, in adjusted Rand units, up to a constant per table."""
    coefficients = load_weights()[REGIMES[is_low_dimensional]]
    return np.sum([value * features[name] for name, value in coefficients.items()], axis=0)
