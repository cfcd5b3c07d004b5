"""Fit a tagger's blend on sentences that it has not learned.

    emissions = a * network + b * linear        chain = a * the network's chain

The weights first maximise the likelihood of the held-out tags. That is swayed by a few sure
mistakes, so both are then scaled until the predicted spans' mean confidence is their precision.

The prior is on their logarithms. Unlike a classifier, a tagger has no intercept to fall back on, so
a few unlucky sentences must not bring them to zero.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import minimize

from skrnn._core.arrays import Floats, Ints
from skrnn._core.threads import one_blas_thread
from skrnn._heads.crf import CRFHead
from skrnn._linear.blend import PRIOR_DEVIATION, Blend
from skrnn._nn.layer import Context
from skrnn._nn.packing import PackedBatch
from skrnn._nn.types import Weights
from skrnn._training.dataset import SupervisedObjective, in_batch
from skrnn._training.folds import Folds
from skrnn._training.model import Model
from skrnn._training.samples import TrainingSet
from skrnn._training.split import capped

_NETWORK_PRIOR = 0.3
SPAN_BONUS = 0.2
"""The default. A tagger's own is not used here, as it must not change any probability."""


@dataclass(frozen=True)
class _Fold:
    head: CRFHead
    network: Weights
    batch: PackedBatch
    scores: Floats
    """(1 + linear models, tokens, states)"""
    tags: Ints
    weights: Floats

    def loss(self, blend: Floats) -> tuple[float, Floats]:
        """The loss of the tags, and its gradient with respect to the blend's weights."""
        emissions, ctx = self._blended(blend)
        loss, d_emissions = self.head.loss(emissions, self.tags, self.weights, ctx)
        d_blend = np.tensordot(self.scores, d_emissions, 2)
        d_blend[0] += sum(np.sum(d * self.network[name]) for name, d in ctx.gradients.items())
        return loss, d_blend

    def overconfidence(self, blend: Floats) -> float:
        """How many of the predicted spans their confidences expect to be right, less how many are.

        A plain tag is a span of one token. Sentences with an unknown tag are left out.
        """
        batch, tagset = self.batch, self.head.tagset
        order = np.lexsort((batch.time, batch.sequence))
        decoded = self.head.decode_with_log_probs(*self._blended(blend), SPAN_BONUS)[order]
        tags = self.tags[order]
        weights = self.weights[batch.sequence[order]] * np.isin(tags, range(len(tagset.states)))
        is_right = decoded[:, 0] == tags
        spans = self.head.spans(decoded)
        return sum(
            weights[s.start] * (s.confidence - is_right[s.start : s.end].all()) for s in spans
        )

    def _blended(self, blend: Floats) -> tuple[Floats, Context]:
        weights = self.head.blended(self.network, blend[0])
        return np.tensordot(blend, self.scores, 1), Context(weights, self.batch)


@dataclass(frozen=True)
class HeldOutEmissions:
    folds: list[_Fold]

    @classmethod
    def of(cls, held: SupervisedObjective, model: Model, _: TrainingSet) -> Self:
        """Of a large validation set, only as much is scored as would have been held out."""
        data, lengths = held.data, np.diff(held.data.offsets)[held.rows]
        step = max(int(lengths.sum() / FOLDS.max_held), 1)
        batch = PackedBatch(data.offsets, held.rows[lengths > 0][::step])
        scores = held.scores(model.weights, batch).astype(float)
        truth = in_batch(data.targets, batch), capped(data.weights)[batch.rows]
        return cls([_Fold(model.head, model.weights, batch, scores, *truth)])

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        return cls([fold for part in parts for fold in part.folds])

    def best_blend(self) -> Blend:
        prior = prior_blend(has_linear_model=len(self.folds[0].scores) > 1)
        start = np.log(np.append(prior.network, prior.linear))

        def objective(logs: Floats) -> tuple[float, Floats]:
            losses, gradients = zip(*(fold.loss(np.exp(logs)) for fold in self.folds), strict=True)
            pull = (logs - start) / PRIOR_DEVIATION**2
            loss = float(sum(losses) + pull @ (logs - start) / 2)
            return loss, sum(gradients) * np.exp(logs) + pull

        with one_blas_thread():
            best = minimize(objective, start, jac=True, method="L-BFGS-B", tol=1e-5).x
            log_scale = 0.0
            for step in 0.5 ** np.arange(1, 7):  # a bisection, between -1 and 1
                excess = sum(f.overconfidence(np.exp(best + log_scale)) for f in self.folds)
                log_scale += -step if excess + log_scale / PRIOR_DEVIATION**2 > 0 else step
        network, *linear = np.exp(best + log_scale).tolist()
        return Blend(network, linear)


def prior_blend(has_linear_model: bool) -> Blend:
    """A sentence teaches a network more than a label does, so it counts however few they are."""
    return Blend(_NETWORK_PRIOR, [1 - _NETWORK_PRIOR]) if has_linear_model else Blend(1.0, [])


FOLDS = Folds(enough=1500, max_for_folds=30_000, max_held=6000, scores=HeldOutEmissions.of)
"""In tokens."""
