"""What every trained estimator does alike, tried on the classifier."""

import pickle

import numpy as np
import pytest
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.metrics import log_loss
from sklearn.pipeline import make_pipeline

from skrnn import RNNSentimentClassifier, SequenceVectorizer
from skrnn._training.batches import MAX_TOKENS, training_batches
from skrnn._training.examples import Examples
from tests.support.corpora import reviews

X, y = reviews(60)
NEW_X, NEW_Y = reviews(40, seed=1)


def small(**parameters):
    defaults = {"hidden_size": 4, "embedding_size": 4, "max_iter": 3, "random_state": 0}
    return RNNSentimentClassifier(**defaults | parameters)


def assert_same_model(first, second):
    np.testing.assert_array_equal(first.predict_proba(NEW_X), second.predict_proba(NEW_X))


def test_early_stopping_restores_the_best_epoch():
    noisy = np.where(np.arange(40) % 3, NEW_Y, NEW_Y[::-1])
    model = small(max_iter=50, n_iter_no_change=3, learning_rate_init=0.02, tol=0)
    scores = model.fit(X, y, X_val=NEW_X, y_val=noisy).validation_scores_
    assert model.n_iter_ == len(scores) == len(model.grad_norm_curve_) == np.argmax(scores) + 4
    assert -log_loss(noisy, model.predict_proba(NEW_X)) == pytest.approx(max(scores), rel=1e-5)


def test_a_scorer_sees_held_out_rows_as_the_loss_does():
    by_loss = small(early_stopping=True, validation_fraction=0.3).fit(X, y)
    by_scorer = small(early_stopping=True, validation_fraction=0.3, scoring="neg_log_loss").fit(
        X, y
    )
    np.testing.assert_allclose(by_scorer.validation_scores_, by_loss.validation_scores_, rtol=1e-5)


def test_few_rows_are_all_trained_on_and_many_are_split():
    assert small().fit(X, y).validation_scores_ == []
    assert len(small(max_iter=1).fit(*reviews(300)).validation_scores_) == 1


def test_the_split_is_stratified_and_keeps_a_text_and_a_lone_class_in_training():
    labels = np.repeat([0, 1, 2], [800, 199, 1])
    hashes = np.arange(1000, dtype=np.uint64)
    hashes[800:900] = hashes[:100]
    examples = Examples(hashes, labels, np.ones(1000), hashes, np.arange(1000))
    for seed in range(5):
        held = examples.held_out(labels, 0.9, seed)
        assert not held[-1]
        assert abs(held[:800].sum() - 720) <= 1
        assert not set(hashes[held]) & set(hashes[~held])


def test_batches_cover_every_row_once_within_the_token_cap():
    lengths = np.random.default_rng(0).integers(0, 2000, 500)
    lengths[7] = 2 * MAX_TOKENS
    batches = training_batches(lengths, np.arange(500), 32, np.random.default_rng(0))
    assert sorted(np.concatenate(batches)) == list(range(500))
    assert all(len(b) == 1 or (len(b) <= 32 and lengths[b].sum() <= MAX_TOKENS) for b in batches)


def test_validation_data_passes_through_a_pipeline():
    import sklearn

    with sklearn.config_context(enable_metadata_routing=True):
        model = small().set_fit_request(X_val=True, y_val=True)
        pipeline = make_pipeline(SequenceVectorizer(), model, transform_input=["X_val"])
        pipeline.fit(X, y, X_val=NEW_X, y_val=NEW_Y)
    expected = -log_loss(NEW_Y, pipeline.predict_proba(NEW_X))
    assert max(model.validation_scores_) == pytest.approx(expected, rel=1e-5)


def test_a_weight_counts_as_copies():
    weights = np.arange(60) % 3
    repeated = small(early_stopping=True).fit(np.repeat(X, weights), np.repeat(y, weights))
    assert_same_model(small(early_stopping=True).fit(X, y, weights), repeated)


def test_only_the_proportions_of_the_weights_matter():
    assert_same_model(small().fit(X, y, np.full(60, 2.0**-20)), small().fit(X, y))


def test_passes_of_partial_fit_equal_epochs_of_fit():
    model = small(average=False)
    for _ in range(3):
        model.partial_fit(X, y, classes=["neg", "pos"])
    assert_same_model(model, small(average=False).fit(X, y))


def test_partial_fit_goes_on_after_a_save_as_it_would_have():
    model = small().partial_fit(X, y, classes=["neg", "pos"])
    loaded = pickle.loads(pickle.dumps(model))
    for each in (model, loaded):
        each.partial_fit(["a brand new word", *NEW_X], ["pos", *NEW_Y])
    assert_same_model(model, loaded)


def test_partial_fit_learns_words_that_come_late():
    model = small(learned_lexicon=False, learning_rate_init=0.03)
    model.partial_fit(X, y, classes=["neg", "pos"])
    for _ in range(40):
        model.partial_fit(["splendid", "dreadful"], ["pos", "neg"])
    assert model.predict_proba(["splendid", "dreadful"])[[0, 1], [1, 0]].min() > 0.7


def test_only_partial_fit_keeps_the_optimiser():
    by_fit = small(hidden_size=32).fit(X, y)
    by_pass = small(hidden_size=32).partial_fit(X, y, classes=["neg", "pos"])
    assert len(pickle.dumps(by_pass)) > 2 * len(pickle.dumps(by_fit))


def test_a_warm_start_goes_on_and_refuses_another_shape():
    model = small(warm_start=True, learned_lexicon=False, learning_rate_init=0.03, dropout=0.0)
    model.fit(X, y).fit(X, y)
    assert model.n_iter_ == 6
    assert model.loss_curve_[3] < 0.8 * model.loss_curve_[0]
    with pytest.raises(ValueError, match=r"hidden_size was 4.*now 5"):
        model.set_params(hidden_size=5).fit(X, y)


def test_changing_a_parameter_does_not_change_a_fitted_model():
    changed = small().fit(X, y).set_params(cell="gru", pooling="last", analyzer="char")
    assert_same_model(changed, small().fit(X, y))


def interrupt(*_):
    raise KeyboardInterrupt


@pytest.mark.parametrize(
    ("spoil", "error"),
    [
        (lambda m: m.partial_fit(["new text"], ["other"]), ValueError),
        (lambda m: m.fit(np.ones((3, 2)) / 2, [1, 1, 1]), ValueError),
        (lambda m: m.set_params(scoring=interrupt).fit(X, y, X_val=X, y_val=y), KeyboardInterrupt),
    ],
)
def test_a_failed_fit_leaves_the_model_as_it_was(spoil, error):
    model, twin = (small(warm_start=True).partial_fit(X, y, classes=["neg", "pos"]) for _ in "ab")
    with pytest.raises(error):
        spoil(model)
    assert model.loss_curve_ == twin.loss_curve_
    assert_same_model(model.partial_fit(X, y), twin.partial_fit(X, y))


@pytest.mark.parametrize(
    "parameters",
    [
        {"learning_rate_init": 1e6},
        {"learning_rate_init": 50, "cell": "elman", "activation": "relu"},
        {"learning_rate_init": 1e30, "solver": "sgd", "max_grad_norm": None},
    ],
)
def test_a_rate_that_diverges_is_named(parameters):
    model = small(**parameters)
    with pytest.raises(ValueError, match=r"diverged.*Lower learning_rate_init"):
        model.fit(X, y)
    with pytest.raises(NotFittedError):
        model.predict(X)


@pytest.mark.parametrize(
    "change",
    [
        {"alpha": 0.1},
        {"average": False},
        {"batch_size": 3},
        {"bptt_steps": 1},
        {"dropout": 0.1},
        {"learn_initial_state": True},
        {"learning_rate": "linear"},
        {"max_grad_norm": 0.01},
        {"min_grad_norm": 4.0},
        {"random_state": 1},
        {"recurrent_dropout": 0.3},
        {"solver": "sgd"},
        {"word_dropout": 0.0},
    ],
)
def test_each_training_parameter_has_an_effect(change):
    assert small(**change).fit(X, y).loss_curve_ != small().fit(
        X, y
    ).loss_curve_ or not np.allclose(
        small(**change).fit(X, y).predict_proba(X), small().fit(X, y).predict_proba(X)
    )


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("cell", "LSTM"),
        ("hidden_size", 0),
        ("dropout", 1.0),
        ("scoring", "f2"),
        ("min_grad_norm", 9),
    ],
)
def test_an_illegal_parameter_is_named(name, value):
    with pytest.raises(ValueError, match=name):
        small(**{name: value}).fit(X, y)


def test_stopping_at_the_cap_while_still_gaining_warns():
    with pytest.warns(ConvergenceWarning, match="max_iter=1"):
        small(max_iter=1).fit(X, y)


def test_only_verbose_prints(capsys):
    small().fit(X, y)
    assert capsys.readouterr() == ("", "")
    small(verbose=True).fit(X, y)
    assert "epoch 3: 100%" in capsys.readouterr().err


def test_a_callback_sees_each_epochs_model_and_can_stop_training():
    pytest.importorskip("sklearn.callback")
    seen = []

    class StopAfterTwo:
        def setup(self, estimator, context): ...
        def teardown(self, estimator, context): ...
        def on_fit_task_begin(self, estimator, context): ...
        def on_fit_task_end(self, estimator, context, *, fitted_estimator=None):
            if context.task_name == "epoch":
                seen.append(fitted_estimator)
            return len(seen) == 2

    assert small(max_iter=9).set_callbacks(StopAfterTwo()).fit(X, y).n_iter_ == 2
    assert_same_model(seen[0], small(max_iter=1).fit(X, y))


def test_a_stream_of_new_words_stops_growing_at_the_caps(monkeypatch):
    monkeypatch.setattr("skrnn.sentiment._lexicon.MAX_NGRAMS", 500)
    monkeypatch.setattr("skrnn.sentiment._lexicon.MAX_ROWS_REMEMBERED", 200)
    model, rng, sizes = small(max_vocab=300), np.random.default_rng(0), []
    for _ in range(12):
        words = rng.choice(list("abcdefghij"), (50, 8, 7)).view("U7")[..., 0]
        model.partial_fit(words.tolist(), rng.integers(2, size=50), classes=[0, 1])
        sizes.append(len(pickle.dumps(model)))
    assert sizes[0] < 0.9 * sizes[4]
    assert max(sizes[4:]) < 1.02 * sizes[4]
