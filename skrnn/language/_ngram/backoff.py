"""An n-gram model in the back-off form that ARPA files hold:

    ln P(w | h) = log_prob(h w)                                       if h w is listed
                = log_backoff(h) + ln P(w | h less its first symbol)  if not

A context that is not listed has a log_backoff of 0.
"""

import numpy as np

from skrnn._core.arrays import Floats, Ints, Ragged, ranges
from skrnn._core.caching import cached_property
from skrnn._core.mapped import StaysMapped
from skrnn._core.perfect_hash import PerfectHash
from skrnn._core.search import ABSENT, find_sorted
from skrnn._persistence.parts import saved_part
from skrnn.language._ngram.trie import SYMBOL_BITS, make_keys, symbols_of
from skrnn.language._symbols import BOUNDARY, preceding

_MIN_KEYS_TO_HASH = 2000
_FLAT_ENTRY = np.dtype([("key", np.int64), ("log_prob", float), ("log_backoff", float)])
# As arrays, which NumPy need not convert at each call.
_SYMBOL_BITS, _ABSENT = np.array(SYMBOL_BITS), np.array(ABSENT)


@saved_part("backoff_table", "keys log_probs log_backoffs")
class BackoffTable(StaysMapped):
    """For each order, the listed n-grams' keys (see `trie`), log-probabilities and log back-offs.

    Logarithms are natural. The top order has no back-off weights. The unigram BOUNDARY has the
    probability of the end marker and the back-off weight of the start marker.
    """

    keys: list[Ints]
    log_probs: list[Floats]
    log_backoffs: list[Floats]

    @property
    def order(self) -> int:
        return len(self.keys)

    def score(self, symbols: Ints, bos: bool = True) -> Floats:
        """ln P of each symbol. Each order updates the positions whose context it lists."""
        symbols = symbols.astype(np.intp)  # or NumPy would convert them for each look-up
        scores, previous = self.log_probs[0][symbols], preceding(symbols)
        continues = np.append(symbols[:-1] != BOUNDARY, False)
        positions = np.arange(len(symbols)) if bos else np.flatnonzero(previous != BOUNDARY)
        contexts = previous[positions]
        for k in range(1, self.order):
            numbers = self._find(k, make_keys(contexts, symbols[positions]))
            scores[positions] += self.log_backoffs[k - 1][contexts]
            listed = np.flatnonzero(numbers != ABSENT)
            positions, numbers = positions[listed], numbers[listed]
            scores[positions] = self.log_probs[k][numbers]
            # Each n-gram found is the next order's context, at the next position.
            extensible = np.flatnonzero(continues[positions])
            positions, contexts = positions[extensible] + 1, numbers[extensible]
        return scores

    # Decoding keeps a history: (sequences, order - 1). Column k holds the flat index (see
    # `_flat`) of the n-gram that is each sequence's last k + 1 symbols, or ABSENT.

    def start(self, prefixes: Ragged, bos: bool = True) -> Ints:
        history, lengths = np.full((len(prefixes), self.order - 1), ABSENT), prefixes.lengths
        history[:, :1] = BOUNDARY if bos else ABSENT
        # After order - 1 symbols, nothing is left of the history that they began from.
        for back in range(min(self.order - 1, lengths.max()), 0, -1):
            rows = np.flatnonzero(lengths >= back)
            symbols = prefixes.values[prefixes.offsets[rows + 1] - back]
            history[rows] = self.advance(history[rows], symbols)
        return history

    def step(self, history: Ints, symbols: Ints) -> tuple[Floats, Ints]:
        index, flat_log_probs, flat_log_backoffs = self._flat
        contexts = np.ascontiguousarray(history.T)
        keys = contexts << _SYMBOL_BITS
        keys |= symbols
        # Every key with no context becomes the same, so that they all read the same memory.
        indices = index.find(np.maximum(keys, _ABSENT, out=keys))
        scores, listed = flat_log_probs[symbols], indices != _ABSENT
        log_probs, log_backoffs = flat_log_probs[indices], flat_log_backoffs[contexts]
        for k in range(len(contexts)):
            scores += log_backoffs[k]
            np.putmask(scores, listed[k], log_probs[k])
        # The keys have been used, so their memory is reused for the history.
        keys[:1], keys[1:] = symbols, indices[:-1]
        return scores, keys.T

    def next_log_probs(self, history: Ints) -> Floats:
        scores = np.tile(self.log_probs[0], (len(history), 1))
        for k, contexts in enumerate(self._numbers(history), start=1):
            rows = np.flatnonzero(contexts != ABSENT)
            scores[rows] += self.log_backoffs[k - 1][contexts[rows], None]
            # The n-grams that extend a context are adjacent.
            first, stop = self.keys[k].searchsorted(make_keys(contexts[rows] + [[0], [1]], 0))
            numbers, parents = ranges(first, stop - first).values, rows.repeat(stop - first)
            scores[parents, symbols_of(self.keys[k][numbers])] = self.log_probs[k][numbers]
        return scores

    def advance(self, history: Ints, symbols: Ints) -> Ints:
        """Uses the trie, so that the flat table is built only if `step` is called."""
        after = np.empty_like(history)
        after[:, :1] = symbols[:, None]
        for k, contexts in enumerate(self._numbers(history)[:-1], start=1):
            numbers = self._find(k, make_keys(contexts, symbols))
            after[:, k] = np.where(numbers == ABSENT, ABSENT, numbers + self._offsets[k])
        return after

    def _numbers(self, history: Ints) -> Ints:
        """The history as numbers in the trie: (order - 1, sequences)."""
        return np.maximum(history - self._offsets[:-2], ABSENT).T

    def _find(self, k: int, wanted: Ints) -> Ints:
        if len(wanted) < _MIN_KEYS_TO_HASH:
            return find_sorted(self.keys[k], wanted)
        return self._indexes[k].find(wanted)

    @cached_property
    def _indexes(self) -> list[PerfectHash]:
        return [PerfectHash(keys) for keys in self.keys]

    @cached_property
    def _offsets(self) -> Ints:
        """The offset of each order. An n-gram's flat index is its number plus that offset."""
        return np.cumsum([0, *map(len, self.keys)])

    @cached_property
    def _flat(self) -> tuple[PerfectHash, Floats, Floats]:
        """Every order's keys, log-probabilities and log back-offs, by flat index.

        A decoder steps a few hundred beams, so NumPy's call overhead and CPU cache misses dominate.
        Here one look-up searches all orders, and each n-gram's numbers are stored beside its key,
        which holds its context's flat index.
        """
        offsets = self._offsets
        entries = np.zeros(offsets[-1] + 1, _FLAT_ENTRY)  # ABSENT reads the last: a back-off of 0
        keys, log_probs, log_backoffs = entries["key"], entries["log_prob"], entries["log_backoff"]
        np.concatenate(self.log_probs, out=log_probs[:-1])
        np.concatenate([*self.log_backoffs, []], out=log_backoffs[: offsets[-2]])
        # A unigram's flat index is its symbol, so all unigrams get a key that is never looked up.
        keys[:] = np.iinfo(np.int64).min
        for k in range(1, self.order):
            keys[offsets[k] : offsets[k + 1]] = self.keys[k] + make_keys(offsets[k - 1], 0)
        return PerfectHash(keys), log_probs, log_backoffs
