"""The typing tool: a linear classifier on the few questions that best predict the clusters.

Questions are chosen by forward selection with linear discriminant analysis. A multinomial logistic
regression is then fitted for each question count. A third of the rows is held out to measure
accuracy.
"""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from clusterlab.explanation.profiles import compute_profile
from clusterlab.explanation.rating_scales import detect_rating_scales
from clusterlab.explanation.sampling import sample_by_cluster
from clusterlab.explanation.weighting import compute_survey_weights
from clusterlab.preparation import PreparedData
from clusterlab.preparation.plausibility import compute_plausible_range, find_unparsed_cells
from clusterlab.runtime import progress
from clusterlab.runtime.array_types import BoolArray, FloatArray, IntArray
from clusterlab.tables import Kind, Role, Table
from clusterlab.tables.percentages import get_percent_scale
from clusterlab.tables.step_replay import conform_or_replay

MAX_QUESTIONS = 12
MAX_CLUSTERS = 20
MIN_ROWS = 60
CLOSE_CALL_ODDS = 2
"""A prediction is a close call if it is less than this many times as likely as the runner-up."""
_MAX_ROWS = 6000
_MAX_CANDIDATES = 60
_MAX_ANSWERS = 30
_RIDGE = 1e-2
_ACCURACY_TOLERANCE = 0.03
_SUPPORTED_KINDS = (Kind.MEASURE, Kind.YEAR, Kind.ORDERED, Kind.CATEGORY)


@dataclass(frozen=True)
class Question:
    column: str
    title: str
    answers: tuple[str, ...]
    """The levels to one-hot encode. Empty for a numeric question, which is one feature."""
    knee: float = 0.0
    """If positive, the skewed value is transformed to asinh(value / knee)."""
    fill_values: tuple[float, ...] = ()
    """The feature values imputed for a missing answer."""
    valid_range: tuple[float, float] = (-np.inf, np.inf)
    """The lowest and highest accepted answer to a numeric question."""
    percent_scale: float = 0
    """The answer that stands for 100%, or 0 if the question is not a percentage."""

    def find_invalid_answers(self, table: Table) -> BoolArray:
        """Mark the rows of `table` whose answer is unreadable, unknown or out of range."""
        cells = table.frame[self.column]
        is_valid = cells.isin(self.answers) if self.answers else cells.between(*self.valid_range)
        return (cells.notna() & ~is_valid).to_numpy() | find_unparsed_cells(table, self.column)

    def encode_answers(self, cells: pd.Series) -> FloatArray:
        if self.answers:
            codes = pd.Index(self.answers).get_indexer(cells.astype("str"))
            values = np.where(codes[:, None] < 0, np.nan, np.eye(len(self.answers))[codes])
        else:
            values = cells.to_numpy(np.float64)[:, None]
            values = np.arcsinh(values / self.knee) if self.knee else values
        return np.where(np.isfinite(values), values, self.fill_values or np.nan)


@dataclass(frozen=True)
class TypingTool:
    questions: tuple[Question, ...]
    """The questions in selection order."""
    coefficients: FloatArray
    """Shape (questions, k, 1 + features): the intercepts and slopes for each question count."""
    accuracies: FloatArray
    """The held-out accuracy for each question count."""
    suggested_count: int
    """The smallest question count within `_ACCURACY_TOLERANCE` of the best training accuracy."""
    test_count: int
    baseline: float
    """The accuracy of always predicting the largest cluster."""
    reference: Table = field(repr=False)
    """The training table, whose column definitions parse new answers."""

    @property
    def table(self) -> pd.DataFrame:
        titles = [question.title for question in self.questions]
        counts = pd.RangeIndex(1, len(titles) + 1, name="questions")
        return pd.DataFrame({"question added": titles, "accuracy": self.accuracies}, counts)

    def place(self, answers: Any, questions: int | None = None) -> IntArray:
        """Predict the cluster of each row of `answers` from the first `questions` questions.

        `answers` is a DataFrame, a Table or a file. A row gets 0 if an answer is unknown or out
        of range, or if more than half of its answers are blank.
        """
        scores, is_refused = self._score_answers(answers, questions)
        return np.where(is_refused, 0, scores.argmax(axis=1) + 1)

    def find_close_calls(self, answers: Any, questions: int | None = None) -> IntArray:
        """Return each row's runner-up cluster if `place` was a close call, otherwise 0."""
        scores, is_refused = self._score_answers(answers, questions)
        ranking = np.argsort(-scores, axis=1, kind="stable")[:, :2]
        best, second = np.take_along_axis(scores, ranking, axis=1).T
        is_close = ~is_refused & (best - second < np.log(CLOSE_CALL_ODDS))
        return np.where(is_close, ranking[:, 1] + 1, 0)

    def _score_answers(self, answers: Any, questions: int | None) -> tuple[FloatArray, BoolArray]:
        """Return the log-odds of shape (rows, k), and the mask of rows that cannot be placed."""
        selected = self.questions[: questions or self.suggested_count]
        names = [question.column for question in selected]
        columns = [
            replace(column, role=Role.CLUSTER if column.name in names else Role.DESCRIBE)
            for column in self.reference.columns
        ]
        table = conform_or_replay(answers, self.reference, columns)
        features = np.hstack(
            [question.encode_answers(table.frame[question.column]) for question in selected]
        )
        scores = _compute_scores(self.coefficients[len(names) - 1], features)
        is_invalid = np.any([question.find_invalid_answers(table) for question in selected], axis=0)
        is_mostly_blank = table.frame[names].isna().to_numpy().mean(axis=1) > 0.5
        return scores, is_invalid | is_mostly_blank


def can_build_typing_tool(prepared: PreparedData, labels: IntArray) -> bool:
    """Return whether there are enough eligible columns, clusters and rows."""
    if not prepared.data_kind.has_per_column_scaling or not 2 <= labels.max() <= MAX_CLUSTERS:
        return False
    return int(np.count_nonzero(labels)) >= MIN_ROWS and len(_get_eligible_columns(prepared)) > 1


def build_typing_tool(prepared: PreparedData, labels: IntArray) -> TypingTool | None:
    if not can_build_typing_tool(prepared, labels):
        return None
    sample = sample_by_cluster(labels, _MAX_ROWS, compute_survey_weights(prepared))
    clustered_slice = slice(sample.offsets[1], None)
    rows, groups, weights = (
        sample.rows[clustered_slice],
        sample.groups[clustered_slice] - 1,
        sample.weights[clustered_slice],
    )
    # Rows are shuffled within each cluster, so every third row is a stratified test set.
    is_test = (np.arange(len(sample.rows)) - sample.offsets[sample.groups])[
        clustered_slice
    ] % 3 == 2
    if not (weights[is_test].any() and weights[~is_test].any()):
        return None
    with progress.track_stage("Choosing the questions"):
        training = replace(prepared, rows=prepared.rows[rows[~is_test]])
        answers = prepared.table.frame[_select_candidate_columns(training, groups[~is_test] + 1)]
        answers = answers.iloc[prepared.rows[rows]]
        candidates = [_build_question(prepared, cells[~is_test]) for _, cells in answers.items()]
        blocks = [question.encode_answers(answers[question.column]) for question in candidates]
        selected = _select_questions(
            [block[~is_test] for block in blocks], groups[~is_test], weights[~is_test]
        )
        features = np.hstack([blocks[index] for index in selected])
        widths = np.cumsum([blocks[index].shape[1] for index in selected])
        coefficients = _fit_regressions(
            features[~is_test], groups[~is_test], weights[~is_test], widths
        )
    is_correct = np.array(
        [
            _compute_scores(model_coefficients, features).argmax(axis=1) == groups
            for model_coefficients in coefficients
        ]
    )
    train_accuracies, test_accuracies = (
        np.average(is_correct[:, mask], 1, weights[mask]) for mask in (~is_test, is_test)
    )
    return TypingTool(
        questions=_add_valid_ranges(prepared, [candidates[index] for index in selected]),
        coefficients=coefficients,
        accuracies=test_accuracies,
        suggested_count=int(
            np.argmax(train_accuracies >= train_accuracies.max() - _ACCURACY_TOLERANCE)
        )
        + 1,
        test_count=int(is_test.sum()),
        baseline=float(
            np.bincount(groups[is_test], weights[is_test]).max() / weights[is_test].sum()
        ),
        reference=prepared.table,
    )


def _get_eligible_columns(prepared: PreparedData) -> list[str]:
    columns = map(prepared.table.column, prepared.columns)
    return [
        column.name
        for column in columns
        if column.kind in _SUPPORTED_KINDS and len(column.levels) <= _MAX_ANSWERS
    ]


def _select_candidate_columns(training: PreparedData, labels: IntArray) -> list[str]:
    names = _get_eligible_columns(training)
    if len(names) <= _MAX_CANDIDATES:
        return names
    return list(compute_profile(training, labels, names, 400_000).separation)[:_MAX_CANDIDATES]


def _build_question(prepared: PreparedData, cells: pd.Series) -> Question:
    column = prepared.table.column(cells.name)
    levels = column.levels
    if column.kind == Kind.CATEGORY:  # Omit the levels that only filtered-out rows have.
        observed_levels = set(prepared.table.frame[column.name].iloc[prepared.rows].unique())
        levels = tuple(level for level in levels if level in observed_levels)
    question = Question(column.name, column.title, levels)
    if not question.answers and cells.min() >= 0 and cells.skew() > 1.5:
        question = replace(question, knee=float(f"{cells[cells > 0].median() / 4:.2g}"))
    return replace(
        question, fill_values=tuple(pd.DataFrame(question.encode_answers(cells)).mean().fillna(0))
    )


def _add_valid_ranges(prepared: PreparedData, questions: list[Question]) -> tuple[Question, ...]:
    """Bound each numeric question by its rating scale, or else by its plausible range."""
    table = prepared.table
    scales = detect_rating_scales(table, prepared.columns)

    def add_range(question: Question) -> Question:
        values = table.frame[question.column].to_numpy()[prepared.rows]
        (low,), (high,) = compute_plausible_range(values[:, None])
        if scale := scales.get(question.column):
            low, high = scale.low, scale.high
        elif np.nanmin(values) >= 0:
            low = max(low, 0)
        percent_scale = get_percent_scale(table, question.column)
        return replace(question, valid_range=(float(low), float(high)), percent_scale=percent_scale)

    return tuple(question if question.answers else add_range(question) for question in questions)


def _standardize_features(features: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray]:
    means, scales = features.mean(axis=0), features.std(axis=0)
    scales[scales <= 1e-12 * np.abs(means)] = np.inf
    return (features - means) / scales, means, scales


def _select_questions(
    blocks: Sequence[FloatArray], groups: IntArray, weights: FloatArray
) -> list[int]:
    """Greedily add the question that most raises the mean posterior of the true cluster."""
    features, row_weights = _standardize_features(np.hstack(blocks))[0], weights / weights.sum()
    question_indices = np.repeat(np.arange(len(blocks)), [block.shape[1] for block in blocks])
    weighted_indicators = np.eye(groups.max() + 1)[groups] * row_weights[:, None]
    priors = weighted_indicators.sum(axis=0) + 1e-12
    means = weighted_indicators.T @ features / priors[:, None]
    residuals = (features - means[groups]) * np.sqrt(row_weights)[:, None]
    within_covariance = residuals.T @ residuals + _RIDGE * np.eye(len(question_indices))
    transposed_features, rows = np.ascontiguousarray(features.T), np.arange(len(groups))

    def score_questions(questions: list[int]) -> float:
        feature_indices = np.flatnonzero(np.isin(question_indices, questions))
        slopes = np.linalg.solve(
            within_covariance[np.ix_(feature_indices, feature_indices)], means[:, feature_indices].T
        ).T
        intercepts = np.log(priors) - (slopes * means[:, feature_indices]).sum(axis=1) / 2
        scores = slopes @ transposed_features[feature_indices] + intercepts[:, None]
        odds = np.exp(scores - scores.max(axis=0))
        return float(row_weights @ (odds[groups, rows] / odds.sum(axis=0)))

    selected: list[int] = []
    for step in range(step_count := min(MAX_QUESTIONS, len(blocks))):
        progress.report_progress(step / step_count / 2)
        remaining = (index for index in range(len(blocks)) if index not in selected)
        selected.append(max(remaining, key=lambda index: score_questions([*selected, index])))
    return selected


def _fit_regressions(
    features: FloatArray, groups: IntArray, weights: FloatArray, widths: IntArray
) -> FloatArray:
    """Fit on the first `width` features for each of `widths`; return unscaled coefficients."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import LogisticRegression

    scaled, means, scales = _standardize_features(features)
    coefficients = np.zeros((len(widths), groups.max() + 1, 1 + features.shape[1]))
    for index, width in enumerate(widths):
        progress.report_progress(0.5 + index / len(widths) / 2)
        # Non-convergence is harmless: accuracy is measured on the resulting coefficients.
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            model = LogisticRegression(max_iter=60, tol=1e-3)
            model.fit(scaled[:, :width], groups, weights / weights.mean())
        slopes = model.coef_ / scales[:width]
        intercepts = model.intercept_ - slopes @ means[:width]
        # With two clusters there is one score, and the first cluster's is 0.
        coefficients[index, -len(slopes) :, : 1 + width] = np.column_stack([intercepts, slopes])
    return coefficients


def _compute_scores(coefficients: FloatArray, features: FloatArray) -> FloatArray:
    return coefficients[:, 0] + features @ coefficients[:, 1 : 1 + features.shape[1]].T
