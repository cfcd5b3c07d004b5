"""Data-parallel training, by local steps and averaging (McDonald, Hall & Mann, 2010).

An epoch is cut into rounds. In a round every shard starts from the same weights and optimiser,
and trains on batches of its own. Then each row moves by the mean of the changes that were made to
it, so a rare word's row, which only one shard read, gets that shard's whole change.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from skrnn._core.estimator import State
from skrnn._core.parallel import in_parallel
from skrnn._nn.dropout import Training
from skrnn._nn.linear import sum_by_row
from skrnn._nn.types import Floats, Gradients, RowGradient, Weights
from skrnn._training.trainer import Objective, Trainer, Update, UpdateRule

UPDATES_A_ROUND = 64
"""Of each shard. Fewer keep the shards closer together, and cost more sending of weights."""

Steps = dict[str, RowGradient]
"""What was taken from each array, in the rows that changed."""


class _Report(NamedTuple):
    updates: list[Update]
    weight_steps: Steps
    moment_steps: Steps


class ShardedTrainer(Trainer):
    def __init__(
        self,
        rule: UpdateRule,
        network: Any,
        resumed: State | None,
        n_shards: int,
        n_jobs: int | None,
    ) -> None:
        super().__init__(rule, network, resumed)
        self.n_shards, self.n_jobs = n_shards, n_jobs

    def descend(
        self,
        objective: Objective,
        batches: Sequence[Any],
        rates: Floats,
        training: Training,
        scale: float,
        on_update: Callable[[], object],
    ) -> list[Update]:
        updates = []
        n_rounds = -(-len(batches) // (self.n_shards * UPDATES_A_ROUND))
        for in_round in np.array_split(np.arange(len(batches)), n_rounds):
            shards = np.array_split(in_round, min(self.n_shards, len(in_round)))
            start = {"solver": self.rule.solver, "rule": vars(self.optimizer)}
            pieces = (
                partial(
                    _train_shard,
                    replace(self.rule, average=False),
                    self.network.for_encoded_rows(),
                    start,
                    *objective.part([batches[i] for i in shard]),
                    rates[shard],
                    replace(training, rng=rng),
                    scale,
                )
                for shard, rng in zip(shards, training.rng.spawn(len(shards)), strict=True)
            )
            reports = list(in_parallel(pieces, self.n_jobs))
            self._merge(reports)
            updates += [update for report in reports for update in report.updates]
            for _ in in_round:
                on_update()
        return updates

    def _merge(self, reports: list[_Report]) -> None:
        weights, moments = self.network.weights, self.optimizer.moments
        self.optimizer.n_updates += len(reports[0].updates)
        for name in reports[0].moment_steps.keys() - moments.keys():
            moments[name] = np.zeros_like(weights[name.rpartition(".")[0]])
        _take_mean([report.moment_steps for report in reports], moments)
        steps = _take_mean([report.weight_steps for report in reports], weights)
        if self.rule.average:
            self.average.record(weights, steps)


def _train_shard(
    rule: UpdateRule,
    network: Any,
    start: State,
    objective: Objective,
    batches: Sequence[Any],
    rates: Floats,
    training: Training,
    scale: float,
) -> _Report:
    trainer = Trainer(rule, network, start)
    updates = trainer.descend(objective, batches, rates, training, scale, on_update=lambda: None)
    return _Report(
        updates,
        _steps_between(network.weights, trainer.network.weights),
        _steps_between(start["rule"]["moments"], trainer.optimizer.moments),
    )


def _steps_between(before: Weights, after: Weights) -> Steps:
    steps = {}
    for name, array in after.items():
        step = np.asarray(before.get(name, 0) - array)
        rows = np.flatnonzero(step.any(axis=tuple(range(1, step.ndim))))
        steps[name] = RowGradient(rows, step[rows])
    return steps


def _take_mean(of_shards: list[Steps], arrays: Weights) -> Gradients:
    """Take the mean step from each row of the arrays, in place, and return those steps."""
    means: Gradients = {}
    for name in of_shards[0]:
        rows, values = map(np.concatenate, zip(*(steps[name] for steps in of_shards), strict=True))
        if len(rows):
            distinct, mean = sum_by_row(rows, values.reshape(len(rows), -1))
            mean /= np.bincount(rows)[distinct, None]
            mean = mean.reshape(-1, *values.shape[1:])
            arrays[name][distinct] -= mean
            means[name] = RowGradient(distinct, mean)
    return means
