"""From a recipe and an estimator's parameters to the settings of one training run."""

import math
from dataclasses import fields, replace
from typing import Any

from skrnn._training.history import TrainingHistory
from skrnn._training.parameters import RNNParameters
from skrnn._training.recipes import MANY_COPIES, MAX_EPOCHS, Problem, Recipe
from skrnn._training.trainer import Config

_PATIENCE_IN_UPDATES = 400


def plan(
    parameters: RNNParameters,
    recipe: Recipe,
    data: Problem,
    history: TrainingHistory,
    partial: bool,
    has_validation_set: bool,
) -> tuple[Config, dict[str, Any]]:
    """The run's settings, and the value of each parameter that a recipe can choose.

    The recipe's values never depend on those parameters, so each overrides only its own.
    """
    needs_full_fit = data.adds_outputs and not recipe.counts_classes
    is_small = history.is_small_warm_start(data.n_rows) and not needs_full_fit
    if partial or is_small or data.is_rehearsed:
        recipe, data = recipe.incremental(), replace(data, is_incremental=True)
    auto = _auto_values(recipe, data, has_validation_set)
    given = {name: getattr(parameters, name) for name in auto}
    values = {name: auto[name] if value == "auto" else value for name, value in given.items()}
    if data.is_incremental:
        values["learning_rate"] = "constant"
    if data.is_rehearsed and not has_validation_set:
        values["early_stopping"] = False
    if partial:
        values |= {"max_iter": 1, "early_stopping": False}
    is_short_run = recipe.uses_fixed_epochs and values["max_iter"] >= auto["max_iter"]
    others = {
        "uses_fixed_epochs": is_short_run or values["learning_rate"] == "linear",
        "is_incremental": data.is_incremental,
        "warm_up": history.warm_up(data.n_rows) if data.is_incremental else 1.0,
        "max_steps": None if parameters.bptt_steps else recipe.max_steps,
    }
    settings = vars(parameters) | values | others
    return Config(**{field.name: settings[field.name] for field in fields(Config)}), values


def _auto_values(recipe: Recipe, data: Problem, has_validation_set: bool) -> dict[str, Any]:
    own: dict[str, Any] = {n: v(data) if callable(v) else v for n, v in vars(recipe).items()}
    holds_out = data.n_rows >= own["validation_from"]
    n_rows = data.n_rows - holds_out * round(own["validation_fraction"] * data.n_rows)
    # Small enough for 8 updates per epoch; above the usual size only if that leaves 100.
    usual, largest = recipe.batch_size, own["max_batch_size"]
    batch_size = max(min(n_rows // 8, usual), min(n_rows // 100, largest), recipe.min_batch_size)
    # A small data set's epochs are short and noisy, so they and the patience go by updates.
    n_batches = data.count_batches(batch_size) * n_rows / data.n_rows
    n_updates, max_iter = math.ceil(n_batches / data.n_shards), own["max_iter"]
    patience = min(max(math.ceil(_PATIENCE_IN_UPDATES / n_updates), 2), 20)
    learns_by_heart = data.rows_recur and not data.is_incremental
    wanted = recipe.min_updates * (MANY_COPIES if learns_by_heart else 1)
    max_iter = min(max(math.ceil(wanted / n_updates), max_iter), MAX_EPOCHS)
    if recipe.uses_fixed_epochs:
        patience = max(patience, max_iter)
    return {
        "max_iter": max_iter,
        "batch_size": batch_size,
        "learning_rate": recipe.learning_rate,
        "learning_rate_init": own["learning_rate_init"],
        "average": recipe.learning_rate == "constant",
        "dropout": own["dropout"] if data.has_embedding else 0.0,
        "word_dropout": own["word_dropout"],
        "min_count": own["min_count"],
        "early_stopping": holds_out or has_validation_set,
        "validation_fraction": own["validation_fraction"],
        "n_iter_no_change": patience,
    }
