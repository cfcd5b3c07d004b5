"""A back-off table laid out for a decoder, which steps a few hundred beams at a time.

At that size, NumPy's call overhead and CPU cache misses dominate. So all orders share one array,
which one look-up searches, and each n-gram's log-probability and back-off are stored beside its
key. An n-gram's index in that array is its *flat index*.
"""

import numpy as np

from skrnn._core.arrays import Floats, Ints
from skrnn._core.perfect_hash import PerfectHash
from skrnn._core.search import ABSENT
from skrnn.language._ngram.trie import SYMBOL_BITS, make_keys

_ENTRY = np.dtype([("key", np.int64), ("log_prob", float), ("log_backoff", float)])
# As arrays, which NumPy need not convert at each call.
_SYMBOL_BITS, _ABSENT = np.array(SYMBOL_BITS), np.array(ABSENT)


class FlatTable:
    """Keys here contain the context's flat index, whereas the trie's keys contain its number."""

    def __init__(
        self, keys: list[Ints], log_probs: list[Floats], log_backoffs: list[Floats], offsets: Ints
    ) -> None:
        entries = np.zeros(offsets[-1] + 1, _ENTRY)  # ABSENT reads the last: a log_backoff of 0
        self.log_probs, self.log_backoffs = entries["log_prob"], entries["log_backoff"]
        np.concatenate(log_probs, out=self.log_probs[:-1])
        np.concatenate([*log_backoffs, []], out=self.log_backoffs[: offsets[-2]])
        # A unigram's flat index is its symbol, so all unigrams get a key that is never looked up.
        entries["key"] = np.iinfo(np.int64).min
        for k in range(1, len(keys)):
            entries["key"][offsets[k] : offsets[k + 1]] = keys[k] + make_keys(offsets[k - 1], 0)
        self.index = PerfectHash(entries["key"])

    def step(self, contexts: Ints, symbols: Ints) -> tuple[Floats, Ints]:
        """From a history, transposed: ln P of each symbol, and the history after it."""
        contexts = np.ascontiguousarray(contexts)
        keys = contexts << _SYMBOL_BITS
        keys |= symbols
        # Every key with no context becomes the same, so that they all read the same memory.
        indices = self.index.find(np.maximum(keys, _ABSENT, out=keys))
        scores, listed = self.log_probs[symbols], indices != _ABSENT
        log_probs, log_backoffs = self.log_probs[indices], self.log_backoffs[contexts]
        for k in range(len(contexts)):
            scores += log_backoffs[k]
            np.putmask(scores, listed[k], log_probs[k])
        # The keys have been used, so their memory is reused for the history.
        keys[:1], keys[1:] = symbols, indices[:-1]
        return scores, keys
