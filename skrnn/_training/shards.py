"""Data-parallel training, by local steps and averaging (McDonald, Hall & Mann, 2010).

An epoch is cut into rounds. In a round every shard starts from the same weights and optimiser,
and trains on batches of its own. Then each row moves by the mean of the changes that were made to
it, so a rare word's row, which only one shard read, gets that shard's whole change.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from skrnn._core.parallel import in_parallel
from skrnn._nn.averaging import Average
from skrnn._nn.types import Gradients, Ints, RowGradient, Weights, sum_by_row
from skrnn._training.trainer import Config, Schedule, Trainer, TrainState, Update

UPDATES_PER_ROUND = 64
"""Of each shard. Fewer keep the shards closer together, and cost more sending of weights."""

Deltas = dict[str, RowGradient]
"""What was subtracted from each array, in the rows that changed."""


class _ShardResult(NamedTuple):
    updates: list[Update]
    weights: Deltas
    moments: Deltas


def descend_in_shards(trainer: Trainer, schedule: Schedule, on_update: Callable) -> list[Update]:
    """`Trainer.descend`, with the batches shared out."""
    config, updates = replace(trainer.config, average=False), []
    start = trainer.weights, config, TrainState(trainer.optimizer, Average())

    def piece(chosen: Ints, rng: np.random.Generator) -> Callable[[], _ShardResult]:
        objective, batches = schedule.objective.shard([schedule.batches[i] for i in chosen])
        rates, training = schedule.rates[chosen], schedule.training._replace(rng=rng)
        own = Schedule(objective, batches, rates, training, schedule.scale)
        return partial(_train_shard, *start, own)

    n_rounds = -(-len(schedule.batches) // (config.n_shards * UPDATES_PER_ROUND))
    for in_round in np.array_split(np.arange(len(schedule.batches)), n_rounds):
        shards = np.array_split(in_round, min(config.n_shards, len(in_round)))
        pieces = map(piece, shards, schedule.training.rng.spawn(len(shards)))
        results = list(in_parallel(pieces, config.n_jobs))
        _merge(trainer, results)
        updates += [update for result in results for update in result.updates]
        for _ in in_round:
            on_update()
    return updates


def _train_shard(
    weights: Weights, config: Config, state: TrainState, schedule: Schedule
) -> _ShardResult:
    trainer = Trainer(weights, config, state)
    updates = trainer.descend(schedule, on_update=lambda: None)
    moments = _deltas(state.optimizer.moments, trainer.optimizer.moments)
    return _ShardResult(updates, _deltas(weights, trainer.weights), moments)


def _merge(trainer: Trainer, results: list[_ShardResult]) -> None:
    weights, moments = trainer.weights, trainer.optimizer.moments
    trainer.optimizer.n_updates += len(results[0].updates)
    for name in results[0].moments.keys() - moments.keys():
        moments[name] = np.zeros_like(weights[name.rpartition(".")[0]])
    _subtract_mean([result.moments for result in results], moments)
    steps = _subtract_mean([result.weights for result in results], weights)
    if trainer.config.average:
        trainer.average.record(weights, steps)


def _deltas(before: Weights, after: Weights) -> Deltas:
    steps = {}
    for name, array in after.items():
        step = np.asarray(before.get(name, 0) - array)
        rows = np.flatnonzero(step.any(axis=tuple(range(1, step.ndim))))
        steps[name] = RowGradient(rows, step[rows])
    return steps


def _subtract_mean(of_shards: list[Deltas], arrays: Weights) -> Gradients:
    """Subtract the mean step from each row of the arrays, in place, and return those steps."""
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
