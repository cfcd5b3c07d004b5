"""A text file as lines of fields, which are found a block of lines at a time.

Only spaces and tabs separate fields: `str.split` would also cut a word at a no-break space.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from skrnn._core.arrays import Ints
from skrnn.io._files import FilePath, read_blocks

_LINES_PER_BLOCK = 16_000
"""A block's arrays should stay in the cache."""


class FieldBlock(NamedTuple):
    """Some lines, none of them blank. A field is a span of `data`, which is UTF-8."""

    data: bytes
    starts: Ints
    lengths: Ints
    """`starts` and `lengths` have an entry for each field."""
    numbers: Ints
    first_fields: Ints
    n_fields: Ints
    """`numbers`, `first_fields` and `n_fields` have an entry for each line."""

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


def field_blocks(path: FilePath, encoding: str) -> Iterator[FieldBlock]:
    """The file's lines. A heading, which opens with a backslash, has a block to itself."""
    for number, data in read_blocks(path, encoding, _LINES_PER_BLOCK):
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
        headings = np.flatnonzero(codes[starts[bounds[filled]]] == ord("\\"))
        for first, stop in pairwise(sorted({0, *headings, *(headings + 1), len(filled)})):
            lines = filled[first:stop]
            yield FieldBlock(data, starts, lengths, number + lines, bounds[lines], n_fields[lines])
