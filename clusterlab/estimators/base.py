"""The base class that adapts a `Method` to the scikit-learn estimator API."""

from copy import deepcopy
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from clusterlab.geometry.metrics import (
    FittedMetric,
    check_magnitude,
    check_range,
    fit_metric,
    make_affinity_space,
)
from clusterlab.geometry.space import MetricSpace
from clusterlab.methods.declaration import Method, Prediction
from clusterlab.runtime import limits
from clusterlab.runtime.array_types import FloatArray, IntArray
from clusterlab.runtime.errors import ClusterlabError


class Estimator(ClusterMixin, BaseEstimator):
    """Subclasses are dataclasses of the method's parameters and set the fitted attributes."""

    _method: ClassVar[Method]

    def fit(self, X: Any, y: Any = None) -> Self:
        """Cluster the rows of `X` without scaling or sampling.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The rows, or a square matrix where the distance or affinity is precomputed.
        y : None
            Ignored.

        Returns
        -------
        self
            The fitted estimator.
        """
        options = self.get_params()
        k, seed = options.pop("n_clusters", None), _resolve_seed(options.pop("random_state", 0))
        metric, p = options.pop("metric", "euclidean"), options.pop("p", 2.0)
        values = self._validate_input(X, reset=True)
        if options.get("affinity") == "precomputed":
            self._fitted_metric, space = None, make_affinity_space(values)
        else:
            check_range(values)
            self._fitted_metric = self._fit_metric(values, metric, p)
            space = self._fitted_metric.build_space(values)
        self._model: Any = self._method.fit(space, k, seed, **options)
        self._training_space = self._copy_training_space(space)
        self.labels_ = self._model.labels
        self._set_fitted_attributes(self._model)
        return self

    def predict(self, X: Any) -> IntArray:
        """Assign the rows of `X` to the fitted clusters.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The new rows; if precomputed, their distances or affinities to the fitted rows.

        Returns
        -------
        ndarray of shape (n_samples,)
            Labels from 0; -1 for noise.
        """
        return self._compute_prediction(X).labels

    def _fit_metric(self, values: FloatArray, metric: str, p: float) -> FittedMetric:
        return fit_metric(values, metric, p)

    def _set_fitted_attributes(self, model: Any) -> None:
        """Set the fitted attributes other than `labels_` from `model`."""

    def _copy_training_space(self, space: MetricSpace) -> MetricSpace:
        """Copy the rows of `space` that `predict` needs, since the caller may mutate `X` later."""
        return MetricSpace(space.points.copy(), space.measure, space.metric)

    def _compute_prediction(self, X: Any) -> Prediction:
        check_is_fitted(self)
        values = self._validate_input(X, reset=False)
        if self._fitted_metric is None:
            return Prediction(self.labels_[values.argmax(axis=1)])
        return self._model.predict(self._training_space, self._fitted_metric.build_space(values))

    def _validate_input(self, X: Any, reset: bool) -> FloatArray:
        allow_nan = self.__sklearn_tags__().input_tags.allow_nan
        try:
            values = validate_data(
                self, X, reset=reset, dtype=np.float64, order="C", ensure_all_finite=False,
                accept_sparse=self._is_precomputed("affinity"),
            )  # fmt: skip
        except ValueError as error:
            raise ClusterlabError(str(error)) from error
        if not isinstance(values, np.ndarray):
            limits.check_table_size(*values.shape)
            values = values.toarray()
        check_magnitude(values, allow_nan)
        return values

    def _is_precomputed(self, parameter: str) -> bool:
        return getattr(self, parameter, None) == "precomputed"

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Copy arrays that joblib memory-mapped read-only, for which numba would recompile."""
        is_mapped = isinstance(state.get("labels_"), np.memmap)
        super().__setstate__(deepcopy(state) if is_mapped else state)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self._is_precomputed("metric") or self._is_precomputed(
            "affinity"
        )
        tags.input_tags.allow_nan = getattr(self, "metric", None) == "gower"
        return tags


def _resolve_seed(random_state: Any) -> Any:
    if isinstance(random_state, Integral):
        return random_state
    return int(check_random_state(random_state).randint(2**31 - 1))
