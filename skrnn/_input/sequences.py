"""What the input reader returns: the user's rows, checked, and the kind that they are."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum
from itertools import pairwise
from typing import Any, Self

import numpy as np
from scipy.sparse import issparse

from skrnn._core.arrays import Ints
from skrnn._persistence.parts import register


class Kind(Enum):
    """The names are saved with a model; the values are for error messages."""

    DOCUMENTS = "documents (strings)"
    TOKENS = "lists of tokens"
    IDS = "sequences of token ids"
    FEATURES = "lists of token features"
    NUMERIC = "numeric sequences"
    TABLE = "a table of features"
    RECORDS = "a frame of text, categories and numbers"


register("kind", Kind, lambda kind: {"name": kind.name}, lambda name: Kind[name])


@dataclass(frozen=True)
class Sequences:
    """`rows` holds, by kind:

    DOCUMENTS   a list of str
    TOKENS      a list of sequences of str
    IDS         a list of 1-D int64 arrays
    FEATURES    a list of sequences of dicts, or of lists of str
    NUMERIC     a list of (time, features) float arrays
    TABLE       a 2-D float array or a CSR matrix
    RECORDS     a list of tuples of cells: each a str, a list of str, a float, or None if empty
    """

    kind: Kind
    rows: Any
    name: str = "X"
    """What the caller calls it, for error messages."""

    def __len__(self) -> int:
        return self.rows.shape[0] if self.kind is Kind.TABLE else len(self.rows)

    def __getitem__(self, chosen: Ints) -> Self:
        rows = self.rows[chosen] if self.kind is Kind.TABLE else [self.rows[i] for i in chosen]
        return type(self)(self.kind, rows)

    @property
    def n_features(self) -> int | None:
        """The width of a time step, where that is a vector of numbers."""
        if self.kind is Kind.TABLE:
            return self.rows.shape[1]
        return self.rows[0].shape[1] if self.kind is Kind.NUMERIC else None

    @property
    def sizes(self) -> Ints:
        """About how many tokens or numbers each row has."""
        if issparse(self.rows):
            return np.diff(self.rows.indptr)
        if self.kind is Kind.RECORDS:
            return np.fromiter(map(_size_of_record, self.rows), np.int64, len(self))
        lengths = np.fromiter(map(len, self.rows), np.int64, len(self))
        if self.kind is Kind.DOCUMENTS:
            return lengths // 4
        return lengths * self.rows[0].shape[1] if self.kind is Kind.NUMERIC else lengths

    def chunks(self, size: int) -> Iterator[Self]:
        """Consecutive parts of about `size` tokens or numbers, so that no copy of all X is made."""
        chunk_of_row = (self.sizes + 1).cumsum() // size
        (lasts,) = (chunk_of_row[1:] != chunk_of_row[:-1]).nonzero()
        for start, stop in pairwise([0, *(lasts + 1).tolist(), len(self)]):
            yield type(self)(self.kind, self.rows[start:stop])


def _size_of_record(cells: tuple[Any, ...]) -> int:
    strings = sum(len(cell) for cell in cells if isinstance(cell, str))
    return len(cells) + strings // 4 + sum(len(cell) for cell in cells if isinstance(cell, list))
