"""What each "auto" means: from an estimator's parameters to the settings of one training run."""

import math
from dataclasses import dataclass, fields
from typing import Any, TypeVar

from skrnn._training.call import Call
from skrnn._training.parameters import RNNParameters
from skrnn._training.trainer import Config, Objective, epoch_rng
from skrnn.text.parameters import TextParameters

_MAX_EPOCHS, _PATIENCE_IN_UPDATES = 100, 400
_BATCH_SIZE = 32
_PRETRAINED_DROPOUT = 0.25
"""Frozen embeddings need less dropout."""

Value = TypeVar("Value")


def _unless_auto(parameter: Value, auto: Value) -> Value:
    return auto if parameter == "auto" else parameter


def is_told_when_to_stop(p: RNNParameters, call: Call) -> bool:
    return (
        p.max_iter != "auto" or p.early_stopping not in ("auto", False) or call.has_validation_set
    )


def can_plan_epochs(p: RNNParameters, call: Call) -> bool:
    """Whether the user has left both the number of epochs and early stopping unspecified."""
    names = "scoring", "validation_fraction", "n_iter_no_change", "tol"
    is_tuned = any(getattr(p, name) != getattr(type(p), name) for name in names)
    return not (call.partial or is_told_when_to_stop(p, call) or (is_tuned and p.early_stopping))


def tops_up(p: RNNParameters, call: Call) -> bool:
    """Whether a warm start adds a few rows to many, with no training length specified.

    A full fit on them would forget the earlier rows, so it runs as `partial_fit`. The exception is
    a new output, which one epoch could not learn.
    """
    are_few = 2 * call.n_rows < call.n_earlier_rows
    return are_few and not (is_told_when_to_stop(p, call) or call.adds_outputs)


@dataclass(frozen=True)
class Auto:
    """The values in which estimators differ. The defaults train until a held-out score peaks."""

    n_epochs: int | None = None
    """Set if fixed in advance. Otherwise the limit is `min_epochs`, or more for `min_updates`."""
    min_epochs: int = _MAX_EPOCHS
    min_updates: int = 1000
    max_batch_size: int = _BATCH_SIZE
    learning_rate: str = "constant"
    learning_rate_init: float = 0.006
    dropout: float = 0.5
    word_dropout: tuple[float, float] = (0.3, 0.3)
    """Without pretrained embeddings, and with them."""
    min_count: int = 1
    hold_out_from: float = 200
    """The fewest rows at which a validation set is held out for early stopping."""
    max_steps: int | None = None
    """See `Training.max_steps`."""

    def holds_out(self, p: RNNParameters, call: Call) -> bool:
        if call.partial or call.has_validation_set:
            return False
        return bool(_unless_auto(p.early_stopping, call.n_rows >= self.hold_out_from))

    def text_parameters(self, p: RNNParameters) -> TextParameters:
        given = {field.name: getattr(p, field.name) for field in fields(TextParameters)}
        given["min_count"] = _unless_auto(p.min_count, self.min_count)
        return TextParameters(**given)

    def _batch_size(self, n_rows: int) -> int:
        """Small enough for 8 updates per epoch; above the usual size only if that leaves 100."""
        usual = min(max(n_rows // 8, 2), _BATCH_SIZE)
        return max(usual, min(n_rows // 100, self.max_batch_size))

    def config(
        self, p: RNNParameters, objective: Objective, embeds: bool, call: Call, **run: int
    ) -> Config:
        """`embeds` is whether the network has an embedding; `run` is `seed` and `epochs_done`."""
        batch_size = int(_unless_auto(p.batch_size, self._batch_size(objective.n_rows)))
        n_epochs = patience = 1 if call.partial else self.n_epochs
        if n_epochs is None:
            # A small data set's epochs are short and noisy, so both are counted in updates.
            n_batches = len(objective.batches(batch_size, epoch_rng(run["seed"])))
            n_updates = math.ceil(n_batches / p.n_shards)
            n_epochs = max(math.ceil(self.min_updates / n_updates), self.min_epochs)
            n_epochs = min(n_epochs, _MAX_EPOCHS)
            patience = min(max(math.ceil(_PATIENCE_IN_UPDATES / n_updates), 2), 20)
        pretrained = p.embeddings is not None
        dropout = min(self.dropout, _PRETRAINED_DROPOUT) if pretrained else self.dropout * embeds
        decays = _unless_auto(p.learning_rate, self.learning_rate) == "linear" and not call.partial
        resolved = {
            "n_epochs": 1 if call.partial else _unless_auto(p.max_iter, n_epochs),
            "is_planned": call.partial or decays or self.n_epochs is not None,
            "patience": _unless_auto(p.n_iter_no_change, patience),
            "batch_size": batch_size,
            "learning_rate_init": _unless_auto(p.learning_rate_init, self.learning_rate_init),
            "warm_up": call.warm_up,
            "linear_decay": decays,
            "average": _unless_auto(p.average, not decays),
            "dropout": float(_unless_auto(p.dropout, dropout)),
            "word_dropout": _unless_auto(p.word_dropout, self.word_dropout[pretrained]),
            "max_steps": None if p.bptt_steps else self.max_steps,
            "max_loss_growth": math.inf if call.partial else 100,
        }
        settings: dict[str, Any] = vars(p) | run | resolved
        return Config(**{field.name: settings[field.name] for field in fields(Config)})
