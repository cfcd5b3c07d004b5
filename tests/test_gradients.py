"""Every layer and every head against finite differences, in the networks that `fit` builds."""

import inspect
from functools import cache
from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array
from sklearn.base import clone

from skrnn import BiRNNSequenceTagger, RNNLanguageModel, RNNRegressor, RNNSentimentClassifier
from skrnn._heads.base import Head
from skrnn._nn.layer import Layer
from skrnn._nn.types import Training
from skrnn._training import base, folds, supervised
from skrnn._training.networks import POOLINGS
from skrnn.text import ContextualVectors, WordVectors
from tests.support.corpora import GOOD, complaints, reviews, tickets
from tests.support.encoders import hashed_vectors
from tests.support.gradients import assert_gradients_match
from tests.support.trained import TASKS

CELLS = [("lstm", "tanh"), ("gru", "tanh")] + [
    ("elman", activation) for activation in ("tanh", "relu", "softplus", "logistic")
]
RNG = np.random.default_rng(0)
# Two of these cross from one window of steps to the next.
IDS = [RNG.integers(9, size=length) for length in (3, 0, 30, 1, 3, 26)]
WALKS = np.random.default_rng(1).standard_normal((40, 4, 2)).cumsum(axis=1)
TEXTS, LABELS = reviews(40)
TOKENS, TAGS = TASKS["tagger"].data(12)
VECTORS = WordVectors([*GOOD, "Ann"], RNG.standard_normal((7, 2)))
ENCODER = ContextualVectors(hashed_vectors)
LEXICONS = {"lexicon": {"fine": 2, "dull": -1}, "embeddings": VECTORS}

SHAPES = list(product([1, 2], [False, True]))
# Each cell meets each pooling, and each of those meets every pair of a depth and a direction.
STACKS = [
    (*cell, *SHAPES[(i + j) % len(SHAPES)], pooling)
    for (i, cell), (j, pooling) in product(enumerate(CELLS), enumerate(POOLINGS))
]

NETWORKS = {
    f"{cell}-{activation}-{n_layers}-{bidirectional}-{pooling}": (
        RNNRegressor(
            learned_lexicon=False,
            cell=cell,
            activation=activation,
            n_layers=n_layers,
            bidirectional=bidirectional,
            pooling=pooling,
        ),
        IDS,
        RNG.standard_normal((6, 2)),
    )
    for cell, activation, n_layers, bidirectional, pooling in STACKS
} | {
    "numbers": (RNNRegressor(), RNG.standard_normal((5, 4, 2)), RNG.standard_normal(5)),
    "forecast": (RNNRegressor(), WALKS[:, :3], WALKS[:, 3]),
    "per_step": (RNNRegressor(pooling=None), WALKS, np.where(WALKS > 1, np.nan, WALKS**2)),
    "sparse": (RNNSentimentClassifier(), csr_array(RNG.random((40, 5)).round() / 2), LABELS),
    "lexicons": (RNNSentimentClassifier(**LEXICONS, class_weight={"pos": 3}), TEXTS, LABELS),
    "number_lexicon": (RNNRegressor(), TEXTS, RNG.standard_normal((40, 2))),
    "projected_lexicon": (RNNSentimentClassifier(**LEXICONS), TEXTS, np.arange(40) % 20),
    "encoder": (
        RNNSentimentClassifier(embeddings=ENCODER),
        TEXTS,
        LABELS,
    ),
    "labels": (RNNSentimentClassifier(class_weight={0: 3}), *complaints(40)),
    "frame": (RNNSentimentClassifier(), pd.DataFrame(tickets(40)[0]), LABELS),
    "crf": (BiRNNSequenceTagger(n_layers=2, embeddings=VECTORS), TOKENS, TAGS),
    "known_names": (BiRNNSequenceTagger(lexicon={"PER": ["Ann", "Bob Stone"]}), TOKENS, TAGS),
    "no_crf": (BiRNNSequenceTagger(crf=False), TOKENS, TAGS),
    "feature_dicts": (BiRNNSequenceTagger(), [[{w: len(w)} for w in x] for x in TOKENS], TAGS),
    "featured_words": (BiRNNSequenceTagger(), [[(w, {"n": 1}) for w in x] for x in TOKENS], TAGS),
    "unknown_tags": (BiRNNSequenceTagger(), TOKENS, [[None, *tags[1:]] for tags in TAGS]),
    "tied": (RNNLanguageModel(n_layers=2, n_sampled=4), TEXTS, None),
    "projected": (RNNLanguageModel(cell="gru", hidden_size=5, embeddings=VECTORS), TEXTS, None),
    "untied": (RNNLanguageModel(cell="elman", tie_embeddings=False), TEXTS, None),
}
BLENDED = ["lexicons", "projected_lexicon", "encoder", "labels", "frame"]
"""These networks train alone, and meet their linear model only in the validation loss."""
LOSSES = [(name, "training") for name in NETWORKS] + [(name, "validation") for name in BLENDED]


@cache
def built_by_fit(name):
    """The estimator, untrained, and the objectives that `fit` would have trained and scored on."""
    estimator, X, y = NETWORKS[name]
    small = {"hidden_size": 5 if name == "projected" else 3, "embedding_size": 3}
    estimator, objectives = clone(estimator).set_params(**small, learn_initial_state=True), {}

    def no_training(start, objective, *_):
        objectives["training"] = objective
        return start

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(base, "fit_network", no_training)
        patch.setattr(folds.Run, "cross_validated", lambda *_: None)
        patch.setattr(
            supervised, "validation_score", lambda held, *_: objectives.update(validation=held)
        )
        patch.setattr("skrnn._features.text.learned_lexicon._ROWS_FOR_FULL_SCALE", 50)
        estimator.fit(X, y, **{"X_val": X, "y_val": y} if name in BLENDED else {})
    return estimator, objectives


def weights_and_loss(name, purpose):
    """For a network, random weights in float64, and the loss of a batch of its objective."""
    (estimator, objectives), rng = built_by_fit(name), np.random.default_rng(0)
    weights = {key: 0.3 * rng.standard_normal(w.shape) for key, w in estimator.weights_.items()}
    batch = objectives[purpose].batches(12, rng)[0]
    return weights, lambda: objectives[purpose].loss(
        weights, batch, Training(np.random.default_rng(1), 0.2, 0.2, 0.2)
    )


@pytest.mark.parametrize(("name", "purpose"), LOSSES)
def test_gradients_match_finite_differences(name, purpose):
    weights, loss = weights_and_loss(name, purpose)
    assert_gradients_match(lambda: loss()[0], weights, loss()[1], n_directions=2)


@pytest.mark.parametrize(
    ("name", "purpose"), [("forecast", "training"), *((name, "validation") for name in BLENDED)]
)
def test_those_gradients_pass_through_a_blend(name, purpose):
    assert np.abs(built_by_fit(name)[1][purpose].blend.network - 1).max() > 0.05


def kinds_of(parent):
    for cls in parent.__subclasses__():
        if cls.__module__.startswith("skrnn.") and not inspect.isabstract(cls):
            yield cls
        yield from kinds_of(cls)


def test_those_networks_have_every_layer_and_every_head(monkeypatch):
    losses, called = [weights_and_loss(*each)[1] for each in LOSSES], set()

    def recording(method):
        return lambda self, *args: called.add(type(self)) or method(self, *args)

    for parent, name in [(Layer, "__call__"), (Head, "loss")]:
        for cls in kinds_of(parent):
            monkeypatch.setattr(cls, name, recording(getattr(cls, name)))
    for loss in losses:
        loss()
    assert called == {*kinds_of(Layer), *kinds_of(Head)}
