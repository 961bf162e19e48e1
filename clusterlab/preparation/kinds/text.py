"""Documents: tables that are clustered by free-text columns only."""

from collections.abc import Sequence
from typing import override

import numpy as np

from clusterlab.geometry.space import MetricSpace
from clusterlab.preparation.inputs import InputColumn, read_texts
from clusterlab.preparation.kinds.base import DataKind, FitResult, TrainingData
from clusterlab.preparation.text_cleaning import TextCleaner
from clusterlab.runtime.array_types import BoolArray, FloatArray
from clusterlab.runtime.formatting import format_count
from clusterlab.tables import Table


class TextKind(DataKind):
    name = "text"
    metrics = ("cosine", "euclidean")
    exclusion_reason = "no words"
    has_themes = True

    @override
    def matches_inputs(self, table: Table, inputs: Sequence[InputColumn]) -> bool:
        return all(column.is_text for column in inputs)

    @override
    def fit(self, data: TrainingData, messages: list[str]) -> FitResult:
        transform, rows, matrix = self._fit_encoding(data)
        if (is_unencoded := self.find_unencoded_rows(matrix)).any():
            unencoded_texts = read_texts(data.table, data.inputs, rows[is_unencoded])
            non_answer_count = TextCleaner().clean_texts(unencoded_texts).count("")
            counts_by_cause = {
                "as non-answers, such as “no comment” or a bare link": non_answer_count,
                "for sharing no telling word with others": len(unencoded_texts) - non_answer_count,
            }
            messages += [
                f"Left out {cause}: {format_count(count, 'row')}."
                for cause, count in counts_by_cause.items()
                if count
            ]
            rows, matrix = rows[~is_unencoded], matrix[~is_unencoded]
        return FitResult(transform, rows, matrix)

    @override
    def find_unencoded_rows(self, matrix: FloatArray) -> BoolArray:
        """Mark the zero vectors, of non-answers and of texts with no word of the vocabulary."""
        return np.logical_not(matrix.any(axis=1))

    @override
    def describe_new_rows(
        self, values: FloatArray, matrix: FloatArray, training_space: MetricSpace
    ) -> list[str]:
        unencoded_count = np.count_nonzero(self.find_unencoded_rows(matrix))
        if not unencoded_count:
            return []
        rows_text = format_count(unencoded_count, "new row")
        return [f"{rows_text} had no answer, or no word that the analysis knows."]


TEXT = TextKind()
