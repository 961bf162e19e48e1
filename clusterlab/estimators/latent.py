"""The latent class estimator, which accepts a DataFrame with categories and missing values."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import Tags

from clusterlab.estimators.centroid_based import SoftClusteringEstimator
from clusterlab.geometry.distances import MIXED, NOMINAL, NUMERIC, Measure
from clusterlab.geometry.metrics import FittedMetric
from clusterlab.methods import METHODS
from clusterlab.methods.latent_class import LatentClassModel
from clusterlab.runtime.array_types import FloatArray


@dataclass(eq=False, repr=False)
class LatentClass(SoftClusteringEstimator):
    """Latent class analysis (Lazarsfeld and Henry 1968), for categories, scales and mixed tables.

    A column that does not hold numbers, or holds at most eleven different ones, has a probability
    for each answer. Any other has a Gaussian. The likelihood omits missing values.

    Parameters
    ----------
    n_clusters : int, default=2
        The number of classes. Try several, and compare their `bic_`.
    n_init : int
        The number of initializations, of which the best is kept.
    max_iter : int
        The maximum number of iterations per initialization.
    tol : float
        The gain in log-likelihood for each row below which it stops.
    random_state : int, RandomState or None, default=0
        The seed for initialization.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        Each row's class, from 0.
    memberships_ : ndarray of shape (n_samples, n_clusters)
        The probability of each class for each row.
    weights_ : ndarray of shape (n_clusters,)
        The proportion of each class.
    log_likelihood_ : float
        The total over all rows.
    bic_, aic_ : float
        The information criteria; lower is better.
    n_iter_ : int
        The number of iterations of the final run.

    Examples
    --------
    >>> import pandas as pd
    >>> votes = pd.DataFrame({"tax": list("yyynnn"), "rail": ["y", "y", None, "n", "n", "n"]})
    >>> round(LatentClass(n_clusters=2).fit(votes).log_likelihood_, 2)
    -4.16
    """

    _method = METHODS["latent"]
    n_clusters: int = 2
    _: KW_ONLY
    n_init: int = _method.defaults["n_init"]
    max_iter: int = _method.defaults["max_iter"]
    tol: float = _method.defaults["tol"]
    random_state: Any = 0

    def _validate_input(self, X: Any, reset: bool) -> FloatArray:
        if reset:
            columns = enumerate(X.items() if isinstance(X, pd.DataFrame) else ())
            self._levels = {
                column_index: pd.Index(column.dropna().unique()).astype(object)
                for column_index, (_, column) in columns
                if column.dtype.kind not in "fiu"
            }
        if self._levels:
            X = pd.DataFrame(X).copy()
            for column_index in self._levels.keys() & range(X.shape[1]):
                codes = self._levels[column_index].get_indexer(
                    X.iloc[:, column_index].astype(object)
                )
                X.isetitem(column_index, np.where(codes < 0, np.nan, codes))
        return super()._validate_input(X, reset)

    def _fit_metric(self, values: FloatArray, metric: str, p: float) -> FittedMetric:
        """Build an unscaled Gower metric, so that the likelihood is in the units of `values`."""
        column_types = [
            NOMINAL if column_index in self._levels else NUMERIC
            for column_index in range(values.shape[1])
        ]
        return FittedMetric(
            "gower", Measure(MIXED, 1.0, np.array([column_types, np.ones(len(column_types))]))
        )

    def _set_fitted_attributes(self, fit: LatentClassModel) -> None:
        self.memberships_, self.weights_ = fit.memberships, fit.model.weights
        self.log_likelihood_, self.bic_, self.aic_ = fit.log_likelihood, fit.bic, fit.aic
        self.n_iter_ = fit.n_iter

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
