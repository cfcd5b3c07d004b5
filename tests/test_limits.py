"""A job past a stated limit is refused by name, in a process with little memory and time."""

import os
import subprocess
import sys

import pytest

SCRIPT = """
import resource, sys
import numpy as np
from skrnn import *
from skrnn.language._ngram.counts import Counts

resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30))
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
words = list(map(str, range(30_000)))
for job in sys.argv[1:]:
    try:
        print("finished", eval(job))
    except ValueError as error:
        print(error)
"""
REFUSALS = {
    "RNNSentimentClassifier().fit(['a', 'b ' * 1_100_000], [0, 1])": "1,100,000 steps in X[1]",
    "RNNSentimentClassifier().fit(words * 3, words * 3)": "30,000 classes",
    "RNNRegressor(hidden_size=50_000).fit(['a'], [1])": "hidden_size",
    "RNNLanguageModel(embedding_size=10**6).fit(words)": "embedding_size",
    "BiRNNSequenceTagger().fit([words] * 3, [words] * 3)": "30,000 tags",
    "NGramLanguageModel(order=10**6).fit(words)": "1,000,000 for order",
    "Counts.of(np.broadcast_to(0, 2**31), 2, 3)": "2,147,483,648 tokens",
    "Transliterator().fit(['a' * 50_000], ['b' * 50_000])": "50,000 characters",
    "HopfieldMemory(rule='hebb').fit(np.broadcast_to(1, (2, 10**5)))": "100,000",
    "HopfieldTSPSolver().fit(np.zeros((10**5, 2)))": "100,000 cities",
    "HopfieldJobShopScheduler().fit(np.ones((10**5, 3)))": "100,000 operations",
}


@pytest.mark.skipif(sys.platform != "linux", reason="the caps are Linux's")
def test_each_limit_is_refused_before_the_memory_is_taken():
    run = subprocess.run(
        [sys.executable, "-c", SCRIPT, *REFUSALS],
        env={**os.environ, "OPENBLAS_NUM_THREADS": "1"},  # each thread reserves address space
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stdout + run.stderr
    for message, expected in zip(run.stdout.splitlines(), REFUSALS.values(), strict=True):
        assert expected in message
        assert "the limit is" in message
