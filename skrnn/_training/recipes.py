"""What "auto" means for each kind of model and data. An estimator picks a row of `RECIPES`."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

MAX_EPOCHS, BATCH_SIZE, LEARNING_RATE = 100, 32, 0.006
VALIDATION_FRACTION = 0.1
MAX_VALIDATION_TOKENS = 20_000
"""The most that a language model holds out."""
FEW_SERIES, MANY_COPIES = 500, 5
_LARGE_BATCH = 96


@dataclass(frozen=True)
class Problem:
    """All that a recipe may depend on. No parameter that can be "auto" is among it."""

    n_rows: int
    n_steps: int
    n_outputs: int
    count_batches: Callable[[int], int]
    """From a batch size to the number of batches in all of X."""
    n_shards: int
    has_embedding: bool
    has_pretrained_vectors: bool
    adds_outputs: bool = False
    rows_recur: bool = False
    """True if the rows are worth learning by heart, which takes `MANY_COPIES` times the updates."""
    is_rehearsed: bool = False
    """True if the network is to learn texts that are drawn in place of the rows."""
    is_incremental: bool = False
    """True in `partial_fit`, and in a warm start that runs as it does. `plan` sets it."""


Setting = float | Callable[[Problem], float]


@dataclass(frozen=True)
class Recipe:
    """The defaults train until a validation score peaks."""

    max_iter: Setting = MAX_EPOCHS
    min_updates: int = 1000
    """There are more epochs than `max_iter` if that many would make fewer updates than this."""
    uses_fixed_epochs: bool = False
    batch_size: int = BATCH_SIZE
    min_batch_size: int = 2
    max_batch_size: Setting = BATCH_SIZE
    """Batches grow to this size as the rows become many."""
    learning_rate: str = "constant"
    learning_rate_init: Setting = LEARNING_RATE
    dropout: Setting = lambda data: 0.25 if data.has_pretrained_vectors else 0.5
    word_dropout: Setting = 0.3
    min_count: Setting = 1
    validation_from: Setting = 200
    """The fewest rows at which a validation set is held out for early stopping."""
    validation_fraction: Setting = VALIDATION_FRACTION
    max_steps: int | None = None
    """See `Training.max_steps`."""
    counts_classes: bool = False
    """True if a new class needs no training. Otherwise one epoch could not teach it."""

    def incremental(self) -> Self:
        """One epoch. A short run's high rate and light dropout are safe only because it ends."""
        names = ["learning_rate_init", "dropout", "word_dropout"] if self.uses_fixed_epochs else []
        usual = {name: getattr(Recipe(), name) for name in [*names, "learning_rate"]}
        once = replace(self, max_iter=1, min_updates=1, uses_fixed_epochs=True)
        return replace(once, validation_from=math.inf, **usual)


def _text_epochs(data: Problem) -> int:
    """A large text needs fewer."""
    return 1 if data.n_steps >= 4_000_000 else 2 if data.n_steps >= 100_000 else 3


def _min_count_up_to(limit: int) -> Setting:
    """A rare word's embedding would only help the network to memorise the training rows."""
    return lambda data: min(1 + data.n_steps // 4000, limit)


def _language_batch(data: Problem) -> int:
    """A large text has updates to spare, so it gets larger batches, which BLAS runs faster."""
    affordable = 0 if data.is_incremental else data.n_rows // (300 * data.n_shards)
    return min(max(affordable, BATCH_SIZE), _LARGE_BATCH)


def _language_dropout(data: Problem) -> float:
    """Character models have so many tokens for each symbol that they overfit little."""
    per_symbol = data.n_steps / data.n_outputs
    return 0.1 if per_symbol >= 1000 else 0.2 if per_symbol >= 50 else 0.25


_SHORT_RUN = Recipe(
    min_updates=60,
    uses_fixed_epochs=True,
    learning_rate="linear",
    learning_rate_init=0.015,
    validation_from=math.inf,
)
_TEXT = replace(
    _SHORT_RUN,
    batch_size=16,
    learning_rate_init=0.012,
    dropout=0.15,
    word_dropout=lambda data: 0.3 if data.has_pretrained_vectors else 0.1,
    min_count=_min_count_up_to(3),
    max_steps=512,
    counts_classes=True,
)
_TAGGER = Recipe(
    max_iter=10,
    dropout=0.15,
    word_dropout=0.45,
    validation_from=math.inf,  # F1 keeps improving after the validation loss has begun to rise
)
_LANGUAGE = Recipe(
    max_iter=8,
    max_batch_size=_language_batch,
    # A larger batch's gradient is less noisy.
    learning_rate_init=lambda data: LEARNING_RATE * (_language_batch(data) / BATCH_SIZE) ** 0.5,
    dropout=_language_dropout,
    validation_fraction=lambda data: min(VALIDATION_FRACTION, MAX_VALIDATION_TOKENS / data.n_steps),
)

RECIPES = {
    "default": Recipe(),
    # With the learned lexicon, a classifier starts as accurate as naive Bayes, and begins to
    # overfit soon after its best epoch.
    "text": replace(_TEXT, max_iter=_text_epochs, min_count=_min_count_up_to(10)),
    # Rare labels need rare words, and a third epoch.
    "text with several labels": replace(
        _TEXT,
        max_iter=lambda data: 3 if _text_epochs(data) == 2 else _text_epochs(data),
        max_batch_size=128,
    ),
    # The texts are many, however few the rows are, and less like the user's.
    "rehearsal": replace(
        _TEXT, uses_fixed_epochs=False, min_batch_size=BATCH_SIZE, learning_rate_init=0.002
    ),
    # With few rows, a validation set is both noisy and costly.
    "few series": replace(_SHORT_RUN, max_iter=50),
    # The linear forecast's residuals may be only noise, which a network soon overfits.
    "slow series": Recipe(validation_from=40),
    "tagger": replace(
        _TAGGER,
        max_batch_size=64,
        # The more updates there are, the smaller each should be.
        learning_rate_init=lambda data: min(0.012, 3.6 / math.sqrt(data.n_steps)),
    ),
    "tagger with word vectors": replace(_TAGGER, word_dropout=0.65),
    "tagger with an encoder": replace(
        _TAGGER, max_iter=4, min_updates=300, learning_rate_init=0.004, dropout=0.25
    ),
    # Above 720,000 tokens per shard, the last epoch is the best, so there is no validation set.
    "language model": replace(
        _LANGUAGE,
        validation_from=lambda data: 200 if _language_batch(data) < _LARGE_BATCH else math.inf,
    ),
    # The cache is tuned on the validation set.
    "language model with a cache": _LANGUAGE,
}
