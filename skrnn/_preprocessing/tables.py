"""Tables: of text, categories and numbers, or sparse."""

from dataclasses import field, replace
from functools import partial
from itertools import zip_longest
from typing import Self

import numpy as np
from scipy.sparse import csr_array, issparse

from skrnn._core.arrays import Ragged
from skrnn._core.caching import cached_property
from skrnn._core.rules import Jobs
from skrnn._input.records import RecordReader
from skrnn._input.sequences import Kind, Sequences
from skrnn._persistence.parts import saved_part
from skrnn._preprocessing.base import Preprocessor
from skrnn._preprocessing.rows import Rows, joined_texts
from skrnn._preprocessing.text import TextPreprocessor, split_in_parallel
from skrnn.text._encoders.encoding import Encoder
from skrnn.text.tokens import Tokenizer, Tokens, intern

START_OF_TEXT = "\x1e\x1e"
"""A kind of white space, so no word holds it, and an encoder skips it."""


@saved_part(
    "table_preprocessor",
    "tokenizer encoder dtype numbers categories texts start_tokens encodes_apart",
)
class TablePreprocessor(TextPreprocessor):
    """A row's texts stand end to end, each after a start token. Every featurizer of text then works
    on a table, and a row whose texts are empty still has a step."""

    dtype: str = "float32"
    numbers: list[int] = field(default_factory=list)
    """This and the next two are the indices of the columns of each type. One that was empty at
    first is among both the numbers and the categories, and its cells go where they fit."""
    categories: list[int] = field(default_factory=list)
    texts: list[int] = field(default_factory=list)
    start_tokens: list[str] = field(default_factory=list)
    """One for each text."""
    encodes_apart: bool = True
    """Whether an encoder reads each text by itself, so that their vectors can be compared."""

    @classmethod
    def of(cls, reader: RecordReader, tokenizer: Tokenizer, encoder: Encoder | None) -> Self:
        numbers, categories, texts = (
            [i for i, each in enumerate(reader.column_types) if each == kind]
            for kind in ("number", "category", "text")
        )
        columns = numbers + reader.unsettled, categories, texts, [START_OF_TEXT] * len(texts)
        return cls(tokenizer, encoder if texts else None, "float32", *columns)

    @cached_property
    def has_tokens(self) -> bool:  # type: ignore[override]
        return bool(self.start_tokens)

    def rows(self, sequences: Sequences, n_jobs: Jobs = 1) -> Rows:
        table = sequences.rows
        if sequences.kind is Kind.TABLE:
            return Rows(numbers=table.toarray() if issparse(table) else table)
        rows = self._joined_texts(sequences, n_jobs) if self.has_tokens else Rows()
        names = ([f"{i}={_if(str, row[i]) or ''}" for i in self.categories] for row in table)
        numbers = np.array([[_if(float, row[i]) for i in self.numbers] for row in table], float)
        return replace(rows, categories=intern(names), numbers=numbers)

    def _joined_texts(self, sequences: Sequences, n_jobs: Jobs) -> Rows:
        n_texts = len(self.start_tokens)
        split = partial(_split_cells, self.tokenizer, self.texts, self.start_tokens)
        written = split_in_parallel(split, sequences, n_jobs)
        keys = self.tokenizer.normalised(written)
        columns = np.repeat(np.arange(len(keys), dtype=np.int32) % n_texts, keys.index.lengths)
        n_apart = n_texts if self.encodes_apart else 1
        written, keys = joined_texts(written, n_texts // n_apart), joined_texts(keys, n_texts)
        cells = (row[i] or [] for row in sequences.rows for i in self.texts)
        rows = self._text_rows(cells, written, keys, n_apart)
        return replace(rows, text_columns=Ragged(columns, rows.offsets))


def _if(kind: type, cell: object) -> object:
    return cell if isinstance(cell, kind) else None


def _split_cells(tokenizer: Tokenizer, texts: list[int], starts: list[str], X: Sequences) -> Tokens:
    """A row of tokens for each cell of text."""
    return intern(
        [start, *(tokenizer.split(cell) if isinstance(cell, str) else cell or [])]
        for row in X.rows
        for start, cell in zip_longest(starts, [row[i] for i in texts])
    )


@saved_part("sparse_preprocessor", "dtype")
class SparsePreprocessor(Preprocessor):
    dtype: str = "float64"

    def rows(self, sequences: Sequences, n_jobs: Jobs = 1) -> Rows:
        table = csr_array(sequences.rows, copy=True)
        table.sum_duplicates()
        table.data[np.isnan(table.data)] = 0  # a missing value is left out of the bag
        table.eliminate_zeros()
        return Rows(sparse=table)
