"""Read text from an iterator or an open file, a chunk of rows at a time."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from operator import length_hint
from typing import Any

from scipy.sparse import issparse

from skrnn._input.rows import is_sequence
from skrnn._input.sequences import Kind, Sequences
from skrnn._input.text import read_text

_ROW_NUMBER = re.compile(r"(?<=^X\[)\d+")


def is_stream(X: Any) -> bool:
    """Whether X gives its rows one by one, and need not hold them."""
    is_held = isinstance(X, Sequence | Mapping | Set) or hasattr(X, "__array__") or issparse(X)
    return isinstance(X, Iterable) and not is_held


def without_line_ends(X: Any) -> Any:
    """The lines of an open file, or any other X as it is."""
    return _lines(X) if hasattr(X, "readline") else X


def _lines(file: Iterable[str | bytes]) -> Iterator[str]:
    n_lines = 0
    try:
        for line in file:
            if isinstance(line, bytes):
                raise ValueError("X is a file opened in binary mode. Open it as text: mode='rt'.")
            n_lines += 1
            yield line.removesuffix("\n").removesuffix("\r")
    except UnicodeDecodeError as error:
        # A file is decoded a block ahead of its lines.
        error.reason += f", in X[{n_lines}] or soon after. Open the file with the correct encoding="
        raise


class TextStream:
    """Reads rows as `read_text` would read the list of them all, and raises the same errors."""

    def __init__(self, estimator: Any, rows: Iterable[Any], fitted_kind: Kind | None) -> None:
        self.estimator, self.rows, self.fitted_kind = estimator, rows, fitted_kind
        self.kind = fitted_kind
        """None until a row shows it. An empty list could be one of tokens or one of ids."""
        self.n_rows = 0
        self._model_row: dict[int, Any] = {}
        """The first row to show the kind, by its number. Each later chunk is read after it."""

    def chunks(self, size: int) -> Iterator[Sequences]:
        """Consecutive parts of about `size` tokens."""
        chunk, n_tokens = [], 0.0
        for row in self.rows:
            chunk.append(row)
            n_tokens += 1 + (len(row) / 4 if isinstance(row, str) else length_hint(row))
            if n_tokens >= size:
                yield self._read(chunk)
                chunk, n_tokens = [], 0.0
        if chunk:
            yield self._read(chunk)

    def _read(self, chunk: list[Any]) -> Sequences:
        numbers = range(self.n_rows, self.n_rows + len(chunk))
        self.n_rows += len(chunk)
        if self.kind is None and all(map(_is_empty_list, chunk)):
            self._model_row = self._model_row or {numbers[0]: chunk[0]}
            return Sequences(Kind.TOKENS, chunk)
        before = self._model_row
        try:
            sequences = read_text(self.estimator, [*before.values(), *chunk], self.fitted_kind)
        except ValueError as error:
            in_stream = [*before, *numbers]
            error.args = (_ROW_NUMBER.sub(lambda found: str(in_stream[int(found[0])]), str(error)),)
            raise
        if self.kind is None:
            i = next(i for i, row in enumerate(chunk) if not _is_empty_list(row))
            self.kind, self._model_row = sequences.kind, {numbers[i]: chunk[i]}
        return Sequences(sequences.kind, sequences.rows[len(before) :])


def _is_empty_list(row: Any) -> bool:
    return is_sequence(row) and not len(row)
