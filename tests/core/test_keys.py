"""Hashing rows, and numbering and finding keys, against the plain ways to do each."""

import numpy as np
import pytest

from skrnn._core import hashing
from skrnn._core.arrays import Ragged
from skrnn._core.hashing import combine, hash_rows, mix
from skrnn._core.search import ABSENT, distinct_hashes, distinct_rows, find_sorted


@pytest.mark.parametrize("block", [1, 7, 1000])
@pytest.mark.parametrize("width", [1, 3])
def test_a_rows_hash_does_not_depend_on_where_the_blocks_cut_it(block, width, monkeypatch):
    monkeypatch.setattr(hashing, "_BLOCK", block)
    rng = np.random.default_rng(0)
    rows = [rng.integers(9, size=(n, width)) for n in (0, 7, 0, 0, 30, 1, 4, 0)]
    sums = [combine(np.arange(row.size), row.ravel()).sum() for row in rows]
    np.testing.assert_array_equal(hash_rows(Ragged.from_rows(rows)), mix(np.array(sums)))


@pytest.mark.parametrize("n", [0, 5, 3000])
@pytest.mark.parametrize("dtype", [np.uint32, np.uint64, np.int64])
def test_keys_are_numbered_and_found_though_they_differ_only_in_their_lowest_bits(n, dtype):
    rng = np.random.default_rng(0)
    high = rng.integers(np.iinfo(dtype).max - 9, size=300, dtype=dtype)
    hashes = rng.choice(high, n) + rng.integers(9, size=n, dtype=dtype)
    keys, indices = distinct_hashes(hashes)
    assert keys.tolist() == sorted(set(hashes.tolist()))
    np.testing.assert_array_equal(keys[indices], hashes)
    expected = np.where(indices % 2, ABSENT, indices // 2)
    np.testing.assert_array_equal(find_sorted(keys[::2], hashes), expected)


@pytest.mark.parametrize("n_rows", [20, 10**6])
def test_the_rows_read_of_a_short_or_a_long_table(n_rows):
    rows = np.random.default_rng(0).integers(20, size=(6, 3))
    distinct, indices = distinct_rows(rows, n_rows)
    assert distinct.tolist() == sorted(set(rows.flat))
    np.testing.assert_array_equal(distinct[indices], rows)
