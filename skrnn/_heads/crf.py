"""A tag for each token, with a linear chain that allows only legal sequences of tags."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Self

import numpy as np
from scipy.special import logsumexp, softmax

from skrnn._core.arrays import Array, Bools, Floats, Ints, Ragged, scatter
from skrnn._core.caching import cached_property
from skrnn._heads.base import Head
from skrnn._heads.lattice import Lattice
from skrnn._heads.scheme_inference import infer_scheme
from skrnn._heads.softmax import cross_entropy
from skrnn._heads.tagset import TagSet
from skrnn._input.rows import is_sequence
from skrnn._input.tags import as_tag_lists
from skrnn._input.targets import checked_labels
from skrnn._nn.crf import Chain, Posterior, crf_loss, span_log_prob, viterbi
from skrnn._nn.layer import Context
from skrnn._nn.types import Weights
from skrnn._persistence.parts import saved_part
from skrnn.text.schemes import BEGIN, OUTSIDE, SINGLE, UNKNOWN, stripped
from skrnn.text.spans import Span


@saved_part("crf_head", "classes scheme crf n_edge_bonuses")
class CRFHead(Head):
    """The scores are the emissions of the tag set's states."""

    classes: Array
    scheme: str
    crf: bool
    """If False, tokens are trained independently, and the chain only forbids invalid tags."""
    n_edge_bonuses: int = 2
    """A span gets the bonus this many times for its edges, besides once for each token. A bonus for
    the tokens alone finds more spans too, but makes them too long."""

    @classmethod
    def of(cls, y: Array, listed: Any, earlier: Self | None, scheme: str, crf: bool) -> Self:
        """The existing head, or a new one for the tags of y and those `listed` in `partial_fit`."""
        listed = [] if listed is None else stripped([checked_labels(listed).tolist()])[0]
        if earlier is None:
            scheme = scheme if is_sequence(y[0]) else "plain"
            return cls(*infer_scheme(as_tag_lists(y), listed, scheme), crf)
        if not set(listed) <= set(earlier.classes.tolist()):
            raise ValueError(
                f"classes={listed} has tags that are not among the model's tags, "
                f"{earlier.classes}. To add tags, call fit with warm_start=True."
            )
        return earlier

    @cached_property
    def tagset(self) -> TagSet:
        return TagSet(self.classes, self.scheme)

    @cached_property
    def _lattice(self) -> Lattice:
        return Lattice(self.tagset)

    @property
    def n_outputs(self) -> int:
        return len(self.tagset.states)

    def encode(self, y: Array, validation: bool = False) -> tuple[Ragged, Floats]:
        """A validation sentence with a tag unseen in training has infinite loss, so is left out."""
        paths, known = self.tagset.paths(as_tag_lists(y))
        if not (validation or known.all()):
            raise ValueError(
                f"y[{known.argmin()}] is {y[known.argmin()]!r:.200}, which needs a tag that is "
                f"not among the model's tags, {self.classes.tolist()!r:.200}. List every tag in "
                "classes= on the first call to partial_fit."
            )
        if not (validation or len(paths.values)):
            raise ValueError("Every sequence in X is empty.")
        is_labelled = known & (paths.with_values(paths.values != UNKNOWN).sums() > 0)
        if not (validation or is_labelled.any()):
            raise ValueError("Every tag in y is None, so there is nothing to learn from.")
        has_unknown = paths.with_values(paths.values == UNKNOWN).sums() > 0
        if self.scheme != "plain" and has_unknown.any():
            paths = self._lattice.repaired(paths, np.flatnonzero(is_labelled & has_unknown))
        return paths, 1.0 * is_labelled

    def with_new_classes(self, y: Array) -> tuple[Self, Ints]:
        if self.tagset.paths(rows := as_tag_lists(y))[1].all():
            return super().with_new_classes(y)
        head = replace(self, classes=infer_scheme(rows, self.classes.tolist(), self.scheme)[0])
        indices = {state: i for i, state in enumerate(head.tagset.states)}
        return head, np.array([indices[state] for state in self.tagset.states])

    def resize_outputs(self, weights: Weights, indices: Ints) -> Weights:
        chain = {name: weights[name] for name in self._legal if self.crf}
        for name, scores in chain.items():
            for axis in range(scores.ndim):
                chain[name] = scatter(chain[name], indices, self.n_outputs, axis)
        return chain

    def blended(self, weights: Weights, network_weight: Floats | float) -> Weights:
        return weights | {name: network_weight * weights[name] for name in self._legal if self.crf}

    def init(self) -> Weights:
        return {name: np.zeros(legal.shape) for name, legal in self._legal.items() if self.crf}

    def loss(self, scores: Floats, y: Ints, weights: Floats, ctx: Context) -> tuple[float, Floats]:
        batch, is_partial = ctx.batch, (y == UNKNOWN).any()
        if not self.crf:
            of_tokens = weights[batch.sequence]
            if is_partial:
                return _cross_entropy_of_sets(scores, self._lattice.possible(batch, y), of_tokens)
            return cross_entropy(scores, y, of_tokens)
        chain_loss = self._lattice.loss if is_partial else crf_loss
        loss, d_scores, d_chain = chain_loss(self.chain(ctx.weights), scores, batch, y, weights)
        for name, gradient in zip(self._legal, d_chain, strict=True):
            ctx.add_gradient(name, gradient.astype(scores.dtype))
        return loss, d_scores.astype(scores.dtype)

    def decode(self, scores: Floats, ctx: Context, span_bonus: float = 0) -> Ints:
        """The states of the best path."""
        return viterbi(self.chain(ctx.weights), scores + self.bonuses(span_bonus), ctx.batch)

    def bonuses(self, span_bonus: float) -> Floats:
        roles = self.tagset.roles
        opens_span = (roles == BEGIN) | (roles == SINGLE)
        n_bonuses = self.n_edge_bonuses * opens_span - (roles == OUTSIDE)
        return (span_bonus * n_bonuses).astype(np.float32)

    def decode_with_log_probs(self, scores: Floats, ctx: Context, span_bonus: float) -> Floats:
        """For each token, its state on the best path, and `Posterior.path_log_probs`."""
        path = self.decode(scores, ctx, span_bonus)
        log_probs = Posterior(self.chain(ctx.weights), scores, ctx.batch).path_log_probs(path)
        return np.column_stack([path, *log_probs])

    def spans(self, decoded: Floats) -> Iterator[Span]:
        """The spans, with their confidences, in what `decode_with_log_probs` gives."""
        for label, start, end in self.tagset.spans(decoded[:, 0].astype(np.int64)):
            confidence = float(np.exp(span_log_prob(decoded[:, 1:], start, end)))
            yield Span(label, start, end, confidence=min(confidence, 1.0))

    def marginals(self, scores: Floats, ctx: Context) -> Floats:
        """(tokens, classes)"""
        return self.tagset.tag_marginals(Posterior(self.chain(ctx.weights), scores, ctx.batch))

    def chain(self, weights: Weights) -> Chain:
        zero, parts = weights["output.bias"].dtype.type(0), self._legal.items()
        return Chain(*(np.where(legal, weights.get(name, zero), -np.inf) for name, legal in parts))

    @property
    def _legal(self) -> dict[str, Bools]:
        legal = self.tagset.may_start, self.tagset.may_follow, self.tagset.may_end
        return dict(zip(["crf.start", "crf.transitions", "crf.end"], legal, strict=True))


def _cross_entropy_of_sets(logits: Floats, allowed: Bools, weights: Floats) -> tuple[float, Floats]:
    """The weighted sum of -log P(one of a token's allowed states), and its gradient."""
    within = np.where(allowed, logits, -np.inf)
    loss = weights @ (logsumexp(logits, axis=1) - logsumexp(within, axis=1))
    return float(loss), weights[:, None] * (softmax(logits, axis=1) - softmax(within, axis=1))
