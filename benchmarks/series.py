"""Forecasts beside ridge regression, and series classification beside nearest neighbour.

Every estimator has its defaults. The data sets are those bundled with aeon and statsmodels. Times
are CPU time, and MiniRocket's leaves out its compilation. The classifier's figures are the mean of
three seeds, each with its own gaps, and the others have one.
"""

import time
from collections.abc import Iterator

import numpy as np
from aeon import datasets
from aeon.classification.convolution_based import MiniRocketClassifier
from aeon.classification.distance_based import KNeighborsTimeSeriesClassifier
from numpy.lib.stride_tricks import sliding_window_view
from reporting import print_machine, print_table, verdict
from sklearn.linear_model import RidgeCV
from sklearn.metrics import mean_absolute_error
from statsmodels.datasets import co2

from skrnn import RNNRegressor, RNNSentimentClassifier

PAST, AHEAD, TRAINING_SHARE = 52, 13, 0.75
MISSING, SEEDS = 0.1, range(3)
COLLECTIONS = {
    "ArrowHead": datasets.load_arrow_head,
    "GunPoint": datasets.load_gunpoint,
    "ItalyPowerDemand": datasets.load_italy_power_demand,
    "BasicMotions": datasets.load_basic_motions,
    "JapaneseVowels": datasets.load_japanese_vowels,
}


def fit_seconds(model, X, y) -> float:
    start = time.process_time()
    model.fit(X, y)
    return time.process_time() - start


def with_gaps(X, rng: np.random.Generator) -> list[np.ndarray]:
    return [np.where(rng.random(row.shape) < MISSING, np.nan, row) for row in X]


def line_and_season() -> np.ndarray:
    weeks, rng = np.arange(1200), np.random.default_rng(0)
    return 0.05 * weeks + 3 * np.sin(2 * np.pi * weeks / 52) + rng.normal(0, 0.3, len(weeks))


def windows(series: np.ndarray) -> list[np.ndarray]:
    return np.hsplit(sliding_window_view(series, PAST + AHEAD), [PAST])


def forecast_row(name: str, series: np.ndarray) -> list[str]:
    """Every test target is later than every training target."""
    cut = int(TRAINING_SHARE * len(series))
    (X, y), (X_test, y_test) = windows(series[:cut]), windows(series[cut - PAST :])
    last = np.abs(y_test - X_test[:, -1:]).mean()
    peer = RidgeCV(np.geomspace(1e-4, 1e4, 17)).fit(X, y)
    ridge = mean_absolute_error(y_test, peer.predict(X_test))

    model, rng = RNNRegressor(input_type="series", random_state=0), np.random.default_rng(0)
    seconds = fit_seconds(model, X, y)
    ours = mean_absolute_error(y_test, model.predict(X_test))
    model.fit(with_gaps(X, rng), y)
    gappy = mean_absolute_error(y_test, model.predict(with_gaps(X_test, rng)))
    errors = [f"{error:.3f}" for error in (last, ridge, ours, gappy)]
    return [name, *errors, f"{seconds:.0f}", f"{ours / ridge:.2f}x {verdict(ours <= 1.1 * ridge)}"]


def stretched(X, length: int) -> np.ndarray:
    """Rows of one length, by linear interpolation, for the peers that need that."""

    def stretch(channel: np.ndarray) -> np.ndarray:
        return np.interp(np.linspace(0, 1, length), np.linspace(0, 1, len(channel)), channel)

    return np.array([np.apply_along_axis(stretch, 1, row) for row in X])


def accuracies(load) -> list[float]:
    """Of the three peers, of skrnn, and of skrnn with gaps; then two fits' seconds."""
    (X, y), (X_test, y_test) = load(split="train"), load(split="test")
    length = max(row.shape[1] for row in X)
    even, even_test = stretched(X, length), stretched(X_test, length)
    euclidean = KNeighborsTimeSeriesClassifier(distance="euclidean").fit(even, y)
    warping = KNeighborsTimeSeriesClassifier(distance="dtw").fit(X, y)
    rocket = MiniRocketClassifier(random_state=0).fit(even, y)
    rocket_seconds = fit_seconds(rocket, even, y)
    peers = [(euclidean, even_test), (warping, X_test), (rocket, even_test)]

    runs = []
    for seed in SEEDS:
        model = RNNSentimentClassifier(input_type="channels_first", random_state=seed)
        seconds, rng = fit_seconds(model, X, y), np.random.default_rng(seed)
        whole = model.score(X_test, y_test)
        gappy = model.fit(with_gaps(X, rng), y).score(with_gaps(X_test, rng), y_test)
        runs.append([whole, gappy, seconds])
    *ours, seconds = np.mean(runs, axis=0)
    scores = [peer.score(rows, y_test) for peer, rows in peers] + ours
    return [*(100 * score for score in scores), rocket_seconds, seconds]


def classification_rows() -> Iterator[list[str]]:
    results = []
    for name, load in COLLECTIONS.items():
        results.append(accuracies(load))
        yield [name, *(f"{figure:.1f}" for figure in results[-1]), ""]
    euclidean, warping, _, ours, gappy, *_ = means = np.mean(results, axis=0)
    targets = (
        f"above both neighbours {verdict(ours > max(euclidean, warping))}; "
        f"gaps within 3 {verdict(gappy >= ours - 3)}"
    )
    yield ["mean", *(f"{figure:.1f}" for figure in means), targets]


def main() -> None:
    print_machine()
    # The record has gaps of its own, which neither a target nor ridge's input may have.
    weekly_co2 = co2.load_pandas().data["co2"].interpolate().to_numpy()
    series = {"weekly CO2": weekly_co2, "a line and a season": line_and_season()}
    print_table(
        ["MAE", "last value", "ridge", "skrnn", "10% missing", "fit seconds", "beside ridge"],
        (forecast_row(*item) for item in series.items()),
    )
    peers = ["1-NN, Euclidean", "1-NN, DTW", "MiniRocket"]
    times = ["MiniRocket's seconds", "skrnn's seconds"]
    print_table(
        ["accuracy", *peers, "skrnn", "10% missing", *times, "targets"], classification_rows()
    )


if __name__ == "__main__":
    main()
