"""Data-parallel training with two workers, on IMDB and Penn Treebank.

python benchmarks/scaling.py            # wall-clock seconds of a one-epoch fit
python benchmarks/scaling.py --scores   # the test scores of whole fits in two shards
"""

import sys
import warnings
from collections.abc import Iterator
from timeit import timeit

from distributed import Client, LocalCluster
from joblib import parallel_config
from local_data import imdb
from reporting import print_machine, print_table

from skrnn import RNNLanguageModel, RNNSentimentClassifier
from skrnn.datasets import fetch_ptb

TWO = {"n_shards": 2, "n_jobs": 2}
TASKS = {
    "IMDB": (RNNSentimentClassifier, imdb),
    "Penn Treebank": (RNNLanguageModel, lambda subset: [fetch_ptb(subset)]),
}


def seconds(kind: type, data: tuple, **parameters) -> float:
    model = kind(max_iter=1, learning_rate="linear", random_state=0, **parameters)
    return timeit(lambda: model.fit(*data), number=1)


def times() -> Iterator[list[str]]:
    for name, (kind, load) in TASKS.items():
        data = load("train")
        alone, local = seconds(kind, data), seconds(kind, data, **TWO)
        cluster = LocalCluster(2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)
        with cluster, Client(cluster), parallel_config(backend="dask"):
            on_dask = seconds(kind, data, **TWO)
        yield [name, f"{alone:.0f}", *(f"{s:.0f} ({alone / s:.2f}x)" for s in (local, on_dask))]


def scores() -> Iterator[list[str]]:
    for name, (kind, load) in TASKS.items():
        model, test = kind(random_state=0, **TWO), load("test")
        took = timeit(lambda model=model, load=load: model.fit(*load("train")), number=1)
        score = 100 * model.score(*test) if name == "IMDB" else model.perplexity(*test)
        yield [name, f"{score:.2f}", model.n_iter_, f"{took:.0f}"]


if __name__ == "__main__":
    print_machine()
    warnings.filterwarnings("ignore", "Sending large graph")
    if "--scores" in sys.argv:
        print_table(["data", "accuracy or perplexity", "epochs", "seconds"], scores())
    else:
        print_table(["data", "one process", "two processes", "two Dask workers"], times())
