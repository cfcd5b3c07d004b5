"""The few planned epochs in which a classifier with the learned lexicon trains by default."""

import numpy as np
import pytest

from skrnn import RNNRegressor, RNNSentimentClassifier
from tests.support.corpora import reviews
from tests.support.parts import planned_params

RNG = np.random.default_rng(0)
IDS, LABELS = RNG.integers(50, size=(250, 6)), np.arange(250) % 2


def small(**parameters):
    settings = {"hidden_size": 2, "embedding_size": 2, "input_type": "tokens", "random_state": 0}
    return RNNSentimentClassifier(**settings | parameters)


def rate_and_dropout(model):
    return [model.training_params_[n] for n in ("learning_rate", "learning_rate_init", "dropout")]


@pytest.mark.parametrize(
    ("n_rows", "length", "n_epochs"),
    [(9, 5, 12), (100, 20, 7), (500, 20, 3), (5000, 10, 3), (7000, 20, 2), (25_000, 250, 1)],
)
def test_more_rows_and_longer_ones_get_fewer_epochs(n_rows, length, n_epochs):
    assert planned_params(small(), n_rows, n_rows * length, 2, "text")["max_iter"] == n_epochs


def test_the_regressor_has_the_same_short_run():
    regressor = RNNRegressor(hidden_size=2, input_type="tokens").fit(IDS, LABELS)
    assert regressor.training_params_ == small().fit(IDS, LABELS).training_params_ | {
        "bidirectional": True
    }


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("rate", "schedule"), [("auto", "linear"), ("constant", "constant")])
def test_a_short_run_holds_nothing_out_and_ends_without_a_warning(rate, schedule):
    model = small(learning_rate=rate).fit(IDS, LABELS)
    assert (model.n_iter_, model.validation_scores_) == (4, [])
    assert rate_and_dropout(model) == [schedule, 0.012, 0.15]
    assert model.training_params_["average"] is False


@pytest.mark.parametrize(
    ("parameters", "given", "validates"),
    [
        ({"max_iter": 2}, {}, False),
        ({"scoring": "accuracy"}, {}, False),
        ({"n_iter_no_change": 1}, {}, False),
        ({"validation_fraction": 0.2}, {}, False),
        ({"early_stopping": True}, {}, True),
        ({}, {"X_val": IDS[:20], "y_val": LABELS[:20]}, True),
    ],
)
def test_a_short_run_keeps_its_rate_and_validates_only_if_asked(parameters, given, validates):
    model = small(**parameters).fit(IDS, LABELS, **given)
    assert len(model.validation_scores_) == (model.n_iter_ if validates else 0)
    assert rate_and_dropout(model) == ["linear", 0.012, 0.15]


@pytest.mark.parametrize(
    ("parameters", "dropout"), [({"learned_lexicon": False}, 0.5), ({"input_type": "features"}, 0)]
)
def test_any_other_run_stops_early_at_a_constant_rate(parameters, dropout):
    model = small(**parameters, n_iter_no_change=2).fit(IDS, LABELS)
    assert len(model.validation_scores_) == model.n_iter_ < model.training_params_["max_iter"]
    assert rate_and_dropout(model) == ["constant", 0.006, dropout]


def test_rare_words_get_no_embedding_in_a_large_x_but_still_count():
    X, y = reviews(1500)
    X, y = [*X, "abysmal", "so abysmal"], [*y, "neg", "neg"]
    assert "abysmal" in small(max_iter=1).fit(X[-50:], y[-50:]).vocabulary_
    assert "abysmal" in small(max_iter=1, min_count=1).fit(X, y).vocabulary_
    model = small(max_iter=1).fit(X, y)
    assert "abysmal" not in model.vocabulary_
    assert model.decision_function(["abysmal"]) < model.decision_function(["unheard"]) - 0.2


def test_x_in_which_every_token_is_rare():
    ids = np.arange(9000).reshape(30, -1)
    model = small(max_iter=1).fit(ids, LABELS[:30])
    assert (model.vocabulary_, model.score(ids, LABELS[:30])) == ({}, 1)


@pytest.mark.parametrize(
    ("parameters", "length", "is_cut"),
    [
        ({}, 512, False),
        ({}, 513, True),
        ({"pooling": "last"}, 513, False),
        ({"bptt_steps": 900}, 513, False),
        ({"learned_lexicon": False}, 513, False),
    ],
)
def test_long_texts_are_cut_unless_the_network_is_set_up_to_carry_a_state(
    parameters, length, is_cut
):
    X, y = [np.arange(length) % 50, *IDS[1:8]], LABELS[:8]
    model, whole = (
        small(max_iter=1, cell="elman", **parameters | changed).fit(X, y)
        for changed in ({}, {"bptt_steps": 10_000})
    )
    assert (model.grad_norm_curve_ != whole.grad_norm_curve_) == is_cut


def test_the_order_of_two_words_far_apart_decides_under_the_defaults():
    rng = np.random.default_rng(0)
    ids, labels = rng.integers(2, 300, size=(1800, 16)), rng.integers(2, size=1800)
    first = rng.integers(8, size=1800)
    ids[range(1800), first], ids[range(1800), first + rng.integers(4, 9, 1800)] = labels, 1 - labels
    model = RNNSentimentClassifier(input_type="tokens", random_state=0)
    assert model.fit(ids[:1500], labels[:1500]).score(ids[1500:], labels[1500:]) > 0.97
