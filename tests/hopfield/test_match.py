"""HopfieldMemory.match: looking a stored row up."""

import tracemalloc
from pathlib import Path

import joblib
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.datasets import load_wine
from sklearn.exceptions import NotFittedError

from skrnn.hopfield import HopfieldMemory

RULES = ["pseudo_inverse", "hebb", "storkey", "dense"]
BITS = np.random.default_rng(0).random((5, 203)) < 0.5
NOISE = np.random.default_rng(1).random(BITS.shape) < 0.1
GREYS = np.random.default_rng(2).integers(0, 256, (5, 40))


@pytest.mark.parametrize("levels", [(False, True), (-1, 1), (0, 255)])
@pytest.mark.parametrize("rule", RULES)
def test_noisy_and_partial_cues_find_their_rows(rule, levels):
    stored, noisy = (np.where(bits, levels[1], levels[0]) for bits in (BITS, BITS ^ NOISE))
    memory = HopfieldMemory(rule=rule, random_state=0).fit(stored[:2]).partial_fit(stored[2:])
    assert memory.match(noisy[::-1]).tolist() == [4, 3, 2, 1, 0]
    known = np.arange(203) < 80
    assert memory.match(np.where(known, stored, np.nan), known=known).tolist() == [0, 1, 2, 3, 4]


def test_inverted_and_mixed_states_are_stable_but_match_nothing():
    memory = HopfieldMemory(rule="hebb", random_state=0).fit(BITS[:3])
    spurious = np.array([~BITS[0], BITS[:3].sum(axis=0) >= 2])
    assert_array_equal(memory.recall(spurious), spurious)
    assert memory.match(spurious).tolist() == [-1, -1]


@pytest.mark.parametrize("rule", RULES)
def test_a_row_that_contradicts_a_known_unit_is_no_match(rule):
    cue = BITS[:1] ^ (np.arange(203) == 0)
    memory = HopfieldMemory(rule=rule, random_state=0).fit(BITS)
    assert memory.match(cue, known=np.arange(203) < 100).tolist() == [-1]


@pytest.mark.parametrize("patterns", [BITS, GREYS])
@pytest.mark.parametrize("rule", ["pseudo_inverse", "dense"])
def test_of_equal_rows_the_first_is_given(rule, patterns):
    stored = patterns[[1, 0, 1, 2, 0]]
    assert HopfieldMemory(rule=rule).fit(stored).match(stored).tolist() == [0, 1, 0, 3, 1]


def test_grey_cues_find_their_rows_but_a_blend_does_not():
    noisy = GREYS + np.random.default_rng(0).normal(0, 20, GREYS.shape)
    memory = HopfieldMemory(rule="dense").fit(GREYS)
    assert memory.match(noisy).tolist() == [0, 1, 2, 3, 4]
    assert memory.match(GREYS, known=np.arange(40) < 8).tolist() == [0, 1, 2, 3, 4]
    with pytest.warns(UserWarning, match="not stable"):
        blurred = HopfieldMemory(rule="dense", beta=0.01).fit(GREYS)
    assert blurred.match(GREYS).tolist() == [-1] * 5


def test_a_grey_state_that_stops_just_short_of_its_row_matches():
    memory = HopfieldMemory(rule="dense", beta=0.8).fit(GREYS)
    assert 0 < np.abs(memory.recall(GREYS) - GREYS).max() < 2.5
    assert memory.match(GREYS).tolist() == [0, 1, 2, 3, 4]


@pytest.mark.parametrize("name", ["memory", "dense_memory"])
def test_a_memory_saved_in_format_1_finds_its_rows(name):
    memory = joblib.load(Path(__file__).parents[1] / f"golden/format-1/{name}.joblib")["model"]
    assert_array_equal(memory.match(memory.patterns_), np.arange(len(memory.patterns_)))


def test_many_cues_are_not_compared_with_all_rows_at_once():
    rows = np.random.default_rng(0).random((500, 8))
    memory = HopfieldMemory(rule="dense").fit(rows)
    tracemalloc.start()
    found = memory.match(np.tile(rows, (40, 1)))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert_array_equal(found, np.tile(np.arange(500), 40))
    assert peak < 20_000 * 500 * 8


def test_a_memory_without_rows_says_why_it_cannot_match():
    with pytest.raises(ValueError, match="from_weights stores no rows"):
        HopfieldMemory.from_weights([[0, 1], [1, 0]]).match([[1, 1]])
    with pytest.raises(NotFittedError):
        HopfieldMemory().match([[1, 1]])


def test_a_record_is_found_by_columns_that_are_small_beside_the_others():
    records = load_wine().data
    found = HopfieldMemory().fit(records).match(records, known=np.arange(13) < 3)
    assert_array_equal(found, np.arange(len(records)))
