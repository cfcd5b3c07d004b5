"""GoEmotions, whose comments have any of 28 labels, beside an SVM for each label.

A peer chooses its C by macro average precision on the dev split, outside its timed fit. For macro
F1 it also takes each label's best threshold there. With `--encoder`, skrnn also uses MiniLM, and
its peer is logistic regression on that encoder's mean vector.
"""

import sys
import time

import numpy as np
from linear_peers import svm, with_best_c
from reporting import print_machine, print_table, verdict
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, f1_score, precision_recall_curve
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, Normalizer

from skrnn import RNNSentimentClassifier
from skrnn.datasets import fetch_goemotions
from skrnn.text import ContextualVectors

LEAD, TIME_FACTOR = 2, 3
ENCODER = ContextualVectors("Xenova/all-MiniLM-L6-v2")


def mean_vectors(texts: list[str]) -> np.ndarray:
    return np.array([vectors.mean(axis=0) for vectors in ENCODER.encode(texts)])


def models(with_encoder: bool, train: tuple, dev: tuple):
    def tuned(features, model):
        peer = make_pipeline(features, OneVsRestClassifier(model))
        return with_best_c(peer, train, dev, "average_precision")

    (_, features), (_, linear) = svm().steps
    yield "skrnn", RNNSentimentClassifier(random_state=0)
    yield 'skrnn, `threshold="f1"`', RNNSentimentClassifier(threshold="f1", random_state=0)
    yield "SVM", tuned(features, linear.set_params(C=0.1))
    if with_encoder:
        ours = RNNSentimentClassifier(embeddings=ENCODER, threshold="f1", random_state=0)
        sentence_vectors = make_pipeline(FunctionTransformer(mean_vectors), Normalizer())
        yield 'skrnn, with MiniLM and `"f1"`', ours
        yield "MiniLM", tuned(sentence_vectors, LogisticRegression(C=10, max_iter=1000))


def best_threshold(y: np.ndarray, scores: np.ndarray) -> float:
    precision, recall, thresholds = precision_recall_curve(y, scores)
    return thresholds[(precision * recall / np.maximum(precision + recall, 1e-9))[:-1].argmax()]


def measure(model, train: tuple, dev: tuple, test: tuple) -> list[float]:
    start = time.process_time()
    model.fit(*train)
    seconds = time.process_time() - start
    scores = model.decision_function(test[0])
    if isinstance(model, RNNSentimentClassifier):
        predicted = model.predict(test[0])
    else:
        predicted = scores >= list(map(best_threshold, dev[1].T, model.decision_function(dev[0]).T))
    macro, micro = (average_precision_score(test[1], scores, average=a) for a in ("macro", "micro"))
    return [100 * macro, 100 * micro, 100 * f1_score(test[1], predicted, average="macro"), seconds]


def main() -> None:
    splits, results = [fetch_goemotions(subset)[:2] for subset in ("train", "dev", "test")], {}

    def rows():
        for name, model in models("--encoder" in sys.argv, *splits[:2]):
            results[name] = measure(model, *splits)
            yield name, *(f"{figure:.1f}" for figure in results[name])

    print_machine()
    print_table(["model", "macro AP", "micro AP", "macro F1", "fit, CPU s"], rows())
    lead, factor = results["skrnn"][0] - results["SVM"][0], results["skrnn"][3] / results["SVM"][3]
    print(f"\nAt least {LEAD} points over the SVM: {lead:.2f}, {verdict(lead >= LEAD)}.")
    print(f"At most {TIME_FACTOR}x its time: {factor:.2f}, {verdict(factor <= TIME_FACTOR)}.")


if __name__ == "__main__":
    main()
