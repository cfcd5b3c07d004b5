"""The continuous cache (Grave, Joulin & Usunier, 2017): favour what followed similar states.

At step t the network predicts the symbol x_t from its output h_t. The cache holds the pairs
(h_i, x_i) of the last `size` steps of the row, and each votes for its symbol:

    vote_i      = softmax over i of sharpness * cos(h_t, h_i)
    P_cache(w)  = sum of vote_i over the i with x_i = w
    P(w)        = (1 - weight) * P_network(w) + weight * P_cache(w)

At the first step the cache is empty, and the network predicts alone. The paper has the dot product
in place of the cosine, but then the best sharpness depends on the length of a network's outputs.
"""

from collections.abc import Iterator
from typing import Annotated

import numpy as np

from skrnn._core.arrays import Bools, Floats, Ints, Ragged
from skrnn._core.rules import Rule, is_whole
from skrnn.language._mixture import em_weights
from skrnn.language._model import SymbolModel
from skrnn.language._rnn.model import RecurrentModel
from skrnn.language._symbols import with_ends
from skrnn.language.state import State

CacheSize = Annotated[
    int, Rule("an integer from 0 to 100,000", lambda v: is_whole(v) and 0 <= v <= 100_000)
]

DEFAULT_SETTINGS = 8.0, 0.1
"""The sharpness and the weight when there is no validation set to tune them on."""
_SHARPNESSES = np.geomspace(2, 64, 11).tolist()
_MAX_WEIGHT = 0.9
"""Below 1, so that a token that is not in the cache keeps a non-zero probability."""
_EMPTY = -1
"""Marks the unused slots of a cache that is not yet full."""
_BLOCK_STEPS = 256


class CachedModel(SymbolModel):
    """A network with a cache.

    Its state has the network's arrays, and the cache with its oldest step first:
    "keys": (rows, size, width), and "symbols": (rows, size).
    """

    def __init__(self, network: RecurrentModel, size: int, sharpness: float, weight: float) -> None:
        self.codec, self.network = network.codec, network
        self.size, self.sharpness, self.weight = size, sharpness, weight

    def log_probs(self, text: Ragged, bos: bool = True) -> Floats:
        rnn_log_p, (cache_p,) = self._score(text, bos, [self.sharpness])
        return _mixed(rnn_log_p, cache_p, self.weight * (text.positions() > 0))

    def tuned_settings(self, val: Ragged) -> tuple[float, float]:
        """The sharpness and the weight that maximise the likelihood of the validation text."""
        is_used = val.positions() > 0
        if not is_used.any():
            return self.sharpness, self.weight
        rnn_log_p, cache_ps = (p[..., is_used] for p in self._score(val, True, _SHARPNESSES))
        scores = {}
        for sharpness, cache_p in zip(_SHARPNESSES, cache_ps, strict=True):
            with np.errstate(divide="ignore"):
                weights = em_weights(np.stack([rnn_log_p, np.log(cache_p)]))
            weight = min(float(weights[1]), _MAX_WEIGHT)
            scores[sharpness, weight] = _mixed(rnn_log_p, cache_p, weight).sum()
        return max(scores, key=scores.__getitem__)

    def start(self, prefixes: Ragged, bos: bool = True) -> State:
        state, text = self._with_empty_cache(self.network.start(prefixes, bos)), with_ends(prefixes)
        rows = text.row_of_values()
        ages = prefixes.lengths[rows] - text.positions()  # 0 for the step whose symbol is to come
        for positions, outputs in self.network.outputs(text, bos):
            is_cached = (ages[positions] > 0) & (ages[positions] <= self.size)
            cached = positions[is_cached]
            state.arrays["keys"][rows[cached], -ages[cached]] = _unit(outputs[is_cached])
            state.arrays["symbols"][rows[cached], -ages[cached]] = text.values[cached]
        return state

    @property
    def initial_state(self) -> State:
        return self._with_empty_cache(self.network.initial_state)

    def next_log_probs(self, state: State) -> Floats:
        rnn_log_p = self.network.next_log_probs(state)
        cache_p, (votes, weights) = np.zeros_like(rnn_log_p), self._cache_votes(state)
        np.add.at(cache_p, (np.arange(len(state))[:, None], state.arrays["symbols"]), votes)
        return _mixed(rnn_log_p, cache_p, weights[:, None])

    def step(self, state: State, symbols: Ints) -> tuple[Floats, State]:
        rnn_log_p, after = self.network.step(state, symbols)
        votes, weights = self._cache_votes(state)
        cache_p = votes.sum(axis=1, where=state.arrays["symbols"] == symbols[:, None])
        return _mixed(rnn_log_p, cache_p, weights), self._with_step(after, state, symbols)

    def advance(self, state: State, symbols: Ints) -> State:
        return self._with_step(self.network.advance(state, symbols), state, symbols)

    def _score(self, text: Ragged, bos: bool, sharpnesses: list[float]) -> tuple[Floats, Floats]:
        """For each symbol, ln P_network; and P_cache under each sharpness."""
        rnn_log_p = np.empty(len(text.values))
        cache_ps = np.empty((len(sharpnesses), len(text.values)))
        earlier: dict[int, Floats] = {}  # the keys in the cache of each unfinished row
        for window, outputs in self.network.outputs(text, bos):
            rnn_log_p[window] = self.network.softmax_log_probs(outputs, text.values[window])
            for row, steps in _single_row_blocks(text, window):
                current, stop = window[steps], window[steps[-1]] + 1
                keys = np.concatenate([earlier.pop(row, outputs[:0]), _unit(outputs[steps])])
                if stop < text.offsets[row + 1]:
                    earlier[row] = keys[-self.size :]
                positions, cosines = np.arange(stop - len(keys), stop), keys[-len(steps) :] @ keys.T
                ages = current[:, None] - positions
                is_cached = (ages > 0) & (ages <= self.size)
                is_same = text.values[current, None] == text.values[positions]
                for cache_p, sharpness in zip(cache_ps, sharpnesses, strict=True):
                    votes = _votes(sharpness * cosines, is_cached)
                    cache_p[current] = votes.sum(axis=1, where=is_same)
        return rnn_log_p, cache_ps

    def _cache_votes(self, state: State) -> tuple[Floats, Floats]:
        """The votes of each row's cache, and the weight of that cache."""
        cosines = (state.arrays["keys"] @ _unit(state.arrays["output"])[:, :, None])[:, :, 0]
        is_cached = state.arrays["symbols"] != _EMPTY
        return _votes(self.sharpness * cosines, is_cached), self.weight * is_cached[:, -1]

    def _with_empty_cache(self, state: State) -> State:
        output = state.arrays["output"]
        keys = np.zeros((len(output), self.size, output.shape[1]), output.dtype)
        return State(**state.arrays, keys=keys, symbols=np.full(keys.shape[:2], _EMPTY, np.int32))

    def _with_step(self, after: State, before: State, symbols: Ints) -> State:
        """The network's state after a step, with a cache in which that step replaces the oldest."""
        newest = {"keys": _unit(before.arrays["output"]), "symbols": symbols.astype(np.int32)}
        cache = {
            name: np.concatenate([before.arrays[name][:, 1:], new[:, None]], axis=1)
            for name, new in newest.items()
        }
        return State(**after.arrays, **cache)


def _single_row_blocks(text: Ragged, window: Ints) -> Iterator[tuple[int, Ints]]:
    """Split a window, which interleaves rows, into (row, indices of its consecutive steps)."""
    order = np.argsort(window)
    rows = np.searchsorted(text.offsets, window[order], side="right") - 1
    is_first = (np.diff(rows, prepend=-1) > 0) | (np.arange(len(rows)) % _BLOCK_STEPS == 0)
    firsts = np.flatnonzero(is_first)
    return zip(rows[firsts].tolist(), np.split(order, firsts[1:]), strict=True)


def _unit(vectors: Floats) -> Floats:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)


def _votes(logits: Floats, is_cached: Bools) -> Floats:
    """The softmax of each row, over the steps that are cached. With none, all its votes are 0."""
    votes = np.exp(logits, dtype=float) * is_cached  # cosines are bounded, so it cannot overflow
    return votes / np.maximum(votes.sum(axis=1, keepdims=True), np.finfo(float).tiny)


def _mixed(rnn_log_p: Floats, cache_p: Floats, weight: Floats | float) -> Floats:
    with np.errstate(divide="ignore"):
        return np.logaddexp(rnn_log_p + np.log1p(-weight), np.log(weight * cache_p))
