"""What every trained estimator does alike: stopping, continuing, failing and reporting."""

import copy
import pickle
from functools import cache

import numpy as np
import pytest
import sklearn
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.metrics import log_loss, make_scorer
from sklearn.pipeline import make_pipeline

from skrnn import RNNSentimentClassifier, SequenceVectorizer
from skrnn.datasets import fetch_sst2
from tests.support.trained import TASKS


@cache
def shared(task):
    """A fitted model that no test may change."""
    return task.small().fit(*task.data())


def assert_same_model(task, first, second):
    np.testing.assert_array_equal(task.output(first), task.output(second))


def mean_loss(task, model, X, y):
    """The held-out loss, from the estimator's public outputs."""
    if task is TASKS["classifier"]:
        return log_loss(y, model.predict_proba(X))
    if task is TASKS["regressor"]:
        return np.mean(np.square(model.predict(X) - y)) / np.var(task.data()[1]) / 2
    if task is TASKS["tagger"]:  # of plain tags, with no CRF
        return log_loss(np.hstack(y), np.vstack(model.predict_proba(X)), labels=model.classes_)
    return -model.score(X)


def with_a_public_loss(task, **parameters):
    plain = {"crf": False, "scheme": "plain"} if task is TASKS["tagger"] else {}
    return task.small(**plain, **parameters)


def test_early_stopping_restores_the_best_epoch(task):
    X_val, y_val = task.data(40, seed=1)
    # Half of these are read backward, or labelled wrongly, so that training comes to do harm.
    X_val = [row[::-1] if i % 2 else row for i, row in enumerate(X_val)]
    if y_val and not isinstance(y_val[0], list):
        y_val[::2] = y_val[::-2]
    settings = {"learning_rate": "constant", "learning_rate_init": 0.03, "tol": 0}
    model = with_a_public_loss(task, max_iter=80, n_iter_no_change=3, **settings)
    scores = model.fit(*task.data(), X_val=X_val, y_val=y_val).validation_scores_
    assert model.n_iter_ == len(scores) == len(model.grad_norm_curve_) == np.argmax(scores) + 4
    assert -mean_loss(task, model, X_val, y_val) == pytest.approx(max(scores), rel=1e-5)


def test_a_gain_below_tol_does_not_count(task):
    model = task.small(max_iter=9, tol=1e3, n_iter_no_change=4)
    assert model.fit(*task.data()).n_iter_ == 5


def test_a_scorer_is_given_the_held_out_share(task):
    sizes = []

    def scorer(model, X, y):
        sizes.append(len(X))
        return -len(model.loss_curve_)

    model = task.small(early_stopping=True, validation_fraction=0.3, scoring=scorer)
    assert model.fit(*task.data()).validation_scores_ == [-1, -2, -3]
    assert sizes == pytest.approx([18] * 3, abs=0 if task.label else 3)  # a share of the tokens


@pytest.mark.parametrize("scoring", [lambda e, X, y: 1.0, make_scorer(lambda y, guess: 1.0)])
def test_a_scorer_that_takes_no_weights_is_called_without_them(scoring):
    task = TASKS["classifier"]
    model = task.small(early_stopping=True, scoring=scoring)
    with pytest.warns(UserWarning, match="takes no sample_weight"):
        model.fit(*task.data(), sample_weight=np.arange(60))
    assert model.validation_scores_ == [1, 1, 1]


def test_a_scorer_sees_held_out_rows_as_the_loss_does(task):
    def scorer(model, X, y):
        return -mean_loss(task, model, X, y)

    by_loss, by_scorer = (
        with_a_public_loss(task, early_stopping=True, scoring=scoring).fit(*task.data())
        for scoring in ("loss", scorer)
    )
    scores = by_scorer.validation_scores_, by_loss.validation_scores_
    np.testing.assert_allclose(*scores, rtol=1e-5, atol=1e-7)


def test_few_rows_are_all_trained_on_and_many_are_split_except_by_the_tagger(task):
    # The learned lexicon would make it a short run, which holds nothing out.
    plain = {"learned_lexicon": False} if hasattr(task.estimator, "learned_lexicon") else {}
    assert task.small(**plain).fit(*task.data()).validation_scores_ == []
    X, y = task.data(250)
    many = task.small(**plain, max_iter=1, batch_size=250).fit(X * 4, y and y * 4)
    assert len(many.validation_scores_) == (task is not TASKS["tagger"])


def test_validation_data_passes_through_a_pipeline(task):
    X_val, y_val = task.data(40, seed=1)
    with sklearn.config_context(enable_metadata_routing=True):
        model = with_a_public_loss(task).set_fit_request(X_val=True, y_val=True)
        pipeline = make_pipeline(SequenceVectorizer(), model, transform_input=["X_val"])
        pipeline.fit(*task.data(), X_val=X_val, y_val=y_val)
    expected = -mean_loss(task, model, pipeline[0].transform(X_val), y_val)
    assert max(model.validation_scores_) == pytest.approx(expected, rel=1e-5)


def test_passes_of_partial_fit_equal_epochs_of_fit(task):
    model, whole = (task.small(average=False, learning_rate="constant") for _ in "ab")
    if hasattr(whole, "learned_lexicon"):  # whose short run is bolder than partial_fit
        whole.set_params(learning_rate_init=0.006, dropout=0.5, word_dropout=0.3)
    for _ in range(3):
        task.partial_fit(model, *task.data())
    # Only `fit` measures a blend, so the outputs may differ.
    np.testing.assert_equal(model.weights_, whole.fit(*task.data()).weights_)


def test_partial_fit_continues_after_a_save_as_it_would_have(task):
    model = task.partial_fit(task.small(), *task.data())
    loaded, (X, y) = pickle.loads(pickle.dumps(model)), task.data(seed=2)
    X[0] = ["new", *X[0][1:]]
    assert_same_model(task, model.partial_fit(X, y), loaded.partial_fit(X, y))


def test_partial_fit_learns_words_that_come_late(task):
    model = task.partial_fit(task.small(), *task.data())
    X, y = task.data(seed=2)
    for _ in range(2):
        model.partial_fit([["late", *row[1:]] for row in X], y)
    assert model.word_vectors_["late"].all()


def test_only_partial_fit_keeps_the_optimiser(task):
    by_fit = task.small(hidden_size=32, max_iter=1).fit(*task.data())
    by_pass = task.partial_fit(task.small(hidden_size=32), *task.data())
    assert len(pickle.dumps(by_pass)) > 2 * len(pickle.dumps(by_fit))


def test_a_warm_start_continues_from_the_weights(task):
    still = {"dropout": 0.0, "word_dropout": 0.0, "average": False}
    model = with_a_public_loss(task, warm_start=True, learning_rate_init=0.03, **still)
    model.fit(*task.data()).fit(*task.data())
    assert model.n_iter_ == 6
    assert model.loss_curve_[3] < model.loss_curve_[1] < model.loss_curve_[0]


def test_a_warm_start_on_a_few_more_rows_is_a_call_of_partial_fit(task):
    X, y = task.data(110)
    model = task.small(max_iter=5, early_stopping=False).fit(X[:100], y and y[:100])
    more = X[100:], y and y[100:]
    warm = copy.deepcopy(model).set_params(warm_start=True, max_iter="auto").fit(*more)
    told = copy.deepcopy(model).set_params(warm_start=True, max_iter=3).fit(*more)
    assert (warm.n_iter_, told.n_iter_) == (6, 8)
    assert told.training_params_ == warm.training_params_ | {"max_iter": 3}
    assert_same_model(task, warm, model.partial_fit(*more))


def test_after_fit_the_rate_of_partial_fit_warms_up_with_the_rows_that_follow():
    task, rates = TASKS["regressor"], []
    X, y = task.data(16)
    model = task.small(batch_size=16, average=False).fit(X, y)
    # A step of SGD is the rate times the gradient, whose norm is held at 1.
    model.set_params(solver="sgd", min_grad_norm=1.0, max_grad_norm=1.0, learning_rate_init=0.01)
    for n_rows in (1, 3, 12, 16):
        model = pickle.loads(pickle.dumps(model))
        earlier = model.weights_
        later = model.partial_fit(X[:n_rows], y[:n_rows]).weights_
        steps = [later[name][: len(weight)] - weight for name, weight in earlier.items()]
        rates.append(np.linalg.norm(np.hstack(list(map(np.ravel, steps)))))
    np.testing.assert_allclose(rates, [0.0025, 0.005, 0.01, 0.01], rtol=1e-3)


def test_a_few_more_rows_cost_a_fitted_classifier_little(data_dir):
    (X, y), dev = fetch_sst2("train"), fetch_sst2("dev")
    model = RNNSentimentClassifier(max_iter=3, random_state=0).fit(X[:2000], y[:2000])
    before = model.score(*dev)
    assert model.partial_fit(X[2000:2040], y[2000:2040]).score(*dev) > before - 0.03


def test_warm_starts_on_the_same_rows_all_train_in_full(task):
    model = task.small(warm_start=True, max_iter=1, n_iter_no_change=2, tol=1e3)
    for _ in range(4):
        model.fit(*task.data())
    assert model.set_params(max_iter="auto").fit(*task.data()).n_iter_ == 4 + 3


FIXED = {
    "cell": "gru",
    "activation": "relu",
    "hidden_size": 5,
    "n_layers": 2,
    "embedding_size": 5,
    "scheme": "iob2",
    "pooling": "last",
}


def test_changing_a_parameter_does_not_change_a_fitted_model(task):
    changed = copy.deepcopy(shared(task)).set_params(cell="gru", hidden_size=9, analyzer="char")
    changed.set_params(**{name: FIXED[name] for name in FIXED.keys() & changed.get_params().keys()})
    assert_same_model(task, changed, shared(task))


def interrupt(*_):
    raise KeyboardInterrupt


@pytest.mark.parametrize(
    ("spoil", "error"),
    [
        (lambda m, X, y: m.partial_fit([*X[1:], None], y), ValueError),
        (lambda m, X, y: m.fit(np.ones((60, 2)) / 2, y), ValueError),
        (
            lambda m, X, y: m.set_params(scoring=interrupt).fit(X, y, X_val=X, y_val=y),
            KeyboardInterrupt,
        ),
    ],
)
def test_a_failed_fit_leaves_the_model_as_it_was(task, spoil, error):
    X, y = task.data()
    model, twin = (task.partial_fit(task.small(warm_start=True), X, y) for _ in "ab")
    with pytest.raises(error):
        spoil(model, X, y)
    assert model.loss_curve_ == twin.loss_curve_
    assert_same_model(task, model.partial_fit(X, y), twin.partial_fit(X, y))


@pytest.mark.parametrize(
    "parameters",
    [
        {"learning_rate_init": 1e6},
        {"learning_rate_init": 50, "cell": "elman", "activation": "relu"},
        {"learning_rate_init": 1e30, "solver": "sgd", "max_grad_norm": None},
    ],
)
def test_a_rate_that_diverges_is_named(task, parameters):
    model = task.small(**parameters, batch_size=7)
    with pytest.raises(ValueError, match=r"diverged.*Lower learning_rate_init"):
        model.fit(*task.data())
    with pytest.raises(NotFittedError):
        task.output(model)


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
def test_an_illegal_parameter_is_named(task, name, value):
    with pytest.raises(ValueError, match=name):
        task.small(**{name: value}).fit(*task.data())


def test_stopping_at_the_cap_while_still_gaining_warns(task):
    with pytest.warns(ConvergenceWarning, match="max_iter=1"):
        task.small(max_iter=1, learning_rate="constant").fit(*task.data())


def test_only_verbose_prints(task, capsys):
    task.small().fit(*task.data())
    assert capsys.readouterr() == ("", "")
    model = task.small(verbose=True).fit(*task.data())
    (line,) = capsys.readouterr().err.rstrip().split("\n")
    assert line.rpartition("\r")[2].startswith("training: 100%")
    assert f"epoch 3, loss {model.loss_curve_[2]:.4f}" in line
