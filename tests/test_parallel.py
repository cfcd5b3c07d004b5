"""No result depends on `n_jobs` or on joblib's backend."""

import os
import signal
from contextlib import contextmanager

import numpy as np
import pytest
from distributed import Client, LocalCluster, WorkerPlugin
from joblib import parallel_config
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV

from skrnn import HopfieldTSPSolver, RNNSentimentClassifier
from skrnn._nn.types import RowGradient
from skrnn._training.shards import _subtract_mean
from tests.language.texts import sentences, small_rnn
from tests.support.corpora import reviews
from tests.support.estimators import CASES, Case, assert_same_output


def changed(name, **parameters):
    case = CASES[name]
    return case._replace(estimator=clone(case.estimator).set_params(**parameters))


SHARDED = ["classifier", "classifier_sparse", "regressor", "tagger", "rnn_language_model"]
WORK = {name: changed(name, n_shards=3, max_iter=2, batch_size=2) for name in SHARDED} | {
    "ngram": CASES["ngram"],
    "jobshop": changed("jobshop", n_init=40),
    "tsp": Case(
        HopfieldTSPSolver(n_init=30, polish=False, random_state=0),
        np.random.default_rng(0).random((12, 2)),
        None,
        "predict",
    ),
}


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch):
    monkeypatch.setattr("skrnn._training.shards.UPDATES_PER_ROUND", 3)
    monkeypatch.setattr("skrnn._training.model._CHUNK", 40)
    monkeypatch.setattr("skrnn.language._base._CHUNK", 60)
    monkeypatch.setattr("skrnn.language._ngram.counts._SHARD_SIZE", 50)


def output_of(case, n_jobs):
    return case.output(clone(case.estimator).set_params(n_jobs=n_jobs).fit(case.X, case.y))


@contextmanager
def on_dask():
    """Two worker processes on the loopback interface."""
    with (
        LocalCluster(2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster,
        Client(cluster) as client,
    ):
        client.run(exec, "import skrnn")
        with parallel_config(backend="dask"):
            yield client


def n_tasks_run(client):
    return sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())


@pytest.mark.parametrize("backend", ["loky", "threading", "multiprocessing"])
@pytest.mark.parametrize("name", WORK)
def test_two_workers_give_what_one_does(name, backend):
    with parallel_config(backend=backend):
        output = output_of(WORK[name], n_jobs=2)
    assert_same_output(output, output_of(WORK[name], n_jobs=1))


def test_every_method_works_on_the_backend_that_cannot_pickle_a_closure():
    classifier, tagger = (WORK[name].fitted().set_params(n_jobs=2) for name in SHARDED[::3])
    calls = [(classifier.embed, "classifier"), (classifier.hidden_states, "classifier")]
    calls += [(tagger.predict, "tagger"), (lambda X: repr(tagger.predict_spans(X)), "tagger")]
    for method, name in calls:
        with parallel_config(backend="multiprocessing"):
            output = method(CASES[name].X)
        with parallel_config(backend="sequential"):
            assert_same_output(output, method(CASES[name].X))


def test_a_dask_cluster_gives_what_one_process_does():
    expected = {name: output_of(case, n_jobs=1) for name, case in WORK.items()}
    case = CASES["classifier"]
    search = GridSearchCV(case.estimator, {"n_shards": [1, 2]}, cv=2, scoring="neg_log_loss")
    scores = search.fit(case.X, case.y).cv_results_["mean_test_score"]
    with on_dask() as client:
        for name, work in WORK.items():
            before = n_tasks_run(client)
            assert_same_output(output_of(work, n_jobs=2), expected[name])
            assert n_tasks_run(client) > before, name
        search.set_params(n_jobs=2).fit(case.X, case.y)
    # The workers lack `small_pieces`, so their sums round differently.
    np.testing.assert_allclose(search.cv_results_["mean_test_score"], scores, atol=1e-6)
    assert abs(scores[0] - scores[1]) > 1e-5


@pytest.mark.parametrize("name", ["classifier", "ngram"])
def test_the_work_of_a_worker_that_dies_is_done_again(name, tmp_path):
    class DiesOnce(WorkerPlugin):
        """Kills the first of this test's workers to start a second task."""

        n_started = 0

        def transition(self, key, start, finish, **_):
            self.n_started += finish == "executing"
            if self.n_started == 2 and not (tmp_path / "died").exists():
                (tmp_path / "died").touch()
                os.kill(os.getpid(), signal.SIGKILL)

    with on_dask() as client:
        client.register_plugin(DiesOnce())
        output = output_of(WORK[name], n_jobs=2)
    assert (tmp_path / "died").exists()
    assert_same_output(output, output_of(WORK[name], n_jobs=1))


def test_a_row_moves_by_the_mean_step_of_the_shards_that_moved_it():
    table = np.zeros((3, 1))
    steps = [RowGradient(np.array([0, 1]), np.array([[2.0], [8.0]])), (np.array([0]), [[4.0]])]
    _subtract_mean([{"table": step} for step in steps], {"table": table})
    assert table.ravel().tolist() == [-3, -8, 0]


@pytest.mark.parametrize("name", SHARDED)
def test_the_shards_between_them_read_what_one_process_does(name):
    still = {"learning_rate_init": 1e-12, "dropout": 0.0, "word_dropout": 0.0, "batch_size": 2}
    one, three = (changed(name, **still, n_shards=n).fitted() for n in (1, 3))
    noise = 0.02 if name == "rnn_language_model" else 1e-5  # rare words become <unk> at random
    np.testing.assert_allclose(three.loss_curve_, one.loss_curve_, rtol=noise)


def test_shards_learn():
    model = RNNSentimentClassifier(hidden_size=8, learned_lexicon=False, n_shards=4, random_state=0)
    assert model.set_params(max_iter=30).fit(*reviews(150)).score(*reviews(50, seed=1)) == 1
    book, new = [" ".join(sentences(600))], [" ".join(sentences(50, seed=1))]
    one, two = (small_rnn(max_iter=12, bptt_steps=8, n_shards=n).fit(book) for n in (1, 2))
    assert two.perplexity(new) < 1.1 * one.perplexity(new)


def test_a_shard_that_diverges_is_named():
    with pytest.raises(ValueError, match="diverged"):
        changed("classifier", n_shards=2, n_jobs=2, solver="sgd", learning_rate_init=1e30).fitted()
