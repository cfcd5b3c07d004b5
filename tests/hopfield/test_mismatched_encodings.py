import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.datasets import load_digits

from skrnn.hopfield import HopfieldMemory

pytestmark = pytest.mark.filterwarnings("error")

BITS = np.random.default_rng(0).random((4, 64)) < 0.5
GREY = load_digits().data[:10] / 16
rules = pytest.mark.parametrize("rule", ["auto", "pseudo_inverse", "dense"])


def encoded(off, on):
    return np.where(BITS, on, off)


@rules
@pytest.mark.parametrize(
    ("stored", "cues"),
    [
        (encoded(0, 255), encoded(0, 1)),
        (encoded(0, 255).astype(np.uint8), BITS),
        (encoded(0, 255), encoded(-1, 1)),
        (encoded(0, 255), GREY),
        (np.vstack([encoded(0, 255), np.zeros(64)]), encoded(0, 1)),
        (encoded(1, 2), encoded(0, 1)),
        (BITS, encoded(1, 2)),
        (BITS, 255 * GREY),
        (255 * GREY, GREY),
        (GREY, 16 * GREY),
        (GREY, 2 * GREY - 1),
        (2 * GREY - 1, GREY),
        (encoded(-1, 1), GREY),
        (np.vstack([255 * GREY, 100 * GREY[:1]]), GREY),
    ],
)
def test_cues_in_an_encoding_that_is_misread_are_refused(rule, stored, cues):
    memory = HopfieldMemory(rule=rule, random_state=0).fit(stored)
    for method in (memory.predict, memory.transform, memory.score, memory.energy):
        with pytest.raises(ValueError, match="Convert X to the patterns' encoding"):
            method(cues)


def test_the_error_gives_both_ranges_of_the_known_units():
    memory, known = HopfieldMemory().fit(encoded(0, 255)), np.arange(64) < 32
    with pytest.raises(ValueError, match=r"from 0 to 1, .* 0 to 255"):
        memory.trajectory(np.where(known, BITS[0], 255), known)


@rules
@pytest.mark.parametrize(
    ("stored", "cues"),
    [
        (encoded(-1, 1), BITS),
        (encoded(-1, 1), encoded(0, 255)),
        (BITS, encoded(0, 255)),
        (BITS, encoded(-1, 1)),
        (encoded(0, 255), encoded(0, 255) + np.random.default_rng(0).normal(0, 60, BITS.shape)),
        (encoded(-1, 1), encoded(-1, 1) * (np.arange(64) % 8 > 0)),
    ],
)
def test_cues_that_are_read_rightly_are_accepted(rule, stored, cues):
    assert_array_equal(HopfieldMemory(rule=rule, random_state=0).fit(stored).predict(cues), stored)


@rules
def test_a_blank_pattern_may_be_stored_and_cued_with_noise(rule):
    blank = np.zeros((1, 64))
    memory = HopfieldMemory(rule=rule).fit(encoded(0, 255)).partial_fit(blank)
    for cue in (blank, np.random.default_rng(0).normal(0, 3, blank.shape)):
        assert_array_equal(memory.predict(cue), blank)


def test_a_dim_pattern_or_a_dark_corner_is_an_honest_cue():
    stored = np.vstack([255 * GREY, GREY[:1]])
    memory = HopfieldMemory(rule="dense").fit(stored)
    assert_array_equal(memory.predict(GREY[:1]), GREY[:1])
    dark = stored[1] < 20
    assert_array_equal(memory.recall(stored[1:2], known=dark)[0, dark], stored[1, dark])


@pytest.mark.parametrize("top", [1, 255])
def test_grey_cues_may_be_very_noisy_or_half_blank(top):
    rng, memory = np.random.default_rng(0), HopfieldMemory().fit(top * GREY)
    for cues in (GREY + rng.normal(0, 1, GREY.shape), GREY * (np.arange(64) < 32)):
        nearest = cdist(cues, GREY).argmin(axis=1)
        assert [memory.match([top * cue])[0] for cue in cues] == nearest.tolist()


def test_a_chosen_threshold_may_be_used_on_values_of_any_size():
    counts = BITS * np.arange(1, 65)
    assert_array_equal(HopfieldMemory(binarize=0).fit(BITS).predict(counts), BITS)


@rules
@pytest.mark.parametrize(
    ("first", "second"),
    [
        (encoded(0, 255), BITS),
        (BITS, encoded(0, 255)),
        (BITS, encoded(-1, 1)),
        (255 * GREY, GREY),
        (GREY, 255 * GREY),
    ],
)
def test_adding_patterns_in_another_encoding_is_refused_and_changes_nothing(rule, first, second):
    memory = HopfieldMemory(rule=rule).fit(first[:2])
    with pytest.raises(ValueError, match="encodings seem to differ"):
        memory.partial_fit(second[2:4])
    assert_array_equal(memory.patterns_, first[:2])


@rules
@pytest.mark.parametrize("patterns", [BITS, encoded(0, 255), GREY])
def test_adding_patterns_one_by_one_in_one_encoding_is_accepted(rule, patterns):
    memory = HopfieldMemory(rule=rule)
    for pattern in patterns:
        memory.partial_fit([pattern])
    assert_array_equal(memory.patterns_, patterns)


@pytest.mark.parametrize(("rule", "units"), [("auto", 3), ("pseudo_inverse", 40)])
def test_real_rows_that_are_dull_by_chance_are_no_other_encoding(rule, units):
    X = np.random.default_rng(0).normal(size=(50 if units == 3 else 4, units))
    X[-1] = -np.abs(X[-1]) - 0.5
    memory = HopfieldMemory(rule=rule)
    for row in X:
        memory.partial_fit([row])
    assert memory.match(X).tolist() == list(range(len(X)))
