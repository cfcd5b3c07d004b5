"""Every layer and every head against finite differences, in the networks that `fit` builds."""

import inspect
from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array
from sklearn.base import clone

from skrnn import BiRNNSequenceTagger, RNNLanguageModel, RNNRegressor, RNNSentimentClassifier
from skrnn._heads.base import Head
from skrnn._linear.char_ngrams import CharNgrams
from skrnn._nn.layer import Layer
from skrnn._nn.types import Training
from skrnn._training import base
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

NETWORKS = {
    f"{cell}-{activation}-{n_layers}-{bidirectional}-{pooling}": (
        RNNRegressor(
            cell=cell,
            activation=activation,
            n_layers=n_layers,
            bidirectional=bidirectional,
            pooling=pooling,
        ),
        IDS,
        RNG.standard_normal((6, 2)),
    )
    for (cell, activation), n_layers, bidirectional, pooling in product(
        CELLS, [1, 2], [False, True], POOLINGS
    )
} | {
    "numbers": (RNNRegressor(), RNG.standard_normal((5, 4, 2)), RNG.standard_normal(5)),
    "forecast": (RNNRegressor(), WALKS[:, :3], WALKS[:, 3]),
    "per_step": (RNNRegressor(pooling=None), WALKS, np.where(WALKS > 1, np.nan, WALKS**2)),
    "sparse": (RNNSentimentClassifier(), csr_array(RNG.random((40, 5)).round() / 2), LABELS),
    "lexicons": (RNNSentimentClassifier(**LEXICONS, class_weight={"pos": 3}), TEXTS, LABELS),
    "projected_lexicon": (RNNSentimentClassifier(**LEXICONS), TEXTS, np.arange(40) % 20),
    "encoder": (
        RNNSentimentClassifier(embeddings=ENCODER),
        TEXTS,
        LABELS,
    ),
    "labels": (RNNSentimentClassifier(class_weight={0: 3}), *complaints(40)),
    "frame": (RNNSentimentClassifier(), pd.DataFrame(tickets(40)[0]), LABELS),
    "crf": (BiRNNSequenceTagger(n_layers=2, embeddings=VECTORS), TOKENS, TAGS),
    "no_crf": (BiRNNSequenceTagger(crf=False), TOKENS, TAGS),
    "feature_dicts": (BiRNNSequenceTagger(), [[{w: len(w)} for w in x] for x in TOKENS], TAGS),
    "featured_words": (BiRNNSequenceTagger(), [[(w, {"n": 1}) for w in x] for x in TOKENS], TAGS),
    "unknown_tags": (BiRNNSequenceTagger(), TOKENS, [[None, *tags[1:]] for tags in TAGS]),
    "tied": (RNNLanguageModel(n_layers=2, n_sampled=4), TEXTS, None),
    "projected": (RNNLanguageModel(cell="gru", hidden_size=5, embeddings=VECTORS), TEXTS, None),
    "untied": (RNNLanguageModel(cell="elman", tie_embeddings=False), TEXTS, None),
}


@pytest.fixture
def weights_and_loss(monkeypatch):
    """For a network, random weights in float64, and the loss of a batch of its objective."""
    calls, train = [], base.train
    monkeypatch.setattr(base, "train", lambda *args: calls.append(args) or train(*args))
    monkeypatch.setattr(CharNgrams, "out_of_fold", lambda self: self)  # so that it is averaged in
    monkeypatch.setattr("skrnn._features.text.learned_lexicon._ROWS_FOR_FULL_SCALE", 50)

    def prepare(name):
        estimator, X, y = NETWORKS[name]
        small = {"hidden_size": 5 if name == "projected" else 3, "embedding_size": 3}
        clone(estimator).set_params(**small, learn_initial_state=True, max_iter=1).fit(X, y)
        weights, objective, *_ = calls[-1]
        rng = np.random.default_rng(0)
        weights = {name: 0.3 * rng.standard_normal(w.shape) for name, w in weights.items()}
        batch = objective.batches(12, rng)[0]
        return weights, lambda: objective.loss(
            weights, batch, Training(np.random.default_rng(1), 0.2, 0.2, 0.2)
        )

    return prepare


@pytest.mark.parametrize("name", NETWORKS)
def test_gradients_match_finite_differences(name, weights_and_loss):
    weights, loss = weights_and_loss(name)
    assert_gradients_match(lambda: loss()[0], weights, loss()[1], n_directions=2)


def kinds_of(parent):
    for cls in parent.__subclasses__():
        if cls.__module__.startswith("skrnn.") and not inspect.isabstract(cls):
            yield cls
        yield from kinds_of(cls)


def test_those_networks_have_every_layer_and_every_head(weights_and_loss, monkeypatch):
    losses, called = [weights_and_loss(name)[1] for name in NETWORKS], set()

    def recording(method):
        return lambda self, *args: called.add(type(self)) or method(self, *args)

    for parent, name in [(Layer, "__call__"), (Head, "loss")]:
        for cls in kinds_of(parent):
            monkeypatch.setattr(cls, name, recording(getattr(cls, name)))
    for loss in losses:
        loss()
    assert called == {*kinds_of(Layer), *kinds_of(Head)}
