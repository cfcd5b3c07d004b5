from datetime import date, datetime, timedelta

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal

from skrnn.hopfield import HopfieldJobShopScheduler

JOBS, MACHINES = ["door", "door", "shelf", "shelf", "shelf"], ["saw", "paint", "saw", "x", "paint"]
HOURS, STARTS = np.array([3, 2, 1, 0, 4]), np.array([1, 5, 0, 1, 1])
HOUR, NAT = np.timedelta64(1, "h"), np.timedelta64("NaT", "s")


def rows(durations):
    return list(zip(JOBS, MACHINES, durations, strict=False))


def frame(library, durations):
    return library.DataFrame({"duration": durations, "job": JOBS, "machine": MACHINES})


def schedule(X):
    return HopfieldJobShopScheduler(n_init=2, random_state=0).fit(X)


FORMS = {
    "python": rows([timedelta(hours=int(hours)) for hours in HOURS]),
    "numpy": rows(HOURS * HOUR),
    "objects": np.array(rows(HOURS * HOUR), dtype=object),
    "one dtype": np.column_stack([[0, 0, 1, 1, 1], [0, 1, 0, 2, 1], HOURS * HOUR.astype("m8[ns]")]),
    "mixed": rows([pd.Timedelta("3h"), np.timedelta64(8, "15m"), HOUR, timedelta(0), 4 * HOUR]),
    "pandas": frame(pd, pd.to_timedelta(HOURS, unit="h")),
    "polars": frame(pl, (HOURS * HOUR).astype("m8[ms]")),
}


@pytest.mark.parametrize("form", FORMS)
def test_time_deltas_give_time_deltas(form, tmp_path):
    X = FORMS[form]
    joblib.dump(schedule(X), tmp_path / "model")
    scheduler = joblib.load(tmp_path / "model", mmap_mode="r")
    assert scheduler.start_times_.dtype == "timedelta64[us]"
    assert_array_equal(scheduler.start_times_, STARTS * HOUR)
    assert scheduler.makespan_ == scheduler.network_makespan_ == timedelta(hours=7)
    assert_array_equal(scheduler.predict(X), STARTS * HOUR)
    assert scheduler.score(X) == -7 * 3600


def test_predict_answers_in_the_kind_of_durations_that_it_is_given():
    numbers, deltas = rows(HOURS), rows(HOURS.astype("m8[us]"))
    for fitted in (numbers, deltas):
        assert schedule(fitted).predict(numbers).dtype == float
        assert schedule(fitted).predict(deltas).dtype == "timedelta64[us]"


@pytest.mark.parametrize("library", [pd, pl])
def test_nanoseconds_are_kept(library):
    scheduler = schedule(frame(library, (1001 * HOURS).astype("m8[ns]")))
    assert_array_equal(scheduler.start_times_, (1001 * STARTS).astype("m8[ns]"))


def test_time_deltas_with_more_digits_than_a_float_do_not_overlap():
    durations = np.random.default_rng(0).integers(10**16, 10**17, 12).astype("m8[ns]")
    scheduler = schedule([(job, "saw", duration) for job, duration in enumerate(durations)])
    order = scheduler.start_times_.argsort()
    starts, ends = scheduler.start_times_[order], (scheduler.start_times_ + durations)[order]
    gaps = (starts[1:] - ends[:-1]).astype(int)
    assert 0 <= gaps.min() <= gaps.max() < 1000
    assert scheduler.makespan_ == ends[-1]


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (rows([HOUR, NAT]), r"X\[1\] has a missing value"),
        (rows([HOUR, pd.NaT]), r"X\[1\] has a missing value"),
        (frame(pd, pd.to_timedelta([1, 2, None, 4, 5], unit="h")), r"X\[2\] has a missing"),
        (frame(pl, [timedelta(1)] * 4 + [None]), r"X\[4\] has a missing value"),
        (rows([HOUR, -HOUR]), r"Negative values in data: X\[1\] has the duration -1 hours"),
        (rows([timedelta(seconds=-1)]), "Negative values"),
        (rows([HOUR, datetime(2020, 1, 1)]), r"X\[1\] .* is a date"),
        (rows([np.datetime64(5, "ns")]), "is a date"),
        (frame(pd, pd.date_range("2020", periods=5)), "is a date"),
        (frame(pl, [date(2020, 1, 1)] * 5), "is a date"),
        (rows([HOUR, 0]), r"mix time deltas and numbers: X\[0\] .* X\[1\] has 0"),
        (rows([2.5, timedelta(1)]), r"mix time deltas and numbers: X\[1\] .* X\[0\] has 2.5"),
        (rows([np.timedelta64(1, "M")]), "a unit of fixed length"),
        (rows([np.timedelta64(2**62 - 1, "ns")] * 3), "Round them to microseconds"),
        (rows([timedelta.max]), "Give them as numbers"),
    ],
)
def test_bad_durations_are_refused_by_cause(X, message):
    with pytest.raises(ValueError, match=message):
        schedule(X)
