"""Scores on rows that the model has not learned, to fit the blend and the thresholds on.

With many rows, a network for each fold would cost too much, and one small held-out part is enough.
"The blend" in docs/classification.md gives both ways.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from skrnn._core.arrays import Ragged
from skrnn._core.reporting import begin_stage
from skrnn._linear.blend import HeldOutScores
from skrnn._training.batches import packed_batches
from skrnn._training.dataset import Dataset, SupervisedObjective
from skrnn._training.loop import FittedNetwork, fit_network
from skrnn._training.model import Model
from skrnn._training.recipes import MANY_COPIES
from skrnn._training.rehearsal import Rehearsal
from skrnn._training.samples import TrainingSet
from skrnn._training.split import fold_rows
from skrnn._training.trainer import Config, epoch_rng

N_FOLDS = 3


@dataclass(frozen=True)
class Folds:
    """Sizes count targets: rows, or a tagger's tokens."""

    enough: int
    """Folds are scored until they have this many."""
    max_for_folds: int
    max_held: float
    scores: Callable[[SupervisedObjective, Model, TrainingSet], Any]

    def held_fraction(self, size: int) -> float:
        return min(max(size // 20, self.enough), self.max_held) / size


@dataclass(frozen=True)
class Run:
    """A model that has been fitted on the inputs, and how it is to be trained on the targets."""

    model: Model
    config: Config
    seed: int
    update_weight: float
    folds: Folds
    rehearsal: Rehearsal | None

    def prepared(self, data: TrainingSet) -> tuple[Model, Dataset, SupervisedObjective]:
        """The model with all but its network fitted on the rows that are not held out; every row's
        inputs; and what the network is to minimise."""
        rows, n_jobs = data.rows, self.config.n_jobs
        model = self.model.fit_targets(data, self.update_weight, n_jobs, held=False)
        if not model.weights:
            model = model.initialised(rows, self.config.max_steps, epoch_rng(self.seed))
        inputs = model.out_of_fold().dataset(rows, data.targets, data.weights, n_jobs)
        if self.rehearsal:
            rng = epoch_rng(self.seed + int(data.rows.hashes[0]))
            model, objective = self.rehearsal.applied(self.model, model, data, rng)
            return model, inputs, objective
        learned = data.indices_of(held=False)
        return model, inputs, model.as_trained().objective(rows, inputs, learned)

    def cross_validated(self, data: TrainingSet) -> Any:
        """If no row can be held out, as when each class has one, the intercept stands for all."""
        every = fold_rows(data.rows.hashes, data.targets, data.weights, N_FOLDS, self.seed)
        needed = every[: math.ceil(N_FOLDS * self.folds.enough / data.n_targets)]
        folds = [replace(data, is_held=held) for held in needed if held.any()]
        begin_stage("training", (len(folds) + 1) * self.config.max_iter)  # and the final fit
        if scores := [self._without(fold) for fold in folds]:
            return scores[0].joined(scores)
        if isinstance(data.targets, Ragged):  # tags have no intercept
            return None
        zeros = np.zeros((1 + len(self.model.linear_models), 1, self.model.head.n_outputs))
        return HeldOutScores(zeros, np.asarray(data.targets)[:1], np.ones(1))

    def with_copies(self, of_folds: Any, trained: Model, data: TrainingSet) -> Any:
        """Those scores and, if rows recur, the scores that their further copies get."""
        if not data.rows_recur:
            return of_folds
        inputs = trained.dataset(data.rows, data.targets, data.weights)
        learned = trained.objective(data.rows, inputs, data.indices_of(held=False))
        n_copies = min(data.n_copies, max(self.folds.enough // data.n_targets, MANY_COPIES))
        return of_folds.joined([of_folds, *[self.folds.scores(learned, trained, data)] * n_copies])

    def _without(self, data: TrainingSet) -> Any:
        model, inputs, objective = self.prepared(data)
        held = model.objective(data.rows, inputs, data.indices_of(held=True))

        def validate(fitted: FittedNetwork) -> float:
            return -held.mean_loss(fitted.weights)

        config, start = replace(self.config, n_shards=1), FittedNetwork(model.weights)
        stopping = validate if config.early_stopping else None
        weights = fit_network(start, objective, config, self.seed, stopping).weights
        return self.folds.scores(held, replace(model, weights=weights), data)


def held_out_scores(held: SupervisedObjective, model: Model, data: TrainingSet) -> HeldOutScores:
    """`model` has learned the rows of `data` that are not held out."""
    rows, targets = held.rows, np.asarray(held.data.targets)
    batches = list(packed_batches(held.data.offsets, rows))
    in_order = np.concatenate([batch.rows for batch in batches]).argsort()
    scores = np.hstack([held.scores(model.weights, batch) for batch in batches]).take(in_order, 1)
    intercept = model.head.intercept(data.targets, data.weights * ~data.is_held)
    # Uneven weights make the rows worth fewer: their effective sample size.
    weights = held.data.weights[rows].astype(float)
    weights *= weights.sum() / np.square(weights).sum()
    return HeldOutScores(scores - intercept, targets[rows], weights)


POOLED_FOLDS = Folds(enough=400, max_for_folds=3000, max_held=math.inf, scores=held_out_scores)
