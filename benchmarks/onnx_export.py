"""An exported model beside skrnn itself, and beside word TF-IDF exported by skl2onnx.

A start is a new process that loads the file and answers one text: the median of seven, with the
files in the system's cache. A request is the median over up to 1,500 test texts, each sent once,
on one thread and with the splitting. A difference is the largest over the test split, between an
export and its own model. skl2onnx is given a token pattern, as its own knows only ASCII letters.
"""

import json
import runpy
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from timeit import timeit
from unittest.mock import patch

import joblib
import numpy as np
import onnx
from reporting import print_machine, print_table, verdict
from skl2onnx import convert_sklearn
from skl2onnx.common.data_types import StringTensorType
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sweep_cells import tweets_de

from skrnn import BiRNNSequenceTagger, RNNSentimentClassifier, datasets
from skrnn.export import to_onnx

CLIENTS = Path(__file__).parents[1] / "examples" / "onnx"
CLASSIFIED = {
    "SST-2": datasets.fetch_sst2,
    "Banking77": datasets.fetch_banking77,
    "GoEmotions": datasets.fetch_goemotions,
    "German tweets": tweets_de,
}
TAGGED = {"Restaurants-8k": datasets.fetch_restaurants8k, "CoNLL-2003": datasets.fetch_conll2003}
TARGETS = {"MB": 1.5, "start": 1 / 6, "memory": 0.5, "request": 0.35}

SKRNN = """
import json, sys, joblib
predict = lambda text, model=joblib.load(sys.argv[1]): model.predict([text])
"""
TFIDF = """
import json, sys, onnxruntime
(options := onnxruntime.SessionOptions()).intra_op_num_threads = 1
session = onnxruntime.InferenceSession(sys.argv[1], options)
predict = lambda text: session.run(None, {"text": [text]})
"""
SERVE = """
if __name__ == "__main__":
    for line in sys.stdin:
        print(predict(json.loads(line))[0], flush=True)
"""


def start(script: Path, model: Path, text: str) -> tuple[float, float]:
    """The seconds to the first answer, and the peak memory by then, in MB. It needs Linux."""
    began, pipes = time.perf_counter(), dict.fromkeys(["stdin", "stdout"], subprocess.PIPE)
    with subprocess.Popen([sys.executable, script, model], text=True, **pipes) as process:
        print(json.dumps(text), file=process.stdin, flush=True)
        assert process.stdout.readline()
        seconds, status = (
            time.perf_counter() - began,
            Path(f"/proc/{process.pid}/status").read_text(),
        )
    return seconds, int(status.split("VmHWM:")[1].split()[0]) * 1024 / 1e6


def loaded(script: Path, model: Path) -> Callable:
    with patch.object(sys, "argv", [script, str(model)]):
        return runpy.run_path(script)["predict"]


def costs(servers: list[tuple[Path, Path]], texts: list[str]) -> np.ndarray:
    """(servers, TARGETS). They take turns, so that a change in the machine's speed touches all."""
    starts = np.median([[start(*each, texts[0]) for each in servers] for _ in range(7)], axis=0)
    functions = [loaded(*each) for each in servers]
    seconds = np.hstack(
        [
            [[timeit(partial(f, text), number=1) for text in texts[i : i + 50]] for f in functions]
            for i in range(0, min(len(texts), 1500), 50)
        ]
    )
    sizes = [model.stat().st_size / 1e6 for _, model in servers]
    return np.column_stack([sizes, starts, 1000 * np.median(seconds, axis=1)])


def difference(model, path: Path, texts: list[str]) -> str:
    """Over both clients."""
    lines, answers = "\n".join(map(json.dumps, texts)), []
    for command in [sys.executable, CLIENTS / "predict.py"], ["node", CLIENTS / "predict.mjs"]:
        output = subprocess.check_output([*command, path], input=lines.encode())
        answers += map(json.loads, output.splitlines())
    if isinstance(model, BiRNNSequenceTagger):
        spans = [
            [[s.start_char, s.end_char, s.label] for s in x] for x in model.predict_spans(texts)
        ]
        return f"{sum(a['spans'] != own for a, own in zip(answers, spans * 2, strict=True))} texts"
    given = np.reshape([answer["probabilities"] for answer in answers], (2, len(texts), -1))
    return f"{abs(given - model.predict_proba(texts)).max():.0e}"


def measure(name: str, fetch: Callable, folder: Path) -> Iterator[list[str]]:
    (X, y), texts = fetch("train")[:2], fetch("test")[0]
    texts = [x if isinstance(x, str) else " ".join(x) for x in texts]
    model = (BiRNNSequenceTagger if name in TAGGED else RNNSentimentClassifier)(random_state=0)
    joblib.dump(model.fit(X, y), saved := folder / "model.joblib")
    onnx.save(to_onnx(model), exported := folder / "model.onnx")
    servers = {
        "skrnn": (folder / "in_skrnn.py", saved),
        "exported": (CLIENTS / "predict.py", exported),
    }
    differences = ["", difference(model, exported, texts)]
    if name in CLASSIFIED and np.ndim(y) == 1:
        peer = make_pipeline(TfidfVectorizer(), LogisticRegression(C=10, max_iter=1000)).fit(X, y)
        types = [("text", StringTensorType([None]))]
        splitting = {"locale": "C.UTF-8", "tokenexp": r"[\pL\pN_][\pL\pN_]+"}
        options = {TfidfVectorizer: splitting, LogisticRegression: {"zipmap": False}}
        onnx.save(convert_sklearn(peer, "tfidf", types, options=options), folder / "tfidf.onnx")
        servers["TF-IDF, exported"] = folder / "tfidf.py", folder / "tfidf.onnx"
        given = [x[1][0] for x in map(loaded(*servers["TF-IDF, exported"]), texts)]
        differences.append(f"{abs(given - peer.predict_proba(texts)).max():.0e}")
    table = costs(list(servers.values()), texts)
    for server, own, differs in zip(servers, table, differences, strict=True):
        cells = [f"{value:.3g}" for value in own]
        for i, target in enumerate(TARGETS.values() if server == "exported" else []):
            cells[i] += f" ({own[i] / table[0, i]:.2f}x, {verdict(own[i] <= target * table[0, i])})"
        yield [name, server, *cells, differs]


def main() -> None:
    print_machine()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for file, script in {"in_skrnn.py": SKRNN, "tfidf.py": TFIDF}.items():
            (folder / file).write_text(script + SERVE)
        header = ["data", "served by", "file, MB", "start, s", "memory, MB", "request, ms"]
        rows = (row for each in (CLASSIFIED | TAGGED).items() for row in measure(*each, folder))
        print_table([*header, "difference"], rows)


if __name__ == "__main__":
    main()
