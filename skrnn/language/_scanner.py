"""Look up the words of many documents or token lists at once, in one buffer of UTF-8 bytes."""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from skrnn._core.arrays import Ragged
from skrnn.text.word_index import WordIndex

_IS_IN_WORD = bytes(not bytes([byte]).isspace() for byte in range(256))


def scan_documents(documents: list[str], words: WordIndex) -> Ragged:
    """The index in `words`, or ABSENT, of each word between ASCII white space."""
    encoded = [each.encode("utf-8", "surrogatepass") for each in documents]
    data = b" ".join([b"", *encoded, b""])
    is_in_word = np.frombuffer(data.translate(_IS_IN_WORD), bool)
    edges = np.flatnonzero(is_in_word[1:] != is_in_word[:-1])
    starts, lengths = edges[::2] + 1, edges[1::2] - edges[::2]
    document_bounds = np.cumsum([0, *(len(each) + 1 for each in encoded)])
    return Ragged(words.find(data, starts, lengths), np.searchsorted(starts, document_bounds))


def scan_tokens(rows: list[Sequence[str]], words: WordIndex) -> Ragged:
    """The index in `words`, or ABSENT, of each token."""
    row_lengths = list(map(len, rows))
    joined = "\0".join(["", *map("\0".join, compress(rows, row_lengths)), ""])
    data = joined.encode("utf-8", "surrogatepass")
    cuts = np.flatnonzero(np.frombuffer(data, np.uint8) == 0)
    if len(cuts) != sum(row_lengths) + 1:  # a token holds NUL itself
        sizes = Ragged.from_strings([token for row in rows for token in row]).lengths
        cuts = np.append(0, np.cumsum(sizes + 1))
    starts = cuts[:-1] + 1
    return Ragged.from_lengths(words.find(data, starts, cuts[1:] - starts), row_lengths)
