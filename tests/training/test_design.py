"""The limits that keep an estimator a choice of parts. import-linter holds the imports."""

import inspect
import re
from collections import Counter
from pathlib import Path

import pytest

from skrnn import inspection
from skrnn._features.base import Featurizer
from skrnn._heads.base import ClassifierHead, Head, PooledHead
from skrnn._linear.base import LinearModel
from skrnn._linear.regression import RowFeatures
from skrnn._nn.layer import Layer
from skrnn._preprocessing.base import Preprocessor

PART_HOOKS = {
    Featurizer: "reach fit fit_targets out_of_fold with_outputs transform layer skip",
    LinearModel: "prior_odds fit scores as_baseline with_outputs",
    RowFeatures: "prior_odds fit factors scales",
    PooledHead: "curvature intercept loss_of_rows loss",
    Preprocessor: "dtype encoder has_tokens also_reads fit rows for_each_step",
    Head: (
        "n_outputs encode fit with_new_classes resize_outputs as_learned blended init loss decode"
    ),
    ClassifierHead: (
        "classes class_weights activation n_outputs decode probabilities log_probabilities "
        "decisions labels rates"
    ),
    Layer: "is_tokenwise init resize",
}
POOLED = "_reader _read_y _head _featurizers _linear_models _network _recipe"
POOLED += " _needs_held_out_scores _measured"
ESTIMATOR_HOOKS = {
    "RNNSentimentClassifier": f"{POOLED} _preprocessor",
    "RNNRegressor": f"{POOLED} _stack _plan",
    "BiRNNSequenceTagger": (
        "_read_y _preprocessor _as_sequences _head _featurizers _network _recipe _model_for "
        "_linear_models _needs_linear_models _folds _needs_held_out_scores _measured"
    ),
    "RNNLanguageModel": "_predictor _recipe",
}


def declared_by(cls):
    names = {*vars(cls), *inspect.get_annotations(cls)}
    return {name for name in names if not name.startswith(("__", "_abc_"))}


@pytest.mark.parametrize("part", PART_HOOKS)
def test_a_part_has_exactly_the_listed_hooks(part):
    assert declared_by(part) == set(PART_HOOKS[part].split())


def test_a_featurizer_has_at_most_eight_hooks():
    assert len(declared_by(Featurizer)) <= 8


def test_an_estimator_overrides_exactly_the_listed_hooks(task):
    classes = [cls for cls in task.estimator.__mro__ if cls.__module__.startswith("skrnn.")]
    counts = Counter(name for cls in classes for name in declared_by(cls) if name[0] == "_")
    overridden = {name for name, count in counts.items() if count > 1}
    assert overridden == set(ESTIMATOR_HOOKS[task.estimator.__name__].split())


def test_inspection_reads_no_private_attribute():
    for path in Path(inspection.__file__).parent.glob("*.py"):
        code = re.sub(r"(?m)^from .*", "", path.read_text("utf-8"))
        assert not re.findall(r"(?<!\bself)\._[a-z]\w*", code), path.name
