"""Find lists of known names in rows of tokens, by the hashes of token n-grams.

A name and an n-gram are both hashed without their white space, so "U.S." matches however a text is
split. An n-gram's hash follows from those of its tokens:

    hash(s + t) = (hash(s) - 1) * BASE^len(t) + hash(t)        (mod 2^64)
"""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array

from skrnn._core.arrays import Ints, ranges
from skrnn._core.hashing import combine
from skrnn._core.search import ABSENT, find_sorted
from skrnn._input.rows import is_frame
from skrnn._input.tags import as_list
from skrnn._persistence.parts import saved_part
from skrnn.text.hashing import BASE, hash_strings
from skrnn.text.spellings import fold_case
from skrnn.text.tokens import Tokenizer, Tokens


@saved_part("name_lists", "hashes lists n_lists longest miss_rate")
class NameLists:
    """Each key has two lists: its names in folded case, and as they were written."""

    hashes: Ints
    """For each entry, twice its 64-bit hash, plus 1 if it is as written. Sorted."""
    lists: Ints
    """The list that each entry is in."""
    n_lists: int
    longest: int
    """The most characters in a name."""
    miss_rate: float = 0.0
    """The fraction of the names that each sentence, by its hash, treats as unlisted."""

    @classmethod
    def of(cls, lexicon: Mapping[Any, Any], tokenizer: Tokenizer) -> Self:
        hashes, longest = [], 0
        for key, given in lexicon.items():
            names = list(map(tokenizer.rules.normalise, _checked_names(key, given)))
            longest = max(longest, max(map(len, map(fold_case, names)), default=0))
            for is_written, spelling in enumerate(_spellings(names)):
                hashes.append(2 * hash_strings(list(set(spelling)), np.uint64) + is_written)
        lists = np.arange(len(hashes), dtype=np.int32).repeat(list(map(len, hashes)))
        order = np.argsort(every := np.concatenate(hashes), kind="stable")
        return cls(every[order], lists[order], len(hashes), longest)

    def for_training(self) -> Self:
        """With gaps, so that training too meets a listed name inside a longer, unlisted one."""
        return replace(self, miss_rate=0.4)

    def find(self, tokens: Tokens) -> csr_array:
        """(tokens, 4 * lists): whether a token is inside, begins, ends or is a name in a list.

        A match that lies within a longer one is left out. Others may overlap.
        """
        stops, hashes = self._longest_matches(tokens)
        firsts = np.flatnonzero(stops > np.maximum.accumulate(np.append(0, stops))[:-1])
        wanted = (2 * hashes[:, firsts] + np.array([[0], [1]], np.uint64)).ravel()
        low, high = self.hashes.searchsorted(wanted), self.hashes.searchsorted(wanted, "right")
        lists = self.lists[ranges(low, high - low).values]
        firsts = np.tile(firsts, 2).repeat(high - low)
        covered = ranges(firsts, stops[firsts] - firsts)
        begins = covered.positions() == 0
        columns = 4 * lists.repeat(covered.lengths) + begins + 2 * np.roll(begins, -1)
        cells = np.ones(len(columns), bool), (covered.values, columns)
        return csr_array(cells, (len(stops), 4 * self.n_lists)).astype(np.float32)

    def _longest_matches(self, tokens: Tokens) -> tuple[Ints, Ints]:
        """For each token, where the longest name from it stops, or 0; and that text's hashes."""
        spellings, index = _spellings(tokens.types), tokens.index
        own = np.array([hash_strings(each, np.uint64) for each in spellings])[:, index.values]
        lengths = np.array([list(map(len, each)) for each in spellings], int)[:, index.values]
        powers, is_printed = np.uint64(BASE) ** lengths.astype(np.uint64), lengths[0] > 0
        offsets = np.append(0, np.maximum(lengths[0], 1).cumsum())
        limits = offsets.searchsorted(offsets[:-1] + self.longest, "right") - 1
        room = np.minimum(limits, index.offsets[1:].repeat(index.lengths)) - np.arange(len(limits))
        hashes, matched, stops = np.ones_like(own), np.zeros_like(own), np.zeros_like(room)
        for n in range(room.max(initial=0)):
            firsts = np.flatnonzero(is_printed & (room > n))
            hashes[:, firsts] = (hashes[:, firsts] - 1) * powers[:, firsts + n] + own[:, firsts + n]
            is_name = find_sorted(self.hashes, 2 * hashes[0, firsts]) != ABSENT
            if self.miss_rate:
                sentences = tokens.row_hashes[index.row_of_values()[firsts]]
                is_name &= combine(sentences, hashes[0, firsts]) >= self.miss_rate * 2.0**64
            found = firsts[is_name & is_printed[firsts + n]]
            stops[found], matched[:, found] = found + n + 1, hashes[:, found]
        return stops, matched


def _spellings(strings: list[str]) -> list[list[str]]:
    """The strings without white space: in folded case, and as written."""
    return [["".join(s.split()) for s in each] for each in (map(fold_case, strings), strings)]


def _checked_names(key: object, given: Any) -> list[str]:
    if not isinstance(names := as_list(given), Collection) or is_frame(names) or type(names) is str:
        raise ValueError(f"lexicon[{key!r}] must be a list of names; got {given!r:.80}.")
    rows = [name if isinstance(name, list | tuple) else [name] for name in map(as_list, names)]
    for name, tokens in zip(names, rows, strict=True):
        if not all(isinstance(token, str) for token in tokens):
            raise ValueError(
                f"lexicon[{key!r}] has the entry {name!r:.80}. A name must be a string, or a list "
                "of tokens that are strings."
            )
    return list(map(" ".join, rows))
