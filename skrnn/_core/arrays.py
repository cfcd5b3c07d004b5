"""The array types: NumPy's, by name, and `Ragged` for sequences of unequal length."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

Array = NDArray[Any]
Bools = NDArray[np.bool_]
Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Hashes = NDArray[np.uint64]


@dataclass(frozen=True)
class Ragged:
    """Row i is ``values[offsets[i]:offsets[i + 1]]``. A value may itself be a vector."""

    values: Array
    offsets: Ints

    @classmethod
    def from_lengths(cls, values: Array, lengths: Sequence[int] | Ints) -> Self:
        offsets = np.zeros(len(lengths) + 1, np.int64)
        np.cumsum(lengths, out=offsets[1:])
        return cls(values, offsets)

    @classmethod
    def from_rows(cls, rows: Sequence[Array] | Array) -> Self:
        return cls.from_lengths(np.concatenate(rows), [len(row) for row in rows])

    @classmethod
    def one_per_row(cls, values: Array) -> Self:
        return cls(values, np.arange(len(values) + 1))

    @classmethod
    def from_strings(cls, strings: Sequence[str]) -> Self:
        """UTF-8 bytes. In a NumPy string array, every string would be as wide as the longest."""
        encoded = [string.encode("utf-8", "surrogatepass") for string in strings]
        return cls.from_lengths(np.frombuffer(b"".join(encoded), np.uint8), list(map(len, encoded)))

    def to_strings(self) -> list[str]:
        data = self.values.tobytes()
        bounds = pairwise(self.offsets.tolist())
        return [data[start:stop].decode("utf-8", "surrogatepass") for start, stop in bounds]

    def to_csr(self, n_columns: int, data: Array | None = None) -> csr_array:
        """A matrix that has `data`, or ones, in the columns that each row lists."""
        data = np.ones(len(self.values), np.float32) if data is None else data
        return csr_array((data, self.values, self.offsets), shape=(len(self), n_columns))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __iter__(self) -> Iterator[Array]:
        return (self.values[start:stop] for start, stop in pairwise(self.offsets.tolist()))

    def __getitem__(self, rows: Ints) -> Self:
        indices = ranges(self.offsets[rows], self.offsets[rows + 1] - self.offsets[rows])
        return type(self)(self.values[indices.values], indices.offsets)

    @property
    def lengths(self) -> Ints:
        return self.offsets[1:] - self.offsets[:-1]

    def row_of_values(self) -> Ints:
        """For each value, the row that holds it."""
        return np.repeat(np.arange(len(self)), self.lengths)

    def positions(self) -> Ints:
        """For each value, its position in its row."""
        return np.arange(len(self.values)) - np.repeat(self.offsets[:-1], self.lengths)

    def sums(self) -> Array:
        """Each row's sum: of flags, or of integers, which may wrap around."""
        running = np.cumsum(self.values)
        return np.diff(np.concatenate([np.zeros(1, running.dtype), running])[self.offsets])

    def with_values(self, values: Array) -> Self:
        return type(self)(values, self.offsets)

    def where(self, keep: Bools) -> Self:
        """The same rows, with only the values to keep."""
        return type(self)(self.values[keep], np.concatenate([[0], np.cumsum(keep)])[self.offsets])


Targets = Array | Ragged
"""y as numbers: an entry for each sequence or, if ragged, for each token."""


def ranges(starts: Ints, lengths: Ints) -> Ragged:
    """Row i is the `lengths[i]` whole numbers from `starts[i]` on."""
    shifts = np.repeat(starts - (np.cumsum(lengths) - lengths), lengths)
    return Ragged.from_lengths(shifts + np.arange(len(shifts)), lengths)


def scatter(array: Array, indices: Ints, size: int, axis: int = -1) -> Array:
    """The array made `size` long on one axis, with its entries at those indices among zeros."""
    wider = np.zeros((*np.moveaxis(array, axis, -1).shape[:-1], size), array.dtype)
    wider[..., indices] = np.moveaxis(array, axis, -1)
    return np.ascontiguousarray(np.moveaxis(wider, -1, axis))


def object_array(items: Sequence[object]) -> Array:
    """A 1-D array of the items. `np.array` would make rows of equal length a 2-D one."""
    return np.fromiter(items, dtype=object, count=len(items))
