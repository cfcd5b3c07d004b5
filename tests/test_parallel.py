"""No result depends on `n_jobs` or on joblib's backend."""

import os
import signal
from contextlib import contextmanager
from functools import cache
from itertools import product

import dask.bag
import numpy as np
import pytest
from distributed import Client, LocalCluster, WorkerPlugin
from joblib import parallel_config
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV

from skrnn import HopfieldTSPSolver, NGramLanguageModel, RNNSentimentClassifier
from skrnn._core.resident import in_rounds
from skrnn._nn.types import RowGradient
from skrnn._training.shards import _merged
from tests.language.texts import assert_same_ngrams, sentences, small_rnn, zipf_lines
from tests.support.corpora import reviews
from tests.support.estimators import CASES, Case, assert_same_output
from tests.support.processes import start_method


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
ONE_OF_EACH_KIND = ["tagger", "rnn_language_model", "ngram", "jobshop", "tsp"]
"""Other processes only carry the work, so the slower backends get one estimator of each kind."""


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch):
    monkeypatch.setattr("skrnn._training.shards.UPDATES_PER_ROUND", 3)
    monkeypatch.setattr("skrnn._training.shards.ROUNDS_PER_STAGE", 3)
    monkeypatch.setattr("skrnn._preprocessing.text._TOKENS_PER_TASK", 70)
    monkeypatch.setattr("skrnn._features.text.learned_lexicon._TOKENS_PER_TASK", 70)
    monkeypatch.setattr("skrnn._training.model._CHUNK", 40)
    monkeypatch.setattr("skrnn.language._scoring._CHUNK", 60)
    monkeypatch.setattr("skrnn.language._ngram.counts._SHARD_SIZE", 50)


def output_of(case, n_jobs):
    return case.output(clone(case.estimator).set_params(n_jobs=n_jobs).fit(case.X, case.y))


@cache
def serial_output(name):
    return output_of(WORK[name], n_jobs=1)


@pytest.fixture(scope="module", autouse=True)
def quick_dask_workers():
    worker = {"multiprocessing-method": start_method(), "profile.enabled": False}
    with dask.config.set({f"distributed.worker.{key}": value for key, value in worker.items()}):
        yield


def new_cluster():
    """Two worker processes on the loopback interface."""
    any_port = {"scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}, "dashboard_address": None}
    return LocalCluster(2, threads_per_worker=1, host="127.0.0.1", **any_port)


@pytest.fixture(scope="module")
def cluster():
    """For the tests that leave its workers alive."""
    with new_cluster() as shared:
        yield shared


@contextmanager
def on_dask(cluster):
    with Client(cluster) as client:
        client.run(exec, "import skrnn")
        with parallel_config(backend="dask"):
            yield client


def n_tasks_run(client):
    return sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())


@pytest.mark.parametrize(
    ("name", "backend"),
    [*product(WORK, ["loky", "threading"]), *product(ONE_OF_EACH_KIND, ["multiprocessing"])],
)
def test_two_workers_give_what_one_does(name, backend):
    with parallel_config(backend=backend):
        output = output_of(WORK[name], n_jobs=2)
    assert_same_output(output, serial_output(name))


def test_every_method_works_on_the_backend_that_cannot_pickle_a_closure():
    classifier, tagger = (WORK[name].fitted().set_params(n_jobs=2) for name in SHARDED[::3])
    calls = [(classifier.embed, "classifier"), (classifier.hidden_states, "classifier")]
    calls += [(tagger.predict, "tagger"), (lambda X: repr(tagger.predict_spans(X)), "tagger")]
    for method, name in calls:
        with parallel_config(backend="multiprocessing"):
            output = method(CASES[name].X)
        with parallel_config(backend="sequential"):
            assert_same_output(output, method(CASES[name].X))


def test_a_dask_cluster_gives_what_one_process_does(cluster):
    expected = {name: serial_output(name) for name in ONE_OF_EACH_KIND}
    case = changed("classifier", max_iter=1, batch_size=6)
    search = GridSearchCV(case.estimator, {"n_shards": [1, 2]}, cv=2, scoring="neg_log_loss")
    scores = search.fit(case.X, case.y).cv_results_["mean_test_score"]
    with on_dask(cluster) as client:
        for name in ONE_OF_EACH_KIND:
            before = n_tasks_run(client)
            assert_same_output(output_of(WORK[name], n_jobs=2), expected[name])
            assert n_tasks_run(client) > before, name
        search.set_params(n_jobs=2).fit(case.X, case.y)
    # The workers lack `small_pieces`, so their sums round differently.
    np.testing.assert_allclose(search.cv_results_["mean_test_score"], scores, atol=1e-6)
    assert abs(scores[0] - scores[1]) > 1e-5


@pytest.mark.parametrize(
    ("name", "n_tasks"), [("classifier", 2), ("rnn_language_model", 6), ("ngram", 2)]
)
def test_the_work_of_a_worker_that_dies_is_done_again(name, n_tasks, tmp_path):
    class DiesOnce(WorkerPlugin):
        """Kills the first of this test's workers to start so many tasks: 6 is in a third round."""

        n_started = 0

        def transition(self, key, start, finish, **_):
            self.n_started += finish == "executing"
            if self.n_started == n_tasks and not (tmp_path / "died").exists():
                (tmp_path / "died").touch()
                os.kill(os.getpid(), signal.SIGKILL)

    with new_cluster() as cluster, on_dask(cluster) as client:
        client.register_plugin(DiesOnce())
        output = output_of(WORK[name], n_jobs=2)
    assert (tmp_path / "died").exists()
    assert_same_output(output, serial_output(name))


class Tally(np.ndarray):
    """An array that counts how often this process has sent it."""

    n_sent = 0

    def __reduce_ex__(self, protocol):
        Tally.n_sent += 1
        return np.asarray(self).__reduce_ex__(protocol)


def test_on_dask_a_piece_is_sent_once_and_stays_on_its_worker(cluster):
    def step(data, n_rounds, message):
        return n_rounds + 1, (data.sum() + message, n_rounds, os.getpid())

    with on_dask(cluster), in_rounds(step, [np.ones(n).view(Tally) for n in (5, 7)], 0, 2) as run:
        first, n_sent = run(0), Tally.n_sent
        later = [run(message) for message in (10, 20)]
    assert later[1] == [(25, 2, first[0][2]), (27, 2, first[1][2])]
    assert Tally.n_sent == n_sent > 0


def test_a_bag_is_counted_and_merged_on_the_workers_and_its_text_never_moves(cluster, monkeypatch):
    sizes, caller = [0, 30, 0, *range(20, 29), 0], os.getpid()  # enough for two levels of merging

    def rows(number):
        class Immobile(str):
            def __reduce_ex__(self, protocol):
                raise AssertionError("a row was pickled")

        assert os.getpid() != caller
        return map(Immobile, zipf_lines(sizes[number], seed=number))

    lines = [line for number, n in enumerate(sizes) for line in zipf_lines(n, seed=number)]
    model = NGramLanguageModel(order=4, min_count=3)
    expected = clone(model).fit(lines)
    monkeypatch.delattr("skrnn.language._ngram.tally.Counter.finished")  # in this process only
    with on_dask(cluster):
        bag = dask.bag.range(len(sizes), npartitions=len(sizes)).map(rows).flatten()
        assert_same_ngrams(clone(model).fit(bag), expected)
        assert_same_ngrams(clone(model).fit(bag.map(str).persist()), expected)
        with pytest.raises(ValueError, match=r"partition 1 of the bag: X\[2\] is None"):
            model.fit(dask.bag.from_sequence([*"abcde", None], partition_size=3))


def test_local_processes_map_a_pieces_data_from_one_file_and_leave_none(tmp_path, monkeypatch):
    def step(data, n_rounds, message):
        return n_rounds + message, (n_rounds, str(data.filename))

    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    with in_rounds(step, [np.ones(200_000), np.zeros(200_000)], 0, 2) as run:
        first, second = run(3), run(1)
    assert second == [(3, file) for _, file in first]
    assert not list(tmp_path.iterdir())


def test_a_row_moves_by_its_changes_sum_over_the_root_of_their_number():
    changes = [
        RowGradient(np.array([0, 2]), np.array([[2.0], [8.0]])),
        RowGradient(np.array([0]), [[4.0]]),
    ]
    rows, values = _merged([{"table": change} for change in changes], power=0.5)["table"]
    assert rows.tolist() == [0, 2]
    np.testing.assert_allclose(values, [[6 / 2**0.5], [8]])


@pytest.mark.parametrize("name", SHARDED)
def test_the_shards_between_them_read_what_one_process_does(name):
    still = {"learning_rate_init": 1e-12, "dropout": 0.0, "word_dropout": 0.0, "batch_size": 2}
    one, three = (changed(name, **still, n_shards=n).fitted() for n in (1, 3))
    noise = 0.02 if name == "rnn_language_model" else 1e-5  # rare words become <unk> at random
    np.testing.assert_allclose(three.loss_curve_, one.loss_curve_, rtol=noise)


def test_shards_learn():
    model = RNNSentimentClassifier(hidden_size=8, learned_lexicon=False, n_shards=4, random_state=0)
    assert model.set_params(max_iter=20).fit(*reviews(150)).score(*reviews(50, seed=1)) == 1
    book, new = [" ".join(sentences(600))], [" ".join(sentences(50, seed=1))]
    one, two = (small_rnn(max_iter=12, bptt_steps=8, n_shards=n).fit(book) for n in (1, 2))
    assert two.perplexity(new) < 1.1 * one.perplexity(new)


def test_a_shard_that_diverges_is_named():
    with pytest.raises(ValueError, match="diverged"):
        changed("classifier", n_shards=2, n_jobs=2, solver="sgd", learning_rate_init=1e30).fitted()
