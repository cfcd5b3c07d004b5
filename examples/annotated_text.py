"""
Entities from an annotation export
==================================

Train a tagger on an annotation tool's export, and find the same kinds of span in a new document.
The export is written here from Restaurants-8k, in doccano's format. Use your own file in its place.
"""

import json
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import matplotlib.pyplot as plt
from sklearn.model_selection import train_test_split

from skrnn import BiRNNSequenceTagger
from skrnn.datasets import fetch_restaurants8k
from skrnn.io import read_annotations
from skrnn.metrics import span_report

LETTER = """Hello, my name is Maria Lindqvist.
Could we have a table for 6 people next Friday?
We would arrive at about 7:30pm."""


def write_export(path: Path, n_texts: int | None) -> None:
    rows = list(zip(*fetch_restaurants8k("train"), strict=True))[:n_texts]
    lines = (json.dumps({"text": text, "label": spans}) for text, spans in rows)
    path.write_text("\n".join(lines), encoding="utf-8")


def main(quick: bool) -> None:
    with TemporaryDirectory() as folder:
        write_export(Path(folder, "admin.jsonl"), 600 if quick else None)
        texts, spans = read_annotations(Path(folder, "admin.jsonl"))
    X, X_test, y, y_test = train_test_split(texts, spans, random_state=0)
    tagger = BiRNNSequenceTagger(max_iter=4 if quick else "auto", random_state=0).fit(X, y)
    print(span_report(y_test, tagger.predict(X_test)))

    (found,) = tagger.predict_spans([LETTER])
    for span in found:
        print(f"{span.start_char}:{span.end_char} {span.label} {span.text!r}")

    plt.figure(figsize=(7, 2.8), layout="constrained")
    plt.gca().set(xlim=(0, 50), ylim=(2.3, -0.8))
    plt.axis("off")
    for line, text in enumerate(LETTER.splitlines()):
        for column, character in enumerate(text):
            plt.text(column + 0.5, line, character, family="monospace", size=15, ha="center")
    for span in found:
        before = LETTER[: span.start_char].split("\n")
        line, column = len(before) - 1, len(before[-1])
        plt.barh(line - 0.08, len(span.text), 0.4, left=column, color="#a6cee3")
        plt.text(column, line - 0.35, f"{span.label}\n{span.confidence:.0%}", size=8)
    plt.savefig("annotated_text.png", dpi=110)


if __name__ == "__main__":
    main(quick="--quick" in sys.argv)
