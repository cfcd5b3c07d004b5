"""The few planned epochs in which a classifier with the learned lexicon trains by default."""

import numpy as np
import pytest
from skrnn._training.call import Call
from skrnn.sentiment._auto import auto_with_lexicon

from skrnn import RNNSentimentClassifier
from skrnn._training import base
from tests.support.corpora import reviews

RNG = np.random.default_rng(0)
IDS, LABELS = RNG.integers(50, size=(250, 6)), np.arange(250) % 2


def small(**parameters):
    settings = {"hidden_size": 2, "embedding_size": 2, "input_type": "tokens", "random_state": 0}
    return RNNSentimentClassifier(**settings | parameters)


@pytest.fixture
def configs(monkeypatch):
    seen, train = [], base.train
    monkeypatch.setattr(base, "train", lambda *args: seen.append(args[2]) or train(*args))
    return seen


@pytest.mark.parametrize(
    ("n_rows", "length", "n_epochs"),
    [(300, 20, 6), (5000, 10, 3), (7000, 20, 2), (3000, 250, 2), (25_000, 250, 1)],
)
def test_more_rows_and_longer_ones_get_fewer_epochs_and_many_classes_more(n_rows, length, n_epochs):
    call = Call(False, False, n_rows, n_rows * length, 0, 0)
    few, many = (auto_with_lexicon(small(), call, n_classes, True) for n_classes in (10, 11))
    assert (few.n_epochs, many.n_epochs) == (n_epochs, 2 * n_epochs)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("rate", ["auto", "constant"])
def test_a_short_run_holds_nothing_out_and_ends_without_a_warning(rate, configs):
    model = small(learning_rate=rate).fit(IDS, LABELS)
    assert (model.n_iter_, model.validation_scores_) == (6, [])
    assert (configs[0].linear_decay, configs[0].average) == (rate == "auto", rate != "auto")


@pytest.mark.parametrize(
    "parameters",
    [
        {"max_iter": 2},
        {"early_stopping": True},
        {"scoring": "accuracy"},
        {"n_iter_no_change": 1},
        {"validation_fraction": 0.2},
        {"learned_lexicon": False},
        {"input_type": "features"},
    ],
    ids=str,
)
def test_any_other_run_stops_early_at_a_constant_rate(parameters, configs):
    model = small(**parameters).fit(IDS, LABELS)
    assert len(model.validation_scores_) == model.n_iter_
    assert (configs[0].linear_decay, configs[0].learning_rate_init) == (False, 0.006)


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
    ("parameters", "max_steps"),
    [
        ({}, 512),
        *(
            (p, None)
            for p in [{"pooling": "last"}, {"bptt_steps": 900}, {"learned_lexicon": False}]
        ),
    ],
)
def test_long_texts_are_cut_unless_the_network_is_set_up_to_carry_a_state(
    parameters, max_steps, configs
):
    small(max_iter=1, **parameters).fit(IDS, LABELS)
    assert configs[0].max_steps == max_steps


def test_the_order_of_two_words_far_apart_decides_under_the_defaults():
    rng = np.random.default_rng(0)
    ids, labels = rng.integers(2, 300, size=(1800, 16)), rng.integers(2, size=1800)
    first = rng.integers(8, size=1800)
    ids[range(1800), first], ids[range(1800), first + rng.integers(4, 9, 1800)] = labels, 1 - labels
    model = RNNSentimentClassifier(input_type="tokens", random_state=0)
    assert model.fit(ids[:1500], labels[:1500]).score(ids[1500:], labels[1500:]) > 0.97
