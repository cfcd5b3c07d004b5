"""A linear-chain conditional random field (Lafferty, McCallum & Pereira, 2001).

A path of states s_1 .. s_T scores

    start[s_1] + sum_t emissions[t, s_t] + sum_t transitions[s_t-1, s_t] + end[s_T]

and has probability exp(score) / Z. A score of -inf forbids the paths that take it.
"""

from collections.abc import Callable
from functools import partial, reduce
from typing import Any, NamedTuple

import numpy as np

from skrnn._nn.packing import PackedBatch
from skrnn._nn.types import Bools, Floats, Ints

# A state is at most four steps from any other, and float64 holds exp(-4 * 150).
_SAFE_SPREAD = 150
_PAIRS_AT_ONCE = 1 << 20
"""The most pairs of states, over all of a step's sequences, in one block. It bounds the memory."""


class Chain(NamedTuple):
    start: Floats
    transitions: Floats
    end: Floats


class Posterior:
    """The forward-backward algorithm, over a packed batch.

    Attributes
    ----------
    log_alpha, log_beta : (tokens, states)
        The forward and backward variables: the log of the summed weight of all the paths up to a
        state at a token, and of all those on from it. Neither includes the token's own emission.
    log_z : (tokens, 1)
        The log of the summed weight of all the paths through the token's sequence.
    """

    def __init__(self, chain: Chain, emissions: Floats, batch: PackedBatch) -> None:
        self.chain = Chain(*(part.astype(np.float64) for part in chain))
        self.emissions, self.batch = emissions.astype(np.float64), batch
        spreads = [np.ptp(part[np.isfinite(part)]) for part in chain if np.isfinite(part).any()]
        least = emissions.min(axis=1, where=emissions > -np.inf, initial=np.inf)
        spread = (emissions.max(axis=1) - least).max(initial=0) + sum(spreads)
        self._is_exp_safe = spread < _SAFE_SPREAD

        # The backward pass is the forward pass over mirrored sequences, so one loop runs both.
        start, transitions, end = self.chain
        both = np.stack([self.emissions, self.emissions[batch.mirror]])
        matrices = np.stack([transitions, transitions.T])
        propagate = self._log_matmul(matrices)
        messages = np.empty_like(both)
        messages[:, : len(batch.last)] = np.stack([start, end])[:, None]
        for step, earlier in zip(batch.steps[1:], batch.steps, strict=False):
            running = slice(earlier.start, earlier.start + step.stop - step.start)
            messages[:, step] = propagate(messages[:, running] + both[:, running])
        self.log_alpha, self.log_beta = messages[0], messages[1, batch.mirror]

        firsts = slice(len(batch.last))
        paths = start + self.emissions[firsts] + self.log_beta[firsts]
        self.log_z = np.logaddexp.reduce(paths, axis=1)[batch.sequence, None]

    def _log_matmul(self, matrix: Floats) -> Callable[[Floats], Floats]:
        """The function log(exp(vectors) @ exp(matrix)), by BLAS if that cannot underflow."""
        if not self._is_exp_safe:
            return partial(_log_space_matmul, np.logaddexp, matrix=matrix)
        weights, offset = _shifted_exp(matrix, axis=None)

        def product(vectors: Floats) -> Floats:
            shifted, shift = _shifted_exp(vectors, axis=-1)
            with np.errstate(divide="ignore"):
                return np.log(shifted @ weights) + (shift + offset)

        return product

    def marginals(self) -> Floats:
        """(tokens, states): the probability of each state at each token."""
        return np.exp(self.log_alpha + self._log_suffix())

    def marginals_entering(self, chosen: Bools) -> Floats:
        """The probability of entering each state, at each token, by a chosen transition."""
        propagate = self._log_matmul(np.where(chosen, self.chain.transitions, -np.inf))
        log_alpha = np.full_like(self.log_alpha, -np.inf)
        log_alpha[len(self.batch.last) :] = propagate(self._log_prefix())
        return np.exp(log_alpha + self._log_suffix())

    def marginals_leaving(self, chosen: Bools) -> Floats:
        """The probability of leaving each state, at each token, by a chosen transition."""
        propagate = self._log_matmul(np.where(chosen, self.chain.transitions, -np.inf).T)
        log_beta = np.full_like(self.log_beta, -np.inf)
        log_beta[self.batch.previous] = propagate(self._log_suffix()[len(self.batch.last) :])
        return np.exp(self.log_alpha + self.emissions + log_beta)

    def expected_transitions(self, weights: Floats) -> Floats:
        """(states, states): the expected count of each transition, weighted by token."""
        later = slice(len(self.batch.last), None)
        prefix, suffix, weights = self._log_prefix(), self._log_suffix()[later], weights[later]
        if not self._is_exp_safe:
            pairs = zip(prefix, suffix, weights, strict=True)
            counts = (w * np.exp(a[:, None] + self.chain.transitions + b) for a, b, w in pairs)
            return sum(counts, np.zeros_like(self.chain.transitions))
        transitions, offset = _shifted_exp(self.chain.transitions, axis=None)
        prefix, shift = _shifted_exp(prefix, axis=-1)
        return transitions * (prefix.T @ (np.exp(suffix + shift + offset) * weights[:, None]))

    def path_log_probs(self, path: Ints) -> tuple[Floats, Floats]:
        """For each token, the log-probability of the path's state, and of it given the one before.

        Paths are Markov, so these multiply out to the probability of any span of the path.
        """
        chosen = np.arange(len(path)), path
        marginal = (self.log_alpha + self._log_suffix())[chosen]
        later, earlier = slice(len(self.batch.last), None), self.batch.previous
        conditional, log_beta = marginal.copy(), self.log_beta[chosen]
        conditional[later] = self.chain.transitions[path[earlier], path[later]] - log_beta[earlier]
        conditional[later] += self.emissions[chosen][later] + log_beta[later]
        return marginal, conditional

    def _log_prefix(self) -> Floats:
        """For each token after the first step, log alpha at the token before, with its emission."""
        return (self.log_alpha + self.emissions)[self.batch.previous]

    def _log_suffix(self) -> Floats:
        return self.emissions + self.log_beta - self.log_z


def span_log_prob(along: Floats, start: int, end: int) -> Floats:
    """A span's log-probability, from `Posterior.path_log_probs` as (..., tokens, 2)."""
    return along[..., start, 0] + along[..., start + 1 : end, 1].sum(axis=-1)


def _log_space_matmul(plus: np.ufunc, vectors: Floats, matrix: Floats) -> Floats:
    """vectors @ matrix, with + for the products and `plus` for their sums, a block at a time."""
    # (from, to, sequences): NumPy is fastest with the longest axis last.
    leaving = np.ascontiguousarray(vectors.mT)[..., None, :]
    size = max(_PAIRS_AT_ONCE // max(vectors.size, 1), 1)
    blocks = (slice(first, first + size) for first in range(0, vectors.shape[-1], size))
    pairs = (leaving[..., block, :, :] + matrix[..., block, :, None] for block in blocks)
    return reduce(plus, (plus.reduce(each, axis=-3) for each in pairs)).mT


def _shifted_exp(scores: Floats, axis: int | None) -> tuple[Floats, Floats]:
    shift = scores.max(axis=axis, keepdims=axis is not None, initial=-1e300)
    return np.exp(scores - shift), shift


def crf_loss(
    chain: Chain, emissions: Floats, batch: PackedBatch, path: Ints, weights: Floats
) -> tuple[float, Floats, Chain]:
    """The weighted sum of the paths' negative log-likelihoods, and its two gradients.

    Each gradient is how often the model expects a score to be used, less how often the path does.
    """
    loss, d_emissions, d_chain = log_partition(chain, emissions, batch, weights)
    weights, n_first = weights[batch.sequence].astype(np.float64), len(batch.last)
    moves, states = (path[batch.previous], path[n_first:]), (np.arange(len(path)), path)
    # For the starts, the transitions, the ends and the emissions: those on the path, and how often.
    used: list[Any] = [path[:n_first], moves, path[batch.last], states]
    counts = weights[:n_first], weights[n_first:], weights[:n_first], weights
    parts = zip([*chain, emissions], [*d_chain, d_emissions], used, counts, strict=True)
    for scores, gradient, indices, count in parts:
        loss -= float(count @ scores[indices])
        np.subtract.at(gradient, indices, count)
    return loss, d_emissions, d_chain


def log_partition(
    chain: Chain, emissions: Floats, batch: PackedBatch, weights: Floats
) -> tuple[float, Floats, Chain]:
    """The weighted sum of the sequences' log Z, and its two gradients: the expected counts."""
    posterior = Posterior(chain, emissions, batch)
    weights, firsts = weights[batch.sequence].astype(np.float64), slice(len(batch.last))
    d_emissions = posterior.marginals() * weights[:, None]
    d_chain = Chain(
        d_emissions[firsts].sum(axis=0),
        posterior.expected_transitions(weights),
        d_emissions[batch.last].sum(axis=0),
    )
    return float(weights[firsts] @ posterior.log_z[firsts, 0]), d_emissions, d_chain


def viterbi(chain: Chain, emissions: Floats, batch: PackedBatch) -> Ints:
    """The state, at each token, of its sequence's best path."""
    best = np.empty_like(emissions)  # the best score up to each state, minus their maximum
    messages = chain.start[None]
    for step in batch.steps:
        scores = messages[: step.stop - step.start] + emissions[step]
        best[step] = scores - scores.max(axis=1, keepdims=True)
        messages = _log_space_matmul(np.maximum, best[step], chain.transitions)

    # Recomputing the path's backpointers costs less than an argmax over all the transitions.
    path = np.empty(len(emissions), np.int64)
    suffix = np.tile(chain.end, (len(batch), 1))
    for step in reversed(batch.steps):
        n = step.stop - step.start
        path[step] = (best[step] + suffix[:n]).argmax(axis=1)
        suffix[:n] = chain.transitions.T[path[step]]
    return path
