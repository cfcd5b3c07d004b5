"""Every estimator, under odd containers, threads and interruptions."""

import copy
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import count

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import clone

from tests.support import estimators
from tests.support.conformance import with_few_updates
from tests.support.estimators import assert_same_output

CASES = {name: with_few_updates(case) for name, case in estimators.CASES.items()}
LISTS = [name for name, case in CASES.items() if isinstance(case.X, list)]
TABLES = [name for name, case in CASES.items() if isinstance(case.X, np.ndarray)]


def read_only(rows):
    array = np.fromiter(rows, object) if isinstance(rows, list) else np.array(rows)
    array.flags.writeable = False
    return array


def shuffled_index(rows):
    return pd.Series(list(rows), index=np.random.default_rng(0).permutation(len(rows)))


@cache
def usual_model(name):
    return CASES[name].fitted()


@cache
def usual_output(name):
    return CASES[name].output(usual_model(name))


def assert_same_in(contain, name, contain_y=None):
    case = CASES[name]
    y = None if case.y is None else (contain_y or contain)(case.y)
    model = clone(case.estimator).fit(contain(case.X), y)
    assert_same_output(case.output(model, contain(case.X)), usual_output(name), 1e-12)


NOT_FOR_POLARS = {"classifier_series", "regressor_per_step", "tagger_pairs", "tagger_offsets"}
"""A polars Series holds no 2-D arrays of several lengths, nor tuples of several types."""


def every_other_pair(names, containers):
    """Each estimator gets half of the containers, and each container half of the estimators."""
    return [(name, each) for i, name in enumerate(names) for each in containers[i % 2 :: 2]]


@pytest.mark.parametrize(
    ("name", "contain"),
    every_other_pair(LISTS, [tuple, iter, read_only, shuffled_index])
    + [(name, pl.Series) for name in LISTS if name not in NOT_FOR_POLARS],
)
def test_rows_read_the_same_from_any_container(name, contain):
    assert_same_in(contain, name)


STRINGS = [name for name in LISTS if isinstance(CASES[name].X[0], str)]
COLUMNS = [
    lambda X: pd.Series(X, dtype="string"),
    lambda X: pd.Series(X, dtype="category"),
    lambda X: pd.DataFrame({"text": X}),
    lambda X: pl.Series(list(map(str, X)), dtype=pl.Categorical),
    lambda X: pl.DataFrame({"text": X}),
]


@pytest.mark.parametrize(("name", "contain"), every_other_pair(STRINGS, COLUMNS))
def test_strings_read_the_same_from_any_column(name, contain):
    def as_categories(y):
        return pd.Series(y, dtype="category") if isinstance(y[0], str) else y

    assert_same_in(contain, name, contain_y=as_categories)


@pytest.mark.parametrize("contain", [read_only, np.asfortranarray, pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize("name", [name for name in TABLES if CASES[name].X.ndim == 2])
def test_tables_read_the_same_from_any_container(name, contain):
    assert_same_in(contain, name)


@pytest.mark.parametrize(
    "contain", [read_only, lambda y: pd.DataFrame(y, dtype="Float64"), pl.DataFrame]
)
def test_targets_read_the_same_from_any_container(contain):
    assert_same_in(read_only, "regressor", contain_y=contain)


@pytest.mark.parametrize("name", CASES)
def test_threads_can_share_a_model(name):
    case = CASES[name]
    model, expected = copy.deepcopy(usual_model(name)), usual_output(name)
    with ThreadPoolExecutor(4) as pool:
        for output in pool.map(case.output, [model] * 8):
            assert_same_output(output, expected)


def calls_made(action, interrupt_at=None):
    """Run the action, with Ctrl-C pressed at one of its calls into skrnn."""
    calls = count()

    def on_call(frame, event, _):
        module = frame.f_globals.get("__name__", "")
        is_ours = module.startswith("skrnn") and module != "skrnn._core.threads"
        is_generator = frame.f_code.co_flags & 0x20  # whose closing would swallow the interrupt
        if is_ours and not is_generator and next(calls) == interrupt_at:
            raise KeyboardInterrupt

    tracer = sys.gettrace()
    sys.settrace(on_call)
    try:
        action()
    finally:
        sys.settrace(tracer)
    return next(calls)


@pytest.mark.parametrize(
    ("name", "method"),
    [(n, m) for n in CASES for m in ("fit", "partial_fit") if hasattr(CASES[n].estimator, m)],
)
def test_a_fit_interrupted_anywhere_leaves_the_old_model_whole(name, method):
    case = CASES[name]
    model = copy.deepcopy(usual_model(name))
    before, expected = set(vars(model)), case.output(model)
    fewer = case.X[:-2], None if case.y is None else case.y[:-2]
    twin = copy.deepcopy(model)
    n_calls = min(calls_made(lambda: getattr(copy.copy(twin), method)(*fewer)) for _ in range(2))
    # The estimators share most of a fit, so they take turns at the points before the last.
    *points, last = np.linspace(0, n_calls - 2, 8).astype(int)
    for place in [*points[list(CASES).index(name) % 2 :: 2], last]:
        with pytest.raises(KeyboardInterrupt):
            calls_made(lambda: getattr(model, method)(*fewer), interrupt_at=place)
        assert set(vars(model)) == before
        assert_same_output(case.output(model), expected)
