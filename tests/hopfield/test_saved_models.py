"""Each golden file holds a fitted estimator, an input, and the prediction that it must give."""

import pickle
from pathlib import Path

import joblib
import pytest
from numpy.testing import assert_array_equal

from tests.support.saving import skrnn_classes_named_by

GOLDEN = Path(__file__).parents[1] / "golden" / "hopfield"
CLASSES = {
    "memory": "skrnn.hopfield.memory.HopfieldMemory",
    "dense_memory": "skrnn.hopfield.memory.HopfieldMemory",
    "tsp": "skrnn.hopfield.tsp.HopfieldTSPSolver",
    "jobshop": "skrnn.hopfield.jobshop.HopfieldJobShopScheduler",
}


@pytest.mark.parametrize("mmap_mode", [None, "r"])
@pytest.mark.parametrize("name", CLASSES)
def test_a_saved_model_still_predicts_what_it_did(name, mmap_mode):
    saved = joblib.load(GOLDEN / f"{name}-1.joblib", mmap_mode=mmap_mode)
    assert_array_equal(saved["estimator"].predict(saved["X"]), saved["prediction"])


@pytest.mark.parametrize("name", CLASSES)
def test_a_model_fitted_today_names_only_its_own_class(name):
    saved = joblib.load(GOLDEN / f"{name}-1.joblib")
    estimator, X = saved["estimator"].fit(saved["X"]), saved["X"]
    assert skrnn_classes_named_by(estimator) == {CLASSES[name]}
    assert_array_equal(pickle.loads(pickle.dumps(estimator)).predict(X), estimator.predict(X))


def test_a_memory_mapped_memory_can_store_more():
    saved = joblib.load(GOLDEN / "memory-1.joblib", mmap_mode="r")
    new = saved["prediction"][:1, ::-1]
    assert_array_equal(saved["estimator"].partial_fit(new).predict(new), new)
