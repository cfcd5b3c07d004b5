"""Every estimator, small, with each kind of fitted state that it can have."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from sklearn.base import clone

import skrnn
from skrnn.text import ContextualVectors, WordVectors, spans_to_tags
from tests.support.corpora import BAD, GOOD, complaints, entities, reviews, tickets
from tests.support.encoders import hashed_vectors
from tests.support.tagging import annotated


class Case(NamedTuple):
    estimator: Any
    X: Any
    y: Any
    method: str

    def fitted(self):
        return clone(self.estimator).fit(self.X, self.y)

    def output(self, model, X=None):
        return getattr(model, self.method)(self.X if X is None else X)


def assert_same_output(first, second, atol=0.0):
    assert len(first) == len(second)
    for one, other in zip(first, second, strict=True):
        if np.asarray(one).dtype == object and np.ndim(one):
            assert_same_output(one, other, atol)
        elif np.asarray(one).dtype.kind == "f":
            np.testing.assert_allclose(one, other, rtol=0, atol=atol)
        else:
            np.testing.assert_array_equal(one, other)


SMALL = {"hidden_size": 3, "embedding_size": 3, "max_iter": 3, "random_state": 0}
_rng = np.random.default_rng(0)
_vectors = WordVectors(GOOD + BAD, _rng.normal(size=(12, 2)))
_texts, _labels = reviews(24)
# So that the tokenizer and the hashes are pinned too.
_texts[0] += " Café isn't 3.5 :) हिंदी ไม่ดี ❤\ufe0f dread\u00adful top-notch"
_tokens, _spans = entities(12)
_tags = [spans_to_tags(s, len(row), "iob2") for row, s in zip(_tokens, _spans, strict=True)]
_dicts = [[{"word": word, "length": len(word)} for word in row] for row in _tokens]
_ids = [_rng.integers(9, size=n) for n in _rng.integers(1, 6, 24)]
_table = _rng.normal(size=(24, 4))
_bits = _rng.integers(2, size=(3, 24))
_walks = [_rng.normal(size=(n, 2)).cumsum(axis=0) for n in range(30, 54)]
_walks[0][5, 1] = np.nan
_shop = np.array([[0, 0, 3], [0, 1, 2], [1, 1, 4], [1, 0, 1], [2, 0, 2], [2, 1, 3]])


def _classifier(X, y, **parameters):
    return Case(skrnn.RNNSentimentClassifier(**SMALL, **parameters), X, y, "predict_proba")


def _tagger(X, **parameters):
    return Case(skrnn.BiRNNSequenceTagger(**SMALL, **parameters), X, _tags, "predict_proba")


def _language_model(estimator):
    return Case(estimator, _texts, None, "score_samples")


_members = [
    ("ngram", skrnn.NGramLanguageModel()),
    ("rnn", skrnn.RNNLanguageModel(**SMALL, tie_embeddings=False, cache_size=3)),
]
_encoder = ContextualVectors(hashed_vectors)
ENCODER_CASES = {
    "encoder_classifier": _classifier(_texts, _labels, embeddings=_encoder, stop_words=["the"]),
    "encoder_regressor": Case(
        skrnn.RNNRegressor(**SMALL, embeddings=_encoder), _texts, _table[:, 0], "predict"
    ),
    "encoder_tagger": _tagger(_tokens, embeddings=_encoder),
}
CASES = ENCODER_CASES | {
    "classifier": _classifier(
        _texts, _labels, embeddings=_vectors, lexicon={"fine": 1, "dull": -1, "top-notch": 2}
    ),
    "classifier_ids": _classifier(_ids, np.arange(24) % 13, cell="gru", learn_initial_state=True),
    "classifier_attention": _classifier(_texts, _labels, pooling="attention", min_count=2),
    "classifier_table": _classifier(_table, _labels),
    "classifier_sparse": _classifier(csr_array(np.maximum(_table, 0)), _labels, cell="elman"),
    "regressor": Case(
        skrnn.RNNRegressor(**SMALL, n_layers=2), _table.reshape(12, 4, 2), _table[:12], "predict"
    ),
    "classifier_series": _classifier(_walks, _labels),
    "regressor_per_step": Case(
        skrnn.RNNRegressor(**SMALL, pooling=None), _walks, [x[:, 0] for x in _walks], "predict"
    ),
    "classifier_labels": _classifier(*complaints(24), threshold="f1"),
    "classifier_frame": _classifier(pd.DataFrame(tickets(24)[0]), _labels),
    "wired": Case(
        skrnn.LexiconRNNClassifier(positive=GOOD, negative=BAD, inverters=["very"]),
        _texts,
        _labels,
        "decision_function",
    ),
    "vectorizer": Case(skrnn.SequenceVectorizer(stop_words="english"), _texts, None, "transform"),
    "tagger": _tagger(_tokens, embeddings=_vectors),
    "tagger_lexicon": _tagger(_tokens, lexicon={"PER": ["Ann", "eve van Dam"], 2: ["New York"]}),
    "tagger_features": _tagger(_dicts, crf=False),
    "tagger_pairs": _tagger([[(each["word"], each) for each in row] for row in _dicts]),
    "tagger_offsets": Case(skrnn.BiRNNSequenceTagger(**SMALL), *annotated(12), "predict_proba"),
    "ngram": _language_model(skrnn.NGramLanguageModel(prune=1)),
    "rnn_language_model": _language_model(skrnn.RNNLanguageModel(**SMALL | {"hidden_size": 4})),
    "mixture": _language_model(skrnn.InterpolatedLanguageModel(_members, random_state=0)),
    "transliterator": Case(
        skrnn.Transliterator(),
        ["мама", "нота", "шум", "шум", "тишина"],
        ["mama", "nota", "shum", "szum", "tishina"],
        "candidates",
    ),
    "memory": Case(skrnn.HopfieldMemory(random_state=0), _bits, None, "energy"),
    "dense_memory": Case(skrnn.HopfieldMemory(rule="dense"), _table[:3], None, "predict"),
    "tsp": Case(skrnn.HopfieldTSPSolver(random_state=0), _table[:7, :2], None, "predict"),
    "jobshop": Case(
        skrnn.HopfieldJobShopScheduler(n_init=2, random_state=0), _shop, None, "predict"
    ),
}
