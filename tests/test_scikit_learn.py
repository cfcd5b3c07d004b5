"""Callbacks and metadata routing, which differ from one scikit-learn to the next."""

import numpy as np
import pytest
import sklearn
from sklearn.base import clone
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.fixes import parse_version

from skrnn._core.callbacks import CallbackSupportMixin
from tests.support import estimators
from tests.support.conformance import with_few_updates
from tests.support.estimators import assert_same_output
from tests.support.trained import TASKS

CASES = {name: with_few_updates(case) for name, case in estimators.CASES.items()}
VERSION = parse_version(sklearn.__version__).release[:2]
REPORTING = [
    name for name, case in CASES.items() if isinstance(case.estimator, CallbackSupportMixin)
]


def callback(on_end):
    """One that calls ``on_end(context, X, fitted_estimator)``. 1.10 has a base class for it."""

    class Callback(sklearn.callback.FitCallback if VERSION >= (1, 10) else object):
        def setup(self, estimator, context): ...
        def teardown(self, estimator, context): ...
        def on_fit_task_begin(self, estimator, context, *, X=None):
            list(X)  # which would use an iterator up

        def on_fit_task_end(self, estimator, context, *, X=None, fitted_estimator=None):
            return on_end(context, X, fitted_estimator)

    return Callback()


@pytest.mark.parametrize(
    "name", [name for name in CASES if hasattr(CASES[name].estimator, "score")]
)
def test_a_pipeline_is_scored_the_same_with_metadata_routing(name):
    case = CASES[name]
    seed = {"random_state": 0} if hasattr(case.estimator, "random_state") else {}
    model = clone(case.estimator).set_params(**seed)
    pipeline, scores = make_pipeline(FunctionTransformer(), model), []
    cv = [(np.arange(len(case.X if case.y is None else case.y)),) * 2]
    for routing in (False, True):
        with sklearn.config_context(enable_metadata_routing=routing):
            scores += list(cross_val_score(pipeline, case.X, case.y, cv=cv, error_score="raise"))
    assert scores[0] == scores[1]


@pytest.mark.needs_sklearn("1.9")
@pytest.mark.parametrize("task", TASKS.values(), ids=TASKS)
def test_a_callback_sees_each_epochs_model_and_can_stop_training(task):
    seen = []

    def stop_after_two(context, X, fitted_estimator):
        seen.extend([fitted_estimator] if context.task_name == "epoch" else [])
        return len(seen) == 2

    model, once = (task.small(max_iter=n, learning_rate="constant") for n in (9, 1))
    assert model.set_callbacks(callback(stop_after_two)).fit(*task.data()).n_iter_ == 2
    np.testing.assert_equal(seen[0].weights_, once.fit(*task.data()).weights_)
    np.testing.assert_array_equal(task.output(seen[-1]), task.output(model))


@pytest.mark.needs_sklearn("1.9")
@pytest.mark.parametrize("name", [name for name in REPORTING if isinstance(CASES[name].X, list)])
def test_a_callback_can_read_an_iterator_and_use_the_model(name):
    case, outputs = CASES[name], []
    record = callback(lambda context, X, model: outputs.append(case.output(model, X)))
    clone(case.estimator).set_callbacks(record).fit(iter(case.X), case.y)
    assert_same_output(outputs[-1], case.output(case.fitted()))


@pytest.mark.needs_sklearn("1.9")
def test_a_callback_that_does_not_ask_for_x_leaves_a_stream_unread():
    rows, first_rows = iter(["a", "b"]), []

    class Blind(type(callback(None))):
        def on_fit_task_begin(self, estimator, context):
            first_rows.append(next(rows, None))

        def on_fit_task_end(self, estimator, context): ...

    clone(CASES["ngram"].estimator).set_callbacks(Blind()).fit(rows)
    assert first_rows == ["a"]


@pytest.mark.needs_sklearn("1.10")
@pytest.mark.parametrize(
    "name", ["classifier", "regressor", "tagger", "rnn_language_model", "mixture"]
)
def test_the_scoring_monitor_scores_the_validation_set(name):
    case = CASES[name]
    X_val, y_val = case.X[:8], None if case.y is None else case.y[:8]
    with sklearn.config_context(enable_metadata_routing=True):
        monitor = sklearn.callback.ScoringMonitor(scoring_val=lambda m, X, y: m.score(X, y))
        model = clone(case.estimator).set_callbacks(monitor)
        model.fit(case.X, case.y, X_val=iter(X_val), y_val=y_val)
    (whole_fit,) = [row for row in monitor.get_logs().val_scores if row["task_name"] == "fit"]
    assert whole_fit["score"] == model.score(X_val, y_val)


@pytest.mark.needs_sklearn("1.10")
@pytest.mark.parametrize("routing", [False, True])
def test_the_scoring_monitor_is_given_the_sample_weights(routing):
    case, weights = CASES["regressor"], np.arange(12.0)
    with sklearn.config_context(enable_metadata_routing=routing):
        scorer = sklearn.metrics.get_scorer("r2")
        scorer = scorer.set_score_request(sample_weight=True) if routing else scorer
        monitor = sklearn.callback.ScoringMonitor(scoring_train=scorer)
        model = clone(case.estimator).set_callbacks(monitor).fit(case.X, case.y, weights)
    assert monitor.get_logs().train_scores[0]["score"] == model.score(case.X, case.y, weights)
