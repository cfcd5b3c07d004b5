"""A table with several texts, whose target depends on what they share."""

import numpy as np
import pandas as pd
import pytest

from skrnn import RNNRegressor, RNNSentimentClassifier
from skrnn._core.estimator import fitted_model
from skrnn._features.tables.tabular import SharedTokens
from skrnn.text import ContextualVectors
from tests.support.encoders import hashed_vectors
from tests.support.parts import rows_of

SMALL = {"hidden_size": 4, "embedding_size": 4, "random_state": 0}


def pairs(n, seed):
    """Texts of six made-up words, and how many of them they share. No word is in two rows."""
    rng = np.random.default_rng(seed)
    words = rng.choice(list("abcdefghijklmnopqrstuvwxyz"), (n, 12, 6)).view("U6")[..., 0]
    shared = rng.integers(7, size=n)
    seconds = [rng.permutation(row[6 - k : 12 - k]) for row, k in zip(words, shared, strict=True)]
    texts = zip(words[:, :6], seconds, strict=True)
    return pd.DataFrame([map(" ".join, pair) for pair in texts], columns=["a", "b"]), shared


def test_the_regressor_counts_shared_words_that_it_never_saw():
    assert RNNRegressor(**SMALL).fit(*pairs(80, 0)).score(*pairs(50, 1)) > 0.9


def test_the_classifier_finds_the_two_texts_that_matter_among_other_columns():
    def table(n, seed):
        X, shared = pairs(n, seed)
        return X.assign(note=pairs(n, seed + 2)[0]["a"], n=np.arange(n) % 5), shared > 3

    assert RNNSentimentClassifier(**SMALL).fit(*table(120, 0)).score(*table(50, 1)) > 0.9


def test_an_encoder_shows_texts_to_be_alike_that_share_no_spelling():
    def encoder(tokens):
        return hashed_vectors([min(token, token[::-1]) for token in tokens])

    def translated(table, shared):
        return table.assign(b=table["b"].map(lambda text: text[::-1])), shared

    train, test = translated(*pairs(150, 0)), translated(*pairs(50, 1))
    plain, encoded = (
        RNNRegressor(**SMALL, embeddings=each).fit(*train).score(*test)
        for each in (None, ContextualVectors(encoder))
    )
    assert plain < 0.1 < 0.35 < encoded


def test_a_token_is_marked_only_if_another_text_of_its_own_row_has_it():
    model = RNNRegressor(**SMALL, max_iter=1).fit(*pairs(10, 0))
    table = pd.DataFrame({"a": ["red red card", "lost"], "b": ["cards lost", "Lost"]})
    rows = rows_of(model, table)
    flags = SharedTokens().transform(rows, 1)["shared_tokens"].table
    words = [rows.tokens.types[i] for i in rows.tokens.index.values]
    marks = [(word, *flag) for word, flag in zip(words, flags.tolist(), strict=True)]
    assert [mark for mark in marks if mark[0].isalpha()] == [
        *[("red", 0, 0)] * 2,
        *[("card", 0, 1), ("cards", 0, 1), ("lost", 0, 0)],
        *[("lost", 1, 1)] * 2,
    ]
    assert fitted_model(model).featurizer(SharedTokens)


@pytest.mark.parametrize("stream", [False, True])
def test_empty_cells_are_learned_from_and_predicted_alone_as_in_a_batch(stream):
    (X, y), model = pairs(40, 0), RNNRegressor(**SMALL, text_columns=["a", "b"])
    X.loc[:3, "a"], X.loc[2:5, "b"] = None, ""
    for rows in np.split(np.arange(40), [1, 3, 20] if stream else []):
        (model.partial_fit if stream else model.fit)(X.iloc[rows], y[rows])
    alone = [model.predict(X.iloc[[i]])[0] for i in range(8)]
    np.testing.assert_allclose(alone, model.predict(X)[:8], atol=1e-4, equal_nan=False)
