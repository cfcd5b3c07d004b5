"""What `check_estimator` checks on tables of numbers, for text and ragged input."""

import copy
import pickle

import numpy as np
from sklearn.base import clone
from sklearn.utils import get_tags

from tests.support.saving import skrnn_classes_named_by


def assert_rows_close(first, second, atol=0.0):
    assert len(first) == len(second)
    for one, other in zip(first, second, strict=True):
        np.testing.assert_allclose(one, other, rtol=0, atol=atol)


def assert_conforms_on(estimator, X, y, method):
    """`method` names the one that gives numbers for each row."""
    parameters, given = estimator.get_params(), copy.deepcopy((X, y))
    model = clone(estimator)
    assert model.fit(X, y) is model
    attributes = dict(vars(model))
    expected = getattr(model, method)(X)

    assert repr((X, y)) == repr(given), "the input was changed"
    assert repr(model.get_params()) == repr(parameters), "fit changed a parameter"
    assert all(vars(model)[name] is attributes.get(name) for name in vars(model))
    assert not hasattr(model, "n_features_in_")
    assert get_tags(model).input_tags.string

    assert_rows_close(getattr(pickle.loads(pickle.dumps(model)), method)(X), expected)
    public = {f"{type(model).__module__}.{type(model).__name__}", "skrnn.text.vectors.WordVectors"}
    assert skrnn_classes_named_by(model) <= public
    assert_rows_close(getattr(model.fit(X, y), method)(X), expected)

    rows = np.random.default_rng(0).permutation(len(X))
    shuffled = [X[i] for i in rows]
    assert_rows_close(getattr(model, method)(shuffled), expected[rows], atol=1e-5)
    alone = [getattr(model, method)([row])[0] for row in X[:5]]
    assert_rows_close(alone, expected[:5], atol=1e-5)
    assert_rows_close(getattr(model.fit(shuffled, [y[i] for i in rows]), method)(X), expected)
