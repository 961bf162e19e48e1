"""Fit a method on all rows, or on a sample if they exceed its limit, and label the other rows."""

from dataclasses import dataclass

import numpy as np

from clusterlab.geometry.space import MetricSpace
from clusterlab.methods.declaration import FittedModel, Prediction
from clusterlab.methods.settings import Settings, fit_model_cached, select_training_rows
from clusterlab.runtime import progress
from clusterlab.runtime.array_types import IntArray

_PREDICTION_STAGE = "Placing the other rows"


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class SampleFit:
    """A model fitted on `rows` of `space`. Its labels are model labels: from 0, or NOISE."""

    space: MetricSpace
    rows: IntArray
    """Ascending indices into `space` of the training rows: all rows, or a sample."""
    training_space: MetricSpace
    """The subspace at `rows`."""
    model: FittedModel

    @property
    def is_sampled(self) -> bool:
        return len(self.rows) < len(self.space)

    def get_model[Model: FittedModel](self, model_type: type[Model]) -> Model:
        """Return `model`, which must be an instance of `model_type`."""
        assert isinstance(self.model, model_type)
        return self.model

    def predict(self, queries: MetricSpace) -> Prediction:
        return self.model.predict(self.training_space, queries)

    def predict_all(self) -> Prediction:
        """Predict every row of `space`. Training rows keep their fitted labels."""
        if not self.is_sampled:
            return Prediction(self.model.labels, self.model.memberships)
        with progress.track_stage(_PREDICTION_STAGE):
            prediction = self.predict(self.space)
        prediction.labels[self.rows] = self.model.labels
        return prediction

    def label_rows(self, rows: IntArray) -> IntArray:
        """Return `predict_all().labels[rows]` without predicting any other row."""
        labels = np.empty(len(self.space), np.int64)
        labels[self.rows] = self.model.labels
        if len(unfitted_rows := np.setdiff1d(rows, self.rows)):
            with progress.track_stage(_PREDICTION_STAGE):
                labels[unfitted_rows] = self.predict(self.space.take_rows(unfitted_rows)).labels
        return labels[rows]


def fit_sample(space: MetricSpace, settings: Settings) -> SampleFit:
    """Fit `settings.method` on the rows that `select_training_rows` selects from `space`."""
    rows, training_space = select_training_rows(space, settings)
    model = fit_model_cached(training_space, settings)
    return SampleFit(space=space, rows=rows, training_space=training_space, model=model)
