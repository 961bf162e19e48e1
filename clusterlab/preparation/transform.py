"""The fitted preprocessing parameters, and their application to raw values."""

from dataclasses import dataclass

import numpy as np

from clusterlab.preparation.circular import CircularEncoder
from clusterlab.preparation.imputation import Imputer
from clusterlab.preparation.inputs import InputColumn
from clusterlab.preparation.one_hot import OneHotEncoder
from clusterlab.preparation.rating_factors import RatingFactors
from clusterlab.preparation.scaling import ColumnScaler, scale_rows
from clusterlab.preparation.sentence_encoder import SentenceEncoder
from clusterlab.preparation.series import Timeline
from clusterlab.preparation.tfidf import TextEncoder
from clusterlab.runtime.array_types import FloatArray, IntArray


@dataclass(frozen=True, eq=False)
class Encoding:
    """The matrix holds numeric columns, one-hot columns, circular pairs, then text components."""

    numeric_indices: IntArray
    """Indices of the numeric inputs."""
    scale_rows: str
    scaler: ColumnScaler
    categorical_indices: IntArray
    one_hot_encoders: tuple[OneHotEncoder, ...]
    tfidf: TextEncoder | None = None
    text_scale: float = 1.0
    imputer: Imputer | None = None
    whitening: FloatArray | None = None
    weight_factors: FloatArray | None = None
    """For each matrix column, the square root of its weight."""
    projection: FloatArray | None = None
    """Shape (matrix columns, components)."""
    timeline: Timeline | None = None
    circular_encoders: tuple[CircularEncoder, ...] = ()
    sentence_encoder: SentenceEncoder | None = None
    """If set, it encodes the text instead of `tfidf`."""

    @property
    def text_encoder(self) -> TextEncoder | SentenceEncoder | None:
        return self.sentence_encoder or self.tfidf

    def extract_numeric_block(self, values: FloatArray) -> FloatArray:
        if self.timeline is not None:
            return self.timeline.interpolate_and_scale(values, self.scale_rows)
        is_all_numeric = len(self.numeric_indices) == values.shape[1]
        return scale_rows(
            values if is_all_numeric else values[:, self.numeric_indices], self.scale_rows
        )

    def encode_values(self, values: FloatArray, texts: list[str]) -> FloatArray:
        """Encode `values` and `texts` as one matrix, leaving missing values as NaN."""
        blocks = [self.scaler.transform(self.extract_numeric_block(values))]
        for index, encoder in zip(self.categorical_indices, self.one_hot_encoders, strict=True):
            blocks.append(encoder.transform(values[:, index]))
        blocks += [encoder.transform(values) for encoder in self.circular_encoders]
        if self.text_encoder is not None:
            blocks.append(self.text_encoder.transform(texts) * self.text_scale)
        return np.ascontiguousarray(np.hstack(blocks) if len(blocks) > 1 else blocks[0])

    def postprocess_matrix(self, matrix: FloatArray) -> FloatArray:
        """Impute `matrix` in place, then whiten, weight and project it."""
        if self.imputer is not None:
            self.imputer.impute_in_place(matrix)
        if self.whitening is not None:
            matrix = np.einsum(
                "ij,jk->ik", matrix, self.whitening
            )  # BLAS rounding varies by batch.
        if self.weight_factors is not None:
            matrix = matrix * self.weight_factors
        if self.projection is not None:
            matrix = np.einsum("ij,jk->ik", matrix, self.projection)
        return matrix


@dataclass(frozen=True, eq=False)
class Transform:
    kind: str
    """A key of `kinds.DATA_KINDS`."""
    inputs: tuple[InputColumn, ...]
    receipt: tuple[str, ...]
    encoding: Encoding | None = None
    rating_factors: RatingFactors | None = None

    @property
    def timeline(self) -> Timeline | None:
        return self.encoding.timeline if self.encoding else None

    @property
    def text_encoder(self) -> TextEncoder | SentenceEncoder | None:
        return self.encoding.text_encoder if self.encoding else None

    def transform_values(self, values: FloatArray, texts: list[str]) -> FloatArray:
        if self.encoding is not None:
            return self.encoding.postprocess_matrix(self.encoding.encode_values(values, texts))
        return values if self.rating_factors is None else self.rating_factors.transform(values)

    def get_feature_layout(self) -> tuple[list[str], list[int]]:
        """Return the label and the input index of each matrix column, before any projection.

        The input of a rating factor is the item with the largest absolute loading.
        """
        names, encoding = [column.name for column in self.inputs], self.encoding
        if self.rating_factors is not None:
            top_loadings = np.abs(self.rating_factors.factors).argmax(axis=0).tolist()
            return [f"taste {number + 1}" for number in range(len(top_loadings))], top_loadings
        if encoding is None:
            return names, list(range(len(names)))
        pairs = [(names[index], index) for index in encoding.numeric_indices.tolist()]
        for index, encoder in zip(
            encoding.categorical_indices.tolist(), encoding.one_hot_encoders, strict=True
        ):
            levels = self.inputs[index].levels or ()
            pairs += [(f"{names[index]}: {levels[code]}", index) for code in encoder.encoded_levels]
        for circle in encoding.circular_encoders:
            pairs += [(f"{names[circle.index]}: {part}", circle.index) for part in ("cos", "sin")]
        if encoding.text_encoder is not None:
            index = next(index for index, column in enumerate(self.inputs) if column.is_text)
            labels = encoding.text_encoder.get_component_labels()
            pairs += [(f"{names[index]}: {label}", index) for label in labels]
        return [label for label, _ in pairs], [index for _, index in pairs]
