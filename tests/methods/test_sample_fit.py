import numpy as np

from clusterlab.geometry.metrics import make_space
from clusterlab.methods.declaration import FittedModel
from clusterlab.methods.sample_fit import SampleFit


class ConstantModel(FittedModel):
    """Predicts label 0 for every query, so that fitted and predicted labels differ."""

    def predict(self, training_space, queries):
        prediction = super().predict(training_space, queries)
        return prediction._replace(labels=np.zeros_like(prediction.labels))


def make_fit(model_type):
    space, rows = make_space(np.array([[0.0], [1], [10], [11], [20], [21]])), np.array([0, 2, 5])
    model = model_type(labels=np.array([0, 1, -1]))
    return SampleFit(space=space, rows=rows, training_space=space.take_rows(rows), model=model)


def test_unfitted_rows_are_predicted():
    fit = make_fit(FittedModel)
    assert fit.is_sampled
    assert fit.predict_all().labels.tolist() == [0, 0, 1, 1, -1, -1]
    assert fit.label_rows(np.array([4, 3, 3, 0])).tolist() == [-1, 1, 1, 0]


def test_training_rows_keep_their_fitted_labels():
    fit = make_fit(ConstantModel)
    assert fit.predict_all().labels.tolist() == [0, 0, 1, 0, 0, -1]
    assert fit.label_rows(np.array([5, 4, 2])).tolist() == [-1, 0, 1]
