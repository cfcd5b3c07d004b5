"""Data-parallel training with two workers, on IMDB and Penn Treebank.

python benchmarks/scaling.py            # wall-clock seconds
python benchmarks/scaling.py --scores   # the test scores of default fits, in one shard and two

The times are of the default fit on IMDB, and of one epoch on Penn Treebank. The ideal time is
half of what two independent fits take side by side. Every worker has been started, and has
imported skrnn, before the clock starts.
"""

import sys
from collections.abc import Iterator
from timeit import timeit

from distributed import Client, LocalCluster
from joblib import Parallel, delayed, parallel_config
from local_data import imdb
from reporting import print_machine, print_table, verdict

from skrnn import RNNLanguageModel, RNNSentimentClassifier
from skrnn.datasets import fetch_ptb

TWO, TARGET = {"n_shards": 2, "n_jobs": 2}, 0.85
ONE_EPOCH = {"max_iter": 1, "early_stopping": True}
# The estimator, its data, the parameters of a timed fit, and the most that two shards may lose.
TASKS = {
    "IMDB": (RNNSentimentClassifier, imdb, {}, 0.2),
    "Penn Treebank": (RNNLanguageModel, lambda subset: [fetch_ptb(subset)], ONE_EPOCH, 2),
}


def seconds(name: str, **parameters) -> float:
    kind, load, timed, _ = TASKS[name]
    model, data = kind(random_state=0, **timed, **parameters), load("train")
    return timeit(lambda: model.fit(*data), number=1)


def times() -> Iterator[list[str]]:
    for name in TASKS:
        ideal = sum(Parallel(2)(delayed(seconds)(name) for _ in range(2))) / 4
        local = seconds(name, **TWO)
        cluster = LocalCluster(2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)
        with cluster, Client(cluster) as client, parallel_config(backend="dask"):
            client.run(exec, "import skrnn")
            on_dask = seconds(name, **TWO)
        shares = (
            f"{s:.1f}: {ideal / s:.0%}; {TARGET:.0%} {verdict(ideal >= TARGET * s)}"
            for s in (local, on_dask)
        )
        yield [name, f"{ideal:.1f}", *shares]


def score(name: str, n_shards: int) -> float:
    """`n_jobs` changes no result, so the two fits can have a core each."""
    kind, load, *_ = TASKS[name]
    model, test = kind(random_state=0, n_shards=n_shards).fit(*load("train")), load("test")
    return 100 * model.score(*test) if name == "IMDB" else model.perplexity(*test)


def scores() -> Iterator[list[str]]:
    for name, (*_, limit) in TASKS.items():
        one, two = Parallel(2)(delayed(score)(name, n_shards) for n_shards in (1, 2))
        loss = one - two if name == "IMDB" else two - one
        yield [name, f"{one:.2f}", f"{two:.2f}", f"{loss:.2f}; {limit} {verdict(loss <= limit)}"]


if __name__ == "__main__":
    print_machine()
    if "--scores" in sys.argv:
        print_table(["accuracy or perplexity", "one shard", "two", "lost"], scores())
    else:
        print_table(["data", "ideal, s", "two processes", "two Dask workers"], times())
