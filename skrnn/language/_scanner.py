"""Split documents at white space and look the words up, without making a string of each.

Making those strings would take longer than scoring them with an n-gram model. Here the text is
an array of UTF-8 bytes, and a word of up to 16 bytes is its length and two 64-bit integers.
"""

import re

import numpy as np

from skrnn._core.arrays import Ints, Ragged
from skrnn._core.search import ABSENT, HashIndex
from skrnn.text.vocabulary import Vocabulary

_IS_IN_WORD = bytes(byte >= 128 or not chr(byte).isspace() for byte in range(256))
_WIDE_SPACE = re.compile(r"[^\S\x00-\x7f]")
_FIRST_BYTES = np.array([(1 << 8 * n) - 1 for n in range(9)], np.uint64).view(np.int64)
_ODD_MULTIPLIER = 0x2545F4914F6CDD1D


class Scanner:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self.vocabulary = vocabulary
        words = Ragged.from_strings(list(vocabulary.numbers))
        self.lengths = words.lengths
        keys, self.heads = _keys(words.values.tobytes(), words.offsets[:-1], self.lengths)
        self.index = HashIndex(keys)

    def numbers(self, documents: list[str]) -> Ragged:
        """What the vocabulary's `encode` gives for the words that `str.split` finds."""
        encoded = [
            (each if each.isascii() else _WIDE_SPACE.sub(" ", each)).encode(
                "utf-8", "surrogatepass"
            )
            for each in documents
        ]
        data = b" ".join([b"", *encoded, b""])
        is_in_word = np.frombuffer(data.translate(_IS_IN_WORD), bool)
        edges = np.flatnonzero(is_in_word[1:] != is_in_word[:-1]) + 1
        starts, stops = edges[::2], edges[1::2]
        lengths = stops - starts

        keys, heads = _keys(data, starts, lengths)
        numbers = self.index.find(keys)
        is_match = (self.heads[numbers] == heads) & (self.lengths[numbers] == lengths)
        unsure = np.flatnonzero((numbers != ABSENT) & ~(is_match & (lengths <= 16)))
        spans = zip(starts[unsure].tolist(), stops[unsure].tolist(), strict=True)
        words = [data[start:stop].decode("utf-8", "surrogatepass") for start, stop in spans]
        numbers[unsure] = self.vocabulary.look_up(words)
        document_bounds = np.cumsum([0, *(len(each) + 1 for each in encoded)])
        return Ragged(numbers, np.searchsorted(starts, document_bounds))


def _keys(data: bytes, starts: Ints, lengths: Ints) -> tuple[Ints, Ints]:
    """Each word's key, and its first eight bytes. Together they fix the next eight."""
    eights = np.ndarray(len(data) + 9, "<i8", data + bytes(16), strides=(1,))
    heads = eights[starts] & _FIRST_BYTES.take(lengths, mode="clip")
    tails = eights[starts + 8] & _FIRST_BYTES.take(lengths - 8, mode="clip")
    return heads * _ODD_MULTIPLIER + tails, heads
