"""The defaults beside a five-line baseline, on few, skewed and noisy labels.

A cell is a data set and a way of drawing its training rows. Its figures are the mean of five draws,
on the test split. A score may be a point below the peer's, and a loss 2% above it. Times are the
CPU seconds of a fit, on one core.
"""

import argparse
import warnings
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import sweep_peers
import sweep_tagger
from reporting import print_machine, print_table, print_targets, verdict
from scipy.stats import spearmanr
from sklearn.metrics import accuracy_score, average_precision_score, log_loss
from sweep_cells import CELLS, Draw, Split, draw, splits
from threadpoolctl import threadpool_limits
from timing import cpu_timed

from skrnn import RNNRegressor, RNNSentimentClassifier
from skrnn.text import ContextualVectors

MAX_DEFICIT, MAX_LOSS_RATIO, MEAN_LEAD = 1.0, 1.02, 1.5
ENCODER_CELLS = {name: CELLS[name] for name in ("SST-2", "TREC", "Banking77")}


class Result(NamedTuple):
    score: float
    """Accuracy; macro average precision for several labels; Spearman's correlation for numbers."""
    loss: float
    """Log loss, or RMSE."""
    calibration_error: float = np.nan


def result(predictions: np.ndarray, classes: np.ndarray | None, data: Draw) -> Result:
    y, weights = data.test.y, data.test_weights
    if classes is None:
        return Result(100 * spearmanr(y, predictions)[0], np.mean((y - predictions) ** 2) ** 0.5)
    if y.ndim > 1:
        present = y.any(axis=0)
        precision = average_precision_score(y[:, present], predictions[:, present])
        return Result(100 * precision, log_loss(y.ravel(), predictions.ravel().clip(1e-4)))
    labels, known = classes[predictions.argmax(axis=1)], np.isin(y, classes)
    of_known = None if weights is None else weights[known]
    return Result(
        100 * accuracy_score(y, labels, sample_weight=weights),
        log_loss(y[known], predictions[known], labels=classes, sample_weight=of_known),
        calibration_error(predictions.max(axis=1), labels == y),
    )


def calibration_error(confidence: np.ndarray, is_right: np.ndarray) -> float:
    """The mean gap between confidence and accuracy, in ten bins of equal width."""
    bins = np.minimum((10 * confidence).astype(int), 9)
    return abs(np.bincount(bins, confidence - is_right)).sum() / len(bins)


def scored(model, data: Draw) -> Result:
    if data.train.y.dtype.kind == "f":
        return result(model.predict(data.test.X), None, data)
    return result(model.predict_proba(data.test.X), model.classes_, data)


def fit_skrnn(train: Split, **parameters):
    estimator = RNNRegressor if train.y.dtype.kind == "f" else RNNSentimentClassifier
    return estimator(**parameters).fit(*train)


class Cell(NamedTuple):
    name: str
    regime: str
    ours: Result
    peer: Result
    seconds: float

    @property
    def is_regression(self) -> bool:
        return splits(self.name, True)[0].y.dtype.kind == "f"

    @property
    def is_met(self) -> bool:
        is_level = self.is_regression or self.ours.score >= self.peer.score - MAX_DEFICIT
        return is_level and self.ours.loss <= MAX_LOSS_RATIO * self.peer.loss

    def row(self) -> list[str]:
        figures = [f"{each.score:.1f} / {each.loss:.3f}" for each in (self.ours, self.peer)]
        return [self.name, self.regime, *figures, f"{self.seconds:.1f}", verdict(self.is_met)]


def measure(name: str, regime: str, quick: bool, encoder: ContextualVectors | None) -> Cell:
    ours, peers, times = [], [], []
    for seed in range(2 if quick else 5):
        data = draw(name, regime, seed, on_dev=quick)
        model, seconds = cpu_timed(fit_skrnn, data.train, embeddings=encoder, random_state=seed)
        ours.append(scored(model, data))
        times.append(seconds)
        peers.append([scored(peer, data) for peer in fit_peers(name, data, bool(encoder))])
    best = max(np.mean(peers, axis=0), key=lambda figures: figures[0])
    return Cell(name, regime, Result(*np.mean(ours, axis=0)), Result(*best), np.median(times))


def fit_peers(name: str, data: Draw, on_encoder: bool) -> list:
    if not on_encoder:
        return [sweep_peers.tfidf(data.train)]
    dev = splits(name, True)[1]
    tuning = dev.take(np.flatnonzero(~np.isin(dev.X, data.train.X)))
    return [sweep_peers.on_minilm(data.train, tuning, each) for each in sweep_peers.POOLINGS]


def sweep(cells: dict, quick: bool, encoder: ContextualVectors | None) -> dict[tuple, Cell]:
    results = {}

    def rows() -> Iterator[list[str]]:
        for key in ((name, regime) for name in cells for regime in cells[name]):
            results[key] = measure(*key, quick, encoder)
            yield results[key].row()

    print_table(["data", "labels", "skrnn", "peer", "fit, s", "target"], rows())
    return results


def targets(results: dict[tuple, Cell], has_encoder: bool) -> Iterator[tuple[str, bool]]:
    if leads := [c.ours.score - c.peer.score for c in results.values() if not c.is_regression]:
        lead = np.mean(leads)
        yield f"the classifier's mean lead, {lead:.2f}, is {MEAN_LEAD}", lead >= MEAN_LEAD
    if has_encoder and (cell := results.get(("Banking77", "5 a class"))):
        error = cell.ours.calibration_error
        yield f"Banking77's calibration error, {error:.3f}, is at most 0.06", error <= 0.06
    if cell := results.get(("clothing stars", "1,500 rows")):
        yield f"the stars' RMSE, {cell.ours.loss:.3f}, is at most 0.79", cell.ours.loss <= 0.79
    if cell := results.get(("STS benchmark", "all")):
        yield sts_target(cell.ours.score, 74)


def sts_target(score: float, goal: float) -> tuple[str, bool]:
    return f"Spearman's correlation on the STS benchmark, {score:.1f}, is {goal}", score >= goal


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"some of {', '.join(CELLS)}, tagger")
    parser.add_argument("--quick", action="store_true", help="two draws, on dev splits: to tune")
    parser.add_argument("--encoder", action="store_true", help="with MiniLM, on both sides")
    arguments = parser.parse_args()
    names, quick = arguments.names or [*CELLS, "tagger"], arguments.quick
    if unknown := set(names) - {*CELLS, "tagger"}:
        parser.error(f"unknown data sets {sorted(unknown)}")
    encoder = ContextualVectors("Xenova/all-MiniLM-L6-v2") if arguments.encoder else None
    cells = {
        name: own for name, own in (ENCODER_CELLS if encoder else CELLS).items() if name in names
    }

    warnings.filterwarnings("ignore", module="sklearn")  # of labels that a small draw lacks
    print_machine()
    with threadpool_limits(1):
        met = list(targets(sweep(cells, quick, encoder), bool(encoder)))
        if encoder and "STS benchmark" in names:
            data = draw("STS benchmark", "all", 0, on_dev=quick)
            model = fit_skrnn(data.train, embeddings=encoder, random_state=0)
            met.append(sts_target(scored(model, data).score, 80))
        print_targets(met)
    if "tagger" in names and not encoder:
        sweep_tagger.main(quick)


if __name__ == "__main__":
    main()
