"""An n-gram model in the back-off form that ARPA files hold:

    ln P(w | h) = log_prob(h w)                                       if h w is listed
                = log_backoff(h) + ln P(w | h less its first symbol)  if not

A context that is not listed has a log_backoff of 0.
"""

from functools import cached_property

import numpy as np

from skrnn._core.arrays import Floats, Ints, Ragged
from skrnn._core.search import ABSENT, HashIndex, find_sorted
from skrnn._persistence.format2 import saved_part
from skrnn.language._ngram.trie import extensions, make_keys, symbols_of
from skrnn.language._symbols import BOUNDARY, preceding
from skrnn.language.state import State

_MIN_KEYS_TO_HASH = 2000


@saved_part("backoff_table", "keys log_probs log_backoffs")
class BackoffTable:
    """For each order, the listed n-grams' keys (see `trie`) and their two natural logs.

    The top order has no back-off weights. The unigram BOUNDARY has the probability of the end and
    the back-off weight of the start.
    """

    keys: list[Ints]
    log_probs: list[Floats]
    log_backoffs: list[Floats]

    @property
    def order(self) -> int:
        return len(self.keys)

    def score(self, symbols: Ints, bos: bool = True) -> Floats:
        """ln P of each symbol of a text. Each order revises the places whose context it lists."""
        symbols = symbols.astype(np.intp)  # or NumPy would convert them for each look-up
        scores = self.log_probs[0][symbols]
        places, contexts = np.arange(len(symbols)), preceding(symbols)
        if not bos:
            places = np.flatnonzero(contexts != BOUNDARY)
            contexts = contexts[places]
        continues = np.append(symbols[:-1] != BOUNDARY, False)
        for k in range(1, self.order):
            numbers = self._find(k, make_keys(contexts, symbols[places]))
            listed, unlisted = np.flatnonzero(numbers != ABSENT), np.flatnonzero(numbers == ABSENT)
            scores[places[unlisted]] += self.log_backoffs[k - 1][contexts[unlisted]]
            places, numbers = places[listed], numbers[listed]
            scores[places] = self.log_probs[k][numbers]
            # Each n-gram found is the next order's context, one place on.
            extensible = np.flatnonzero(continues[places])
            places, contexts = places[extensible] + 1, numbers[extensible]
        return scores

    # To go a symbol at a time, keep a history: (sequences, order - 1), whose column k holds the
    # number of the n-gram that is each sequence's last k + 1 symbols, or ABSENT.

    def start(self, prefixes: Ragged, bos: bool = True) -> State:
        history, lengths = np.full((len(prefixes), self.order - 1), ABSENT), prefixes.lengths
        history[:, :1] = BOUNDARY if bos else ABSENT
        # After order - 1 symbols, nothing is left of the history that they began from.
        for back in range(self.order - 1, 0, -1):
            rows = np.flatnonzero(lengths >= back)
            symbols = prefixes.values[prefixes.offsets[rows + 1] - back]
            history[rows] = self.step(State(history=history[rows]), symbols)[1].arrays["history"]
        return State(history=history)

    def step(self, state: State, symbols: Ints) -> tuple[Floats, State]:
        scores, found = self.log_probs[0][symbols], [symbols]
        for k, contexts in enumerate(state.arrays["history"].T, start=1):
            scores[contexts != ABSENT] += self.log_backoffs[k - 1][contexts[contexts != ABSENT]]
            numbers = self._find(k, make_keys(contexts, symbols))
            scores[numbers != ABSENT] = self.log_probs[k][numbers[numbers != ABSENT]]
            found.append(numbers)
        return scores, State(history=np.stack(found, axis=1)[:, :-1])

    def next_log_probs(self, state: State) -> Floats:
        scores = np.tile(self.log_probs[0], (len(state), 1))
        for k, contexts in enumerate(state.arrays["history"].T, start=1):
            rows = np.flatnonzero(contexts != ABSENT)
            scores[rows] += self.log_backoffs[k - 1][contexts[rows], None]
            owners, numbers = extensions(self.keys[k], contexts[rows])
            scores[rows[owners], symbols_of(self.keys[k][numbers])] = self.log_probs[k][numbers]
        return scores

    def _find(self, k: int, wanted: Ints) -> Ints:
        if len(wanted) < _MIN_KEYS_TO_HASH:
            return find_sorted(self.keys[k], wanted)
        return self._indexes[k].find(wanted)

    @cached_property
    def _indexes(self) -> list[HashIndex]:
        return [HashIndex(keys) for keys in self.keys]
