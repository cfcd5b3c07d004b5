"""Look up the words of documents without making a string of each, which would take longer.

A word shorter than 16 bytes of UTF-8, once padded, is two 64-bit integers.
"""

import numpy as np

from skrnn._core.arrays import Ints, Ragged
from skrnn._core.perfect_hash import PerfectHash
from skrnn._core.search import ABSENT

_WIDTH = 16
# Row n sets every byte from the nth on to 0xFF, which UTF-8 never holds.
_PADDING = np.triu(np.full((_WIDTH + 1, _WIDTH), 0xFF, np.uint8)).view("<i8")
_ODD_MULTIPLIER = 0x2545F4914F6CDD1D
_IS_IN_WORD = bytes(not bytes([byte]).isspace() for byte in range(256))


class WordIndex:
    def __init__(self, numbers: dict[str, int]) -> None:
        """`numbers` gives each word its position in the dict."""
        encoded = Ragged.from_strings(list(numbers))
        keys, self.heads = _keys(encoded.values.tobytes(), encoded.offsets[:-1], encoded.lengths)
        self.numbers, self.index = numbers, PerfectHash(keys)

    def scan(self, documents: list[str]) -> Ragged:
        """The number, or ABSENT, of each word between ASCII white space."""
        encoded = [each.encode("utf-8", "surrogatepass") for each in documents]
        data = b" ".join([b"", *encoded, b""])
        is_in_word = np.frombuffer(data.translate(_IS_IN_WORD), bool)
        edges = np.flatnonzero(is_in_word[1:] != is_in_word[:-1])
        starts, lengths = edges[::2] + 1, edges[1::2] - edges[::2]

        keys, heads = _keys(data, starts, lengths)
        numbers = self.index.find(keys)
        is_sure = (self.heads.take(numbers) == heads) & (lengths < _WIDTH)
        unsure = np.flatnonzero(~is_sure & (numbers != ABSENT))
        numbers[unsure] = [
            self.numbers.get(data[start : start + length].decode("utf-8", "surrogatepass"), ABSENT)
            for start, length in zip(starts[unsure].tolist(), lengths[unsure].tolist(), strict=True)
        ]
        document_bounds = np.cumsum([0, *(len(each) + 1 for each in encoded)])
        return Ragged(numbers, np.searchsorted(starts, document_bounds))


def _keys(data: bytes, starts: Ints, lengths: Ints) -> tuple[Ints, Ints]:
    """Each word's key, and its first eight bytes. Together they determine the next eight."""
    windows = np.ndarray(len(data) + 1, f"V{_WIDTH}", data + bytes(_WIDTH), strides=(1,))
    padded = windows[starts].view("<i8").reshape(-1, 2)
    padded |= _PADDING.take(lengths, axis=0, mode="clip")
    heads, tails = padded.T
    return heads * _ODD_MULTIPLIER + tails, heads
