"""Look up the words of a UTF-8 text without making a string of each, which would take longer.

A word shorter than 16 bytes, once padded, is two 64-bit integers.
"""

from collections.abc import Sequence

import numpy as np

from skrnn._core.arrays import Array, Ints, Ragged
from skrnn._core.perfect_hash import PerfectHash
from skrnn._core.search import ABSENT

_WIDTH = 16
# Row n sets every byte from the nth on to 0xFF, which UTF-8 never holds.
_PADDING = np.triu(np.full((_WIDTH + 1, _WIDTH), 0xFF, np.uint8)).view("<i8")
_ODD_MULTIPLIER = 0x2545F4914F6CDD1D


class WordIndex:
    def __init__(self, words: Sequence[str]) -> None:
        encoded = Ragged.from_strings(words)
        self.numbers = {word: number for number, word in enumerate(words)}
        keys, heads = _keys(encoded.values.tobytes(), encoded.offsets[:-1], encoded.lengths)
        self.index = PerfectHash(keys)
        self.heads = np.append(heads, 0)  # so that ABSENT is a valid index, even with no words

    def find(self, data: bytes, starts: Ints, lengths: Ints) -> Ints:
        """For each of these spans of the data, its index among the words, or ABSENT."""
        keys, heads = _keys(data, starts, lengths)
        numbers = self.index.find(keys)
        is_sure = (self.heads.take(numbers) == heads) & (lengths < _WIDTH)
        unsure = np.flatnonzero(~is_sure & (numbers != ABSENT))
        numbers[unsure] = [
            self.numbers.get(data[start : start + length].decode("utf-8", "surrogatepass"), ABSENT)
            for start, length in zip(starts[unsure].tolist(), lengths[unsure].tolist(), strict=True)
        ]
        return numbers


def sixteen_bytes(data: bytes, starts: Ints) -> Array:
    """(starts, 2): the bytes from each start on, as little-endian integers. Zeros follow."""
    windows = np.ndarray(len(data) + 1, f"V{_WIDTH}", data + bytes(_WIDTH), strides=(1,))
    return windows[starts].view("<i8").reshape(-1, 2)


def _keys(data: bytes, starts: Ints, lengths: Ints) -> tuple[Ints, Ints]:
    """Each word's key, and its first eight bytes. Together they determine the next eight."""
    padded = sixteen_bytes(data, starts)
    padded |= _PADDING.take(lengths, axis=0, mode="clip")
    heads, tails = padded.T
    return heads * _ODD_MULTIPLIER + tails, heads
