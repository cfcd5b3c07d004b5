"""A text file as lines of fields, which are found a block of lines at a time.

Only spaces and tabs separate fields: `str.split` would also cut a word at a no-break space.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from skrnn._core.arrays import Ints
from skrnn.io._files import FilePath, read_blocks

_LINES_PER_BLOCK = 16_000
"""A block's arrays should stay in the cache."""


@dataclass(frozen=True)
class FieldBlock:
    """Some lines, none of them blank. A field is a span of `data`, which is UTF-8."""

    data: bytes
    starts: Ints
    lengths: Ints
    """`starts` and `lengths` have an entry for each field."""
    numbers: Ints
    first_fields: Ints
    n_fields: Ints
    """`numbers`, `first_fields` and `n_fields` have an entry for each line."""

    @classmethod
    def split(cls, data: bytes, first_number: int) -> Self:
        """Find the fields of whole lines, each with its "\\n"."""
        codes = np.frombuffer(data, np.uint8)
        is_line_end = codes == ord("\n")
        stops = np.flatnonzero(is_line_end | (codes == ord(" ")) | (codes == ord("\t")))
        starts = np.append(0, stops + 1)[:-1]
        lengths = stops - starts
        # Line i has the fields from bounds[i] up to bounds[i + 1].
        bounds = np.append(0, np.flatnonzero(is_line_end.take(stops)) + 1)
        if not lengths.all():
            kept = np.flatnonzero(lengths)
            starts, lengths, bounds = starts[kept], lengths[kept], kept.searchsorted(bounds)
        n_fields = np.diff(bounds)
        filled = np.flatnonzero(n_fields)
        return cls(data, starts, lengths, first_number + filled, bounds[filled], n_fields[filled])

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, rows: slice) -> Self:
        return replace(
            self,
            numbers=self.numbers[rows],
            first_fields=self.first_fields[rows],
            n_fields=self.n_fields[rows],
        )

    def spans(self, fields: Ints) -> tuple[bytes, Ints, Ints]:
        return self.data, self.starts.take(fields), self.lengths.take(fields)

    def strings(self, fields: Ints) -> list[str]:
        data, starts, lengths = self.spans(fields)
        bounds = zip(starts.tolist(), (starts + lengths).tolist(), strict=True)
        return [data[start:stop].decode() for start, stop in bounds]

    def text(self, row: int) -> str:
        """A line, from its first field to its last."""
        start = self.starts[self.first_fields[row]]
        return self.data[start : self.data.index(b"\n", start)].rstrip(b" \t").decode()

    def count_before(self, prefix: str) -> int:
        """How many lines come before the first that opens with this ASCII character."""
        openings = np.frombuffer(self.data, np.uint8).take(self.starts.take(self.first_fields))
        return int(np.append(openings == ord(prefix), True).argmax())


class LineCursor:
    """A reader of a file's lines, one at a time or in runs, that skips the blank ones."""

    def __init__(self, path: FilePath, encoding: str) -> None:
        blocks = read_blocks(path, encoding, _LINES_PER_BLOCK)
        self._blocks = filter(len, (FieldBlock.split(data, number) for number, data in blocks))
        self._block, self._row = FieldBlock.split(b"", 1), 0
        self.number, self.line = 1, ""
        """The latest line to have been read."""

    def next_line(self) -> str | None:
        """The next line, or None at the end of the file."""
        if not self._has_more():
            return None
        self._advance(1)
        return self.line

    def runs_before(self, prefix: str) -> Iterator[FieldBlock]:
        """The lines up to the next that opens with this character, or to the end of the file."""
        while self._has_more():
            unread = self._block[self._row :]
            if not (size := unread.count_before(prefix)):
                return
            self._advance(size)
            yield unread[:size]

    def _has_more(self) -> bool:
        if self._row == len(self._block) and (block := next(self._blocks, None)):
            self._block, self._row = block, 0
        return self._row < len(self._block)

    def _advance(self, n_lines: int) -> None:
        self._row += n_lines
        self.number = int(self._block.numbers[self._row - 1])
        self.line = self._block.text(self._row - 1)
