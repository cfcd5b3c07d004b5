"""Data-parallel training, by local steps and averaging (McDonald, Hall & Mann, 2010).

docs/architecture.md describes the rounds. After one, each row moves by the sum of the changes
made to it, over the square root of their number: the mean would halve two shards' progress, and the
sum would overshoot where they agree. A row that only one shard read gets that shard's whole change.
"""

import copy
import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from skrnn._core.resident import in_rounds
from skrnn._core.search import distinct_rows
from skrnn._nn.averaging import Average
from skrnn._nn.optimizers import SGD
from skrnn._nn.types import Ints, RowGradient, Weights
from skrnn._training.trainer import Config, Schedule, Trainer, TrainState, Update

UPDATES_PER_ROUND = 64
"""The updates of each shard. Fewer keep the shards closer together, but cost more communication."""
ROUNDS_PER_STAGE = 32
"""After so many, or at an epoch's end, the optimisers are merged and the shards get new data.
It bounds the data that a worker holds, and the work that is lost with it."""
_MIN_ROUNDS = 6
"""The fewest rounds in an epoch, if it has enough batches."""
_RATE_FACTOR = math.sqrt(2)
"""Merging cancels noise, so a shard can take larger steps. More shards allow no larger ones."""

Changes = dict[str, RowGradient]
"""What was subtracted from each array, in the rows that changed."""


class _Report(NamedTuple):
    updates: list[Update]
    weights: Changes
    moments: Changes
    """Only after the last round."""


class _State(NamedTuple):
    weights: Weights
    """As they were when the last round began."""
    optimizer: SGD
    n_rounds: int = 0


def descend_in_shards(trainer: Trainer, schedule: Schedule, on_update: Callable) -> list[Update]:
    """`Trainer.descend`, with the batches divided among the shards."""
    n_batches, n_shards = len(schedule.batches), trainer.config.n_shards
    n_updates = max(n_batches // n_shards, 1)
    n_rounds = max(math.ceil(n_updates / UPDATES_PER_ROUND), min(n_updates, _MIN_ROUNDS))
    rounds = np.array_split(np.arange(n_batches), n_rounds)
    stages = (rounds[i : i + ROUNDS_PER_STAGE] for i in range(0, len(rounds), ROUNDS_PER_STAGE))
    return [
        update for stage in stages for update in _run_stage(trainer, schedule, stage, on_update)
    ]


def _run_stage(
    trainer: Trainer, schedule: Schedule, rounds: Sequence[Ints], on_update: Callable
) -> list[Update]:
    config, optimizer = replace(trainer.config, average=False), trainer.optimizer
    n_shards = min(config.n_shards, len(rounds[0]))
    by_shard = zip(*(_deal(schedule, each, n_shards) for each in rounds), strict=True)
    schedules = [_shard_schedules(schedule, own) for own in by_shard]
    start, updates = _State(copy.deepcopy(trainer.weights), optimizer), []
    changes: Changes = {}
    with in_rounds(partial(_train_round, config), schedules, start, config.n_jobs) as run:
        for in_round in rounds:
            reports: list[_Report] = run(changes)
            changes = _merged([report.weights for report in reports], power=0.5)
            _subtract(changes, trainer.weights)
            if trainer.config.average:
                trainer.average.record(trainer.weights, copy.deepcopy(dict(changes)))
            updates += [update for report in reports for update in report.updates]
            for _ in in_round:
                on_update()

    moments = _merged([report.moments for report in reports], power=1)
    optimizer.moments = {n: np.zeros_like(trainer.weights[n.rpartition(".")[0]]) for n in moments}
    _subtract(moments, optimizer.moments)
    optimizer.n_updates += len(updates) // n_shards
    return updates


def _deal(schedule: Schedule, batches: Ints, n_shards: int) -> list[Ints]:
    """A run of the batches for each shard: at least one, and about as many tokens."""
    sizes = np.array([schedule.objective.n_tokens(schedule.batches[i]) for i in batches])
    shards = np.arange(1, n_shards)
    cuts = np.searchsorted(sizes.cumsum() - sizes / 2, sizes.sum() * shards / n_shards)
    spare = np.clip(cuts - shards, 0, len(batches) - n_shards)
    return np.split(batches, np.maximum.accumulate(spare) + shards)


def _shard_schedules(schedule: Schedule, rounds: tuple[Ints, ...]) -> list[Schedule]:
    """One shard's schedule for each round. They have one objective, with only the shard's data."""
    objective, batches = schedule.objective.shard([schedule.batches[i] for i in np.hstack(rounds)])
    own, rngs = iter(batches), schedule.training.rng.spawn(len(rounds))
    return [
        Schedule(
            objective,
            [next(own) for _ in chosen],
            schedule.rates[chosen] * _RATE_FACTOR,
            schedule.training._replace(rng=rng),
            schedule.scale,
        )
        for chosen, rng in zip(rounds, rngs, strict=True)
    ]


def _train_round(
    config: Config, schedules: list[Schedule], state: _State, changes: Changes
) -> tuple[_State, _Report]:
    weights = copy.deepcopy(state.weights)
    _subtract(changes, weights)
    trainer = Trainer(weights, config, TrainState(state.optimizer, Average()))
    given = schedules[state.n_rounds]
    # Training draws from the generator, and an objective may carry a state from batch to batch.
    own = replace(
        given, objective=copy.copy(given.objective), training=copy.deepcopy(given.training)
    )
    updates = trainer.descend(own, on_update=lambda: None)
    moments = _changes({}, trainer.optimizer.moments) if given is schedules[-1] else {}
    report = _Report(updates, _changes(weights, trainer.weights), moments)
    return _State(weights, trainer.optimizer, state.n_rounds + 1), report


def _changes(before: Weights, after: Weights) -> Changes:
    changes = {}
    for name, array in after.items():
        change = before.get(name, 0) - array
        rows = np.flatnonzero(change.any(axis=tuple(range(1, change.ndim))))
        changes[name] = RowGradient(rows, change[rows])
    return changes


def _merged(by_shard: list[Changes], power: float) -> Changes:
    """Each row's summed change, divided by (the number of shards that changed it) ** power."""
    merged = {}
    for name in dict.fromkeys(name for changes in by_shard for name in changes):
        parts = [changes[name] for changes in by_shard if name in changes]
        rows = np.concatenate([part.rows for part in parts])
        distinct, indices = distinct_rows(rows, rows.max(initial=0) + 1)
        sums = np.zeros((len(distinct), *parts[0].values.shape[1:]), parts[0].values.dtype)
        ends = np.cumsum([len(part.rows) for part in parts[:-1]], dtype=int)
        for part, own in zip(parts, np.split(indices, ends), strict=True):
            sums[own] += part.values
        sums.T[...] /= np.bincount(indices).astype(sums.dtype) ** power
        merged[name] = RowGradient(distinct, sums)
    return merged


def _subtract(changes: Changes, arrays: Weights) -> None:
    for name, (rows, values) in changes.items():
        arrays[name][rows] -= values
