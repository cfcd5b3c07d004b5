"""A tagger's linear model: a CRF on the features of each token and of its two neighbours.

    emissions[t] = sum_f x[t, f] * weights[f]

Its chain only forbids invalid tags. With few sentences it generalises better than the network,
because its L2 penalty makes it prefer a common feature, such as a shape, to a rare word.
"""

from dataclasses import dataclass, field, replace
from typing import Self, cast

import numpy as np
from scipy.sparse import csr_array

from skrnn._core.arrays import Floats, Ints, Ragged, Targets, scatter
from skrnn._core.search import ABSENT, find_sorted
from skrnn._core.threads import one_blas_thread
from skrnn._features.text.known_names import name_matches
from skrnn._features.text.spelling import digits_to_zero, spelling_features
from skrnn._heads.crf import CRFHead
from skrnn._heads.tagset import TagSet
from skrnn._linear.base import LinearModel
from skrnn._linear.solver import solve
from skrnn._nn.layer import Context
from skrnn._nn.packing import PackedBatch
from skrnn._persistence.parts import saved_part
from skrnn._preprocessing.rows import Rows
from skrnn.text.hashing import hash_pairs, hash_strings
from skrnn.text.names import NameLists
from skrnn.text.schemes import BEGIN, END, OUTSIDE, SINGLE
from skrnn.text.tokens import Tokens, intern

_PENALTY = 0.1
_TOLERANCE = 1e-6
"""It is relative to the first gradient, nearly all of which says only that most tags are O."""
MATCH_VALUE, MATCH_WEIGHT = 3, 0.6
"""A match's value as a feature, and the weight in a matched token's scores of the model with it."""


@saved_part("token_window", "features counts weights")
class TokenWindow(LinearModel[CRFHead]):
    features: Ints = field(default_factory=lambda: np.zeros(0, np.uint32))
    """Their hashes, sorted."""
    counts: Floats = field(default_factory=lambda: np.zeros(0, np.float32))
    weights: Floats = field(default_factory=lambda: np.zeros((0, 1), np.float32))

    def fit(
        self, rows: Rows, targets: Targets, weights: Floats, head: CRFHead, update_weight: float
    ) -> Self:
        """The penalty is on the change in a weight, and grows with its feature's count in earlier
        calls. It stands in for their loss."""
        chosen = np.flatnonzero(weights)
        rows, batch = rows[chosen], PackedBatch(rows[chosen].offsets, np.arange(len(chosen)))
        y, weights = cast(Ragged, targets)[chosen].values[batch.tokens], weights[chosen][batch.rows]
        old = self._with_features(features := self._groups(rows), head.n_outputs)
        x = old._table(features)[batch.tokens]
        variances, covariance = 1 / (1 + old.counts[:, None]), _state_covariance(head.tagset)
        head = replace(head, crf=head.crf and head.scheme != "plain")  # the same loss, but faster
        no_chain = {"output.bias": np.zeros(1, np.float32)}

        def change(dual: Floats) -> Floats:
            return variances * (x.T @ dual) @ covariance

        def d_loss(scores: Floats) -> Floats:
            return head.loss(scores, y, weights.astype(np.float32), Context(no_chain, batch))[1]

        with one_blas_thread():
            dual = solve(lambda d: x @ change(d), d_loss, x @ old.weights, _PENALTY, _TOLERANCE)
            counts = old.counts + np.bincount(x.indices, minlength=x.shape[1]).astype(np.float32)
            return replace(old, counts=counts, weights=old.weights + change(dual))

    def scores(self, rows: Rows, head: CRFHead) -> Ragged:
        return Ragged(self._table(self._groups(rows)) @ self.weights, rows.offsets)

    def with_outputs(self, indices: Ints, n_outputs: int) -> Self:
        return replace(self, weights=scatter(self.weights, indices, n_outputs))

    def _groups(self, rows: Rows) -> list["_Group"]:
        groups = []
        if (given := rows.token_features) is not None:
            # The penalty suits values near 1, which this leaves as they are.
            values = np.copysign(np.log2(1 + abs(given.values)), given.values).astype(np.float32)
            groups.append(_Group(_hashed(given.names), given.sentences.values, values))
        if (tokens := rows.tokens) is not None:
            names = ([digits_to_zero(w.lower()), *spelling_features(w)] for w in tokens.types)
            own = _hashed(intern(names))
            groups += [_Group(own, tokens.index.values), _neighbours(own, tokens.index)]
        bias = _Group(Ragged.one_per_row(np.zeros(1, np.uint32)), np.zeros(rows.offsets[-1], int))
        return [*groups, bias]

    def _with_features(self, groups: list["_Group"], n_outputs: int) -> Self:
        features = np.unique(np.concatenate([self.features, *(g.learnable() for g in groups)]))
        old, n = features.searchsorted(self.features), len(features)
        counts, weights = scatter(self.counts, old, n), np.zeros((n, n_outputs), np.float32)
        weights[old] = self.weights
        return replace(self, features=features, counts=counts, weights=weights)

    def _table(self, groups: list["_Group"]) -> csr_array:
        """(tokens, features)"""
        first, *others = (group.table(self.features) for group in groups)
        return sum(others, first)


@saved_part("token_window_with_names", "features counts weights names plain")
class TokenWindowWithNames(TokenWindow):
    """It also reads a token's matches in lists of names. It may learn that an unlisted token is
    never a name, so such a token is scored by the `plain` model alone."""

    names: NameLists = field(kw_only=True)
    plain: TokenWindow = field(default_factory=TokenWindow)

    def fit(
        self, rows: Rows, targets: Targets, weights: Floats, head: CRFHead, update_weight: float
    ) -> Self:
        given = rows, targets, weights, head, update_weight
        fitted = TokenWindow.fit(replace(self, names=self.names.for_training()), *given)
        return replace(fitted, names=self.names, plain=self.plain.fit(*given))

    def scores(self, rows: Rows, head: CRFHead) -> Ragged:
        own, plain = super().scores(rows, head).values, self.plain.scores(rows, head).values
        is_listed = np.diff(name_matches(self.names, rows).indptr)[:, None] > 0
        return Ragged(plain + MATCH_WEIGHT * (own - plain) * is_listed, rows.offsets)

    def with_outputs(self, indices: Ints, n_outputs: int) -> Self:
        plain = self.plain.with_outputs(indices, n_outputs)
        return replace(super().with_outputs(indices, n_outputs), plain=plain)

    def _groups(self, rows: Rows) -> list["_Group"]:
        matches = name_matches(self.names, rows)
        hashes = hash_pairs(matches.indices.astype(np.uint32), np.array([3], np.uint32))
        bags = Ragged(hashes, matches.indptr)
        own = _Group(bags, np.arange(len(bags)), MATCH_VALUE * matches.data)
        return [*super()._groups(rows), own]


@dataclass(frozen=True)
class _Group:
    """Bags of hashed features, and the bag that each token has."""

    bags: Ragged
    index: Ints
    values: Floats | None = None
    words: Ints | None = None
    """If set, the word that each bag belongs to, and a feature is learned only if two have it."""

    def learnable(self) -> Ints:
        if self.words is None:
            return self.bags[np.unique(self.index)].values
        words = self.words.astype(np.uint64).repeat(self.bags.lengths)
        pairs = np.unique(words << 32 | self.bags.values)
        hashes, n_words = np.unique(pairs.astype(np.uint32), return_counts=True)
        return hashes[n_words > 1]

    def table(self, features: Ints) -> csr_array:
        columns = self.bags.with_values(find_sorted(features, self.bags.values))
        known = columns.values != ABSENT
        values = None if self.values is None else self.values[known]
        return columns.where(known).to_csr(len(features), values)[self.index]


def _hashed(names: Tokens) -> Ragged:
    return names.index.with_values(hash_strings(names.types)[names.index.values])


def _neighbours(own: Ragged, tokens: Ragged) -> _Group:
    """The word and the shape on each side, and that shape paired with the token's own.

    A neighbour that is seen beside only one word could get the same weights as that word, and so
    give away the pair.
    """
    words, shapes = (own.values[own.offsets[tokens.values] + k] for k in (0, 1))
    is_first, columns = tokens.positions() == 0, []
    for number, shift, at_edge in (1, 1, is_first), (2, -1, np.roll(is_first, -1)):
        word, shape = (np.where(at_edge, 1, np.roll(each, shift)) for each in (words, shapes))
        side = np.array([number], np.uint32)
        columns += [hash_pairs(each, side) for each in (word, shape, hash_pairs(shape, shapes))]
    bags = Ragged.from_lengths(np.column_stack(columns).ravel(), np.full(len(words), len(columns)))
    return _Group(bags, np.arange(len(words)), words=words)


def _state_covariance(tagset: TagSet) -> Floats:
    """The prior covariance of a feature's weights. States of one type, and those that open or
    close a span alike, share their evidence."""
    if tagset.scheme == "plain":
        return np.eye(len(tagset.states), dtype=np.float32)
    roles, types = tagset.roles, np.array([name for _, name in tagset.states])
    edges = (np.isin(roles, [role, SINGLE]) + 2 * (roles == OUTSIDE) for role in (BEGIN, END))
    alike = [np.equal.outer(each, each) for each in (np.arange(len(roles)), types, *edges)]
    return np.mean(alike, axis=0, dtype=np.float32)
