"""What each "auto" means: from an estimator's parameters to the settings of one training run."""

import math
from dataclasses import dataclass, fields
from typing import Any, TypeVar

from skrnn._training.call import Call
from skrnn._training.parameters import RNNParameters
from skrnn._training.trainer import Config, Objective, epoch_rng

_MAX_EPOCHS, _MIN_UPDATES, _PATIENCE_IN_UPDATES = 100, 1000, 400
_PRETRAINED_DROPOUT = 0.25
"""Frozen embeddings need less dropout."""

Value = TypeVar("Value")


def _unless_auto(parameter: Value | str, auto: Value) -> Value:
    return auto if isinstance(parameter, str) else parameter


def tops_up(p: RNNParameters, call: Call) -> bool:
    """Whether a warm start adds a few rows to many, and nothing says how long to train on them.

    Trained on alone, they would replace what the others taught. So it runs as `partial_fit`.
    """
    is_told = p.max_iter != "auto" or p.early_stopping is True or call.has_validation_set
    return not is_told and 2 * call.n_rows < call.n_earlier_rows


@dataclass(frozen=True)
class Auto:
    """The values in which estimators differ."""

    min_epochs: int = _MAX_EPOCHS
    dropout: float = 0.5
    word_dropout: tuple[float, float] = (0.3, 0.3)
    """Without pretrained embeddings, and with them."""
    hold_out_from: float = 200
    """The fewest rows of which some are held out for early stopping."""

    def holds_out(self, p: RNNParameters, call: Call) -> bool:
        if call.partial or call.has_validation_set:
            return False
        return bool(_unless_auto(p.early_stopping, call.n_rows >= self.hold_out_from))

    def config(
        self, p: RNNParameters, objective: Objective, embeds: bool, call: Call, **run: int
    ) -> Config:
        """`embeds` is whether the network has an embedding; `run` is `seed` and `epochs_done`."""
        batch_size = int(_unless_auto(p.batch_size, min(max(objective.n_rows // 8, 2), 32)))
        n_epochs, patience, partial = 1, 1, call.partial
        if not partial:
            # A small data set's epochs are short and noisy, so both are counted in updates.
            n_batches = len(objective.batches(batch_size, epoch_rng(run["seed"])))
            n_updates = math.ceil(n_batches / p.n_shards)
            n_epochs = min(max(math.ceil(_MIN_UPDATES / n_updates), self.min_epochs), _MAX_EPOCHS)
            patience = min(max(math.ceil(_PATIENCE_IN_UPDATES / n_updates), 2), 20)
        pretrained = p.embeddings is not None
        dropout = min(self.dropout, _PRETRAINED_DROPOUT) if pretrained else self.dropout * embeds
        resolved = {
            "n_epochs": 1 if partial else _unless_auto(p.max_iter, n_epochs),
            "patience": _unless_auto(p.n_iter_no_change, patience),
            "batch_size": batch_size,
            "warm_up": call.warm_up,
            "linear_decay": p.learning_rate == "linear" and not partial,
            "dropout": float(_unless_auto(p.dropout, dropout)),
            "word_dropout": _unless_auto(p.word_dropout, self.word_dropout[pretrained]),
            "max_loss_growth": math.inf if partial else 100,
        }
        settings: dict[str, Any] = vars(p) | run | resolved
        return Config(**{field.name: settings[field.name] for field in fields(Config)})
