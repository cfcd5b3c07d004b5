"""The tagger's test scores and speed under its defaults, from the words alone, beside CRFsuite.

Name data sets on the command line to run only those. Times are CPU time, and CRFsuite's include
its feature extraction. Tagging speed is the best of three passes. The defaults' figures are the
mean of three seeds, and the others have one.
"""

import sys
import time
from collections.abc import Iterator

import numpy as np
from crfsuite_peer import CRFsuiteTagger
from local_data import glove_path, mpqa_fold
from reporting import print_machine, print_table, verdict

from skrnn import BiRNNSequenceTagger
from skrnn.datasets import fetch_conll2000, fetch_conll2003, fetch_ud_ewt
from skrnn.metrics import span_f1_score, token_accuracy_score

# The loader; the score of skrnn 0.1.0, of which 0.2 may be lost; and the target with GloVe.
TASKS = {
    "CoNLL-2003": (fetch_conll2003, 85.0, 88.0),
    "CoNLL-2000": (fetch_conll2000, 93.9, None),
    "EWT": (fetch_ud_ewt, 95.5, None),
    "DSE": (lambda subset: mpqa_fold("dse")[subset], 63.3, 66),
    "ESE": (lambda subset: mpqa_fold("ese")[subset], 58.1, 55),
}
DEEP_ELMAN = {
    "cell": "elman",
    "activation": "relu",
    "n_layers": 3,
    "crf": False,
    "learning_rate_init": 0.004,
}


def measure_once(name: str, model, train: tuple, test: tuple) -> list[float]:
    start = time.process_time()
    model.fit(*train)
    seconds, passes = time.process_time() - start, []
    for _ in range(3):
        start = time.process_time()
        predicted = model.predict(test[0])
        passes.append(time.process_time() - start)
    if name == "EWT":
        scores = [token_accuracy_score(test[1], predicted)]
    else:
        overlaps = ["exact", "proportional", "binary"] if name in ("DSE", "ESE") else ["exact"]
        scores = [span_f1_score(test[1], predicted, overlap=overlap) for overlap in overlaps]
    return [*scores, seconds, sum(map(len, test[0])) / min(passes)]


def measure(name: str, models: list, data: tuple) -> tuple[float, str, float, float]:
    """The target's score, all the scores, the fit's seconds, and tokens per second."""
    *scores, seconds, speed = np.mean([measure_once(name, model, *data) for model in models], 0)
    shown = " / ".join(f"{100 * score:.2f}" for score in scores)
    return 100 * scores[len(scores) // 2], shown, seconds, speed


def rows(name: str) -> Iterator[list[str]]:
    load, earlier, glove_target = TASKS[name]
    data = load("train"), load("test")
    _, shown, peer_seconds, peer_speed = measure(name, [CRFsuiteTagger(spans=name != "EWT")], data)
    yield [name, "CRFsuite", shown, f"{peer_seconds:.0f}", f"{peer_speed:,.0f}", ""]

    runs = {"skrnn": ({}, round(earlier - 0.2, 1))}
    if glove_target:
        runs["skrnn, GloVe"] = {"embeddings": glove_path()}, glove_target
    if name in ("DSE", "ESE"):
        runs["deep Elman, GloVe"] = {**DEEP_ELMAN, "embeddings": glove_path()}, None
    for label, (options, goal) in runs.items():
        seeds = range(1 if options else 3)
        models = [BiRNNSequenceTagger(**options, random_state=seed) for seed in seeds]
        score, shown, seconds, speed = measure(name, models, data)
        notes = [f"{goal} {verdict(score >= goal)}"] if goal else []
        if label == "skrnn":
            notes.append(
                f"fit {seconds / peer_seconds:.2f}x {verdict(seconds <= 0.6 * peer_seconds)}"
            )
            notes.append(f"tagging {speed / peer_speed:.2f}x {verdict(speed >= 2 * peer_speed)}")
        yield [name, label, shown, f"{seconds:.0f}", f"{speed:,.0f}", "; ".join(notes)]


def main() -> None:
    if unknown := set(sys.argv[1:]) - set(TASKS):
        sys.exit(f"Unknown data sets {sorted(unknown)}; choose from {', '.join(TASKS)}.")
    print_machine()
    header = ["data", "model", "score", "fit seconds", "tokens per second", "targets"]
    print_table(header, (row for name in sys.argv[1:] or TASKS for row in rows(name)))


if __name__ == "__main__":
    main()
