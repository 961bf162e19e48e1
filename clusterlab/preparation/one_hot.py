"""One-hot encode a categorical column, scaled to the total variance of one numeric column."""

from dataclasses import dataclass

import numpy as np

from clusterlab.preparation.scaling import MIN_GINI_IMPURITY
from clusterlab.runtime.array_types import FloatArray, IntArray


@dataclass(frozen=True, eq=False)
class OneHotEncoder:
    encoded_levels: IntArray
    """The codes of the levels that have a column. A binary column encodes only the second."""
    level_vectors: FloatArray
    """One row per level, plus a last row for unseen levels."""
    mode_code: int

    def transform(self, codes: FloatArray) -> FloatArray:
        is_missing = np.isnan(codes)
        columns = self.level_vectors[np.where(is_missing, 0, codes).astype(np.int64)]
        columns[is_missing] = np.nan
        return columns


def fit_one_hot_encoder(
    codes: FloatArray, level_count: int, max_columns: int, target_std: float
) -> OneHotEncoder:
    """Fit at most `max_columns` indicator columns whose variances sum to `target_std ** 2`."""
    proportions = compute_level_proportions(codes, level_count)
    if level_count == 2:
        encoded_levels, level_vectors = np.array([1]), np.array([[0.0], [1.0], [0.5]])
        variance = max(proportions[0] * proportions[1], MIN_GINI_IMPURITY / 2)
    else:
        encoded_levels = np.sort(np.argsort(-proportions, kind="stable")[:max_columns])
        level_vectors = np.ascontiguousarray(np.eye(level_count + 1)[:, encoded_levels])
        variance = max(
            proportions[encoded_levels] @ (1 - proportions[encoded_levels]), MIN_GINI_IMPURITY
        )
    return OneHotEncoder(
        encoded_levels, level_vectors * target_std / np.sqrt(variance), int(proportions.argmax())
    )


def compute_level_proportions(codes: FloatArray, level_count: int) -> FloatArray:
    counts = np.bincount(codes[codes >= 0].astype(np.int64), minlength=level_count)
    return counts / max(int(counts.sum()), 1)
