"""Which rows are trained on, with what weight, and in which batches."""

import numpy as np
import pytest

from skrnn import RNNSentimentClassifier
from skrnn._training.batches import MAX_TOKENS, training_batches
from skrnn._training.split import hold_out_rows
from skrnn.datasets import fetch_sst2
from tests.support.trained import TASKS

weighted = pytest.mark.parametrize("task", [TASKS["classifier"], TASKS["regressor"]])


def test_the_split_is_stratified_and_keeps_a_text_and_a_lone_class_in_training():
    labels = np.repeat([0, 1, 2], [800, 199, 1])
    hashes = np.arange(1000, dtype=np.uint64)
    hashes[800:900] = hashes[:100]
    for seed in range(5):
        held = hold_out_rows(hashes, labels, np.ones(1000), 0.9, seed)
        assert not held[-1]
        assert abs(held[:800].sum() - 720) <= 1
        assert not set(hashes[held]) & set(hashes[~held])


def test_batches_cover_every_row_once_within_the_token_cap():
    lengths = np.random.default_rng(0).integers(0, 2000, 500)
    lengths[7] = 2 * MAX_TOKENS
    batches = training_batches(lengths, np.arange(500), 32, np.random.default_rng(0))
    assert sorted(np.concatenate(batches)) == list(range(500))
    assert all(len(b) == 1 or (len(b) <= 32 and lengths[b].sum() <= MAX_TOKENS) for b in batches)


def test_the_order_of_the_rows_does_not_matter(task):
    X, y = task.data()
    backward = task.small(early_stopping=True).fit(X[::-1], y and y[::-1])
    forward = task.small(early_stopping=True).fit(X, y)
    np.testing.assert_array_equal(task.output(backward), task.output(forward))


@weighted
def test_a_weight_counts_as_copies(task):
    (X, y), weights = task.data(), np.arange(60) % 3
    rows = np.repeat(range(60), weights)
    repeated = task.small(early_stopping=True).fit([X[i] for i in rows], [y[i] for i in rows])
    by_weight = task.small(early_stopping=True).fit(X, y, weights)
    np.testing.assert_array_equal(task.output(by_weight), task.output(repeated))


@weighted
def test_only_the_proportions_of_the_weights_matter(task):
    tiny = task.small().fit(*task.data(), np.full(60, 2.0**-20))
    np.testing.assert_array_equal(task.output(tiny), task.output(task.small().fit(*task.data())))


def test_a_row_of_outsize_weight_is_never_held_out_unless_its_whole_class_is_as_heavy():
    labels, hashes = np.repeat([0, 1], [950, 50]), np.arange(1000, dtype=np.uint64)
    weights = np.repeat([500.0, 1, 500], [30, 920, 50])
    held = hold_out_rows(hashes, labels, weights, 0.5, seed=0)
    assert (held[:30].sum(), held[950:].sum()) == (0, 25)


@weighted
def test_a_heavy_row_still_counts_by_its_whole_weight(task):
    X, y = task.data()
    model = task.small(max_iter=60, dropout=0.0, word_dropout=0.0, batch_size=64, tol=0)
    model.set_params(learning_rate_init=0.03, n_iter_no_change=60)
    data = [*X, ["?"], ["?"]], [*y, False, True], [1] * 60 + [3000, 1000]
    if task is TASKS["classifier"]:
        assert not model.fit(*data).predict([["?"]])
    model.set_params(learned_lexicon=False)  # whose counts and linear model cap the weights
    model.fit(*data)
    assert np.ravel(getattr(model, task.method)([["?"]]))[-1] == pytest.approx(0.25, abs=0.05)


def test_one_text_repeated_thousands_of_times_costs_the_others_nothing(data_dir):
    (X, y), dev = fetch_sst2("train"), fetch_sst2("dev")
    X, y = list(X[:1500]), list(y[:1500])
    model = RNNSentimentClassifier(hidden_size=8, embedding_size=8, max_iter=4, random_state=0)
    alone = model.fit(X, y).score(*dev)
    model.fit(X + ["no comment"] * 20_000, y + [0] * 20_000)
    assert model.score(*dev) > alone - 0.015
    assert model.predict(["no comment"]) == [0]
