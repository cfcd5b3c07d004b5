"""The sweep's data: few, skewed and noisy labels, drawn from the public sets."""

import csv
from collections.abc import Callable
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from local_data import local_file

from skrnn.datasets import (
    fetch_banking77,
    fetch_clothing_reviews,
    fetch_goemotions,
    fetch_sst2,
    fetch_sst5,
    fetch_trec,
)
from skrnn.io._files import read_lines

SKEW, NOISE = 20, 0.2


class Split(NamedTuple):
    X: Any
    """An object array of texts, or a data frame."""
    y: np.ndarray

    def take(self, rows: np.ndarray) -> "Split":
        return Split(self.X.take(rows, axis=0), self.y[rows])


class Draw(NamedTuple):
    train: Split
    test: Split
    test_weights: np.ndarray | None = None


def tweets_de(subset: str) -> tuple[list[str], np.ndarray]:
    stem = "tweets_de/" + subset.replace("dev", "val")
    texts, labels = (
        [line for _, line in read_lines(local_file(f"{stem}_{part}.txt"))]
        for part in ("text", "labels")
    )
    return texts, np.array(labels, int)


def stsb(subset: str) -> tuple[pd.DataFrame, np.ndarray]:
    lines = (f"{line}\n" for _, line in read_lines(local_file(f"stsb/{subset}.csv")))
    table = pd.DataFrame(csv.reader(lines), columns=["first", "second", "score"])
    return table[["first", "second"]], table["score"].to_numpy(float)


def clothing_table(subset: str) -> tuple[pd.DataFrame, np.ndarray]:
    table, y = fetch_clothing_reviews(subset)
    return pd.DataFrame(table).drop(columns="Rating"), y


def clothing_stars(subset: str) -> tuple[list[str], np.ndarray]:
    table = pd.DataFrame(fetch_clothing_reviews(subset)[0]).dropna(subset="Review Text")
    return table["Review Text"].tolist(), table["Rating"].to_numpy(float)


def sst5_numbers(subset: str) -> tuple[list[str], np.ndarray]:
    X, y = fetch_sst5(subset)
    return X, y.astype(float)


def banking77_duplicates(subset: str) -> tuple[pd.DataFrame, np.ndarray]:
    """Pairs of questions, half of which have the same intent."""
    (X, y), rng = fetch_banking77(subset), np.random.default_rng(0)
    wanted = np.where(rng.random(len(y)) < 0.5, y, rng.choice(y, len(y)))
    rows = np.arange(len(y))
    others = [rng.choice(rows[(y == intent) & (rows != i)]) for i, intent in enumerate(wanted)]
    return pd.DataFrame({"first": X, "second": [X[i] for i in others]}), y == wanted


WITH_DEV = {
    "SST-2": fetch_sst2,
    "tweets_de": tweets_de,
    "GoEmotions": lambda subset: fetch_goemotions(subset)[:2],
    "SST-5 as numbers": sst5_numbers,
    "STS benchmark": stsb,
}
WITHOUT_DEV = {
    "TREC": fetch_trec,
    "TREC-50": partial(fetch_trec, fine=True),
    "Banking77": fetch_banking77,
    "Banking77 duplicates": banking77_duplicates,
    "clothing table": clothing_table,
    "clothing stars": clothing_stars,
}


@cache
def splits(name: str, on_dev: bool) -> tuple[Split, Split]:
    """The training rows and the scored ones. With no dev split, a quarter of the first serve."""

    def load(subset: str) -> Split:
        X, y = (WITH_DEV | WITHOUT_DEV)[name](subset)
        return Split(X if isinstance(X, pd.DataFrame) else np.array(X, object), y)

    train = load("train")
    if not on_dev or name in WITH_DEV:
        return train, load("dev" if on_dev else "test")
    rows = np.random.default_rng(0).permutation(len(train.y))
    return train.take(rows[len(rows) // 4 :]), train.take(rows[: len(rows) // 4])


Regime = Callable[[Split, Split, np.random.Generator], Draw]


def some(n: int | None) -> Regime:
    return lambda train, test, rng: Draw(train.take(rng.permutation(len(train.y))[:n]), test)


def per_class(n: int) -> Regime:
    def regime(train: Split, test: Split, rng: np.random.Generator) -> Draw:
        return Draw(_of_each_class(train, np.full(len(np.unique(train.y)), n), rng), test)

    return regime


def skewed(train: Split, test: Split, rng: np.random.Generator) -> Draw:
    """About 600 rows. Half of the classes are rare, in training and in the scores alike."""
    classes = np.unique(train.y)
    sizes = np.where(rng.permutation(len(classes)) < len(classes) // 2, 1, SKEW)
    counts = np.maximum(np.round(600 * sizes / sizes.sum()).astype(int), 1)
    labels = classes.searchsorted(test.y)
    return Draw(
        _of_each_class(train, counts, rng), test, sizes[labels] / np.bincount(labels)[labels]
    )


def noisy(train: Split, test: Split, rng: np.random.Generator) -> Draw:
    """1,000 rows, a fifth of which get the target of a random row, or a random class."""
    X, y = some(1000)(train, test, rng).train
    redrawn = rng.random(len(y)) < NOISE
    pool = y if y.ndim > 1 or y.dtype.kind == "f" else np.unique(y)
    y[redrawn] = rng.choice(pool, redrawn.sum())
    return Draw(Split(X, y), test)


def _of_each_class(train: Split, counts: np.ndarray, rng: np.random.Generator) -> Split:
    by_class = (rng.permutation(np.flatnonzero(train.y == c)) for c in np.unique(train.y))
    return train.take(np.hstack([rows[:n] for rows, n in zip(by_class, counts, strict=True)]))


REGIMES: dict[str, Regime] = {
    **{f"{n} a class": per_class(n) for n in (1, 3, 5)},
    **{f"{n:,} rows": some(n) for n in (100, 200, 500, 1500, 2000)},
    "skewed": skewed,
    "noisy": noisy,
    "all": some(None),
}

_USUAL = ["3 a class", "100 rows", "500 rows", "skewed", "noisy"]
CELLS = {
    "SST-2": _USUAL,
    "TREC": _USUAL,
    "Banking77": ["1 a class", "3 a class", "5 a class", "skewed", "noisy"],
    "tweets_de": [*_USUAL, "all"],
    "GoEmotions": ["100 rows", "500 rows", "noisy"],
    "clothing table": _USUAL,
    "SST-5 as numbers": ["200 rows", "2,000 rows", "noisy"],
    "clothing stars": ["200 rows", "1,500 rows"],
    "STS benchmark": ["200 rows", "all"],
    "Banking77 duplicates": ["200 rows", "2,000 rows"],
}


def draw(name: str, regime: str, seed: int, on_dev: bool) -> Draw:
    return REGIMES[regime](*splits(name, on_dev), np.random.default_rng(seed))
