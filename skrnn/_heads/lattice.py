"""The paths of states that agree with a sentence's known tags (Tsuboi et al., 2008).

A known tag allows several states: "B-LOC" before an unknown tag begins a span, or is all of it. In
IOB1 and IOE1 a state's tag also depends on whether two spans touch there, so such a state is two
nodes of the lattice, one for each tag. In the other schemes the nodes are the states.
"""

import numpy as np

from skrnn._core.arrays import Bools, Floats, Ints, Ragged
from skrnn._heads.tagset import NO_TAG, TagSet
from skrnn._nn.crf import Chain, Posterior, log_partition, viterbi
from skrnn._nn.packing import PackedBatch
from skrnn.text.schemes import UNKNOWN

_ROWS_AT_ONCE = 256


class Lattice:
    """
    Attributes
    ----------
    states, tags : (nodes,)
        Each node's state, and its tag as `TagSet.paths` numbers it.
    legal : Chain
        0 for a start, a transition or an end that is allowed, and otherwise -inf.
    """

    def __init__(self, tagset: TagSet) -> None:
        self.tagset, n_states = tagset, len(tagset.states)
        has_mark = (tagset.tag_if_touching != tagset.tag_of) & (tagset.tag_if_touching != NO_TAG)
        states = self.states = np.concatenate([np.arange(n_states), np.flatnonzero(has_mark)])
        self.tags = n_states + np.concatenate([tagset.tag_of, tagset.tag_if_touching[has_mark]])

        pairs, is_marked = np.ix_(states, states), np.arange(len(states)) >= n_states
        start, follow = tagset.may_start[states], tagset.may_follow[pairs]
        end, touching = tagset.may_end[states], tagset.touching[pairs]
        if tagset.marks_before:
            follow, end = follow & (touching == is_marked[:, None]), end & ~is_marked
        elif has_mark.any():
            follow, start = follow & (touching == is_marked), start & ~is_marked
        self.legal = Chain(*(np.where(allowed, 0.0, -np.inf) for allowed in (start, follow, end)))

    def loss(
        self, chain: Chain, emissions: Floats, batch: PackedBatch, y: Ints, weights: Floats
    ) -> tuple[float, Floats, Chain]:
        """Like `crf_loss`. -log P(y) is log Z of all paths minus log Z of those agreeing with y."""
        states, legal, by_state = self.states, self.legal, self._sum_by_state
        of_nodes = Chain(
            legal.start + chain.start[states],
            legal.transitions + chain.transitions[np.ix_(states, states)],
            legal.end + chain.end[states],
        )
        allowed = np.where(self._agrees(y), emissions[:, states], -np.inf)
        every, d_every, expected = log_partition(chain, emissions, batch, weights)
        agreeing, d_agreeing, (start, moves, end) = log_partition(of_nodes, allowed, batch, weights)
        seen = by_state(start), by_state(by_state(moves).T).T, by_state(end)
        d_chain = Chain(*map(np.subtract, expected, seen))
        return every - agreeing, d_every - by_state(d_agreeing), d_chain

    def possible(self, batch: PackedBatch, y: Ints) -> Bools:
        """(tokens, states): whether some path that agrees with y passes through the state."""
        posterior = Posterior(self.legal, np.where(self._agrees(y), 0.0, -np.inf), batch)
        return self._sum_by_state(posterior.marginals()) > 0

    def repaired(self, y: Ragged, rows: Ints) -> Ragged:
        """y, with the fewest tags of those rows changed so that some path agrees with the rest.

        As in conlleval, a token keeps its type, and it is the letters that change.
        """
        names = np.array([name for _, name in self.tagset.states])[self.states]
        types = np.unique(names, return_inverse=True)[1]
        type_of_tag = np.full(len(self.tagset.states) + len(self.tagset.classes), -1)
        type_of_tag[self.tags] = types
        values = y.values.copy()
        for first in range(0, len(rows), _ROWS_AT_ONCE):
            batch = PackedBatch(y.offsets, rows[first : first + _ROWS_AT_ONCE])
            tags = values[batch.tokens]
            is_known = tags != UNKNOWN
            keeps_type = is_known[:, None] & (type_of_tag[tags][:, None] == types)
            nodes = viterbi(self.legal, self._agrees(tags) + 3.0 * keeps_type, batch)
            values[batch.tokens] = np.where(is_known, self.tags[nodes], UNKNOWN)
        return y.with_values(values)

    def _agrees(self, y: Ints) -> Bools:
        """(tokens, nodes)"""
        return (y[:, None] == self.states) | (y[:, None] == self.tags) | (y[:, None] == UNKNOWN)

    def _sum_by_state(self, of_nodes: Floats) -> Floats:
        n_states = len(self.tagset.states)
        sums = of_nodes[..., :n_states].copy()
        sums[..., self.states[n_states:]] += of_nodes[..., n_states:]
        return sums
