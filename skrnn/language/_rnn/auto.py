"""The language model's "auto" settings, chosen from the sizes of the text and the vocabulary."""

import math

from skrnn._training.auto import Auto, can_plan_epochs
from skrnn._training.call import Call
from skrnn._training.parameters import RNNParameters

_USUAL_BATCH, _LARGEST_BATCH, _MIN_UPDATES_PER_EPOCH = Auto.max_batch_size, 96, 300
_DROPOUT_FROM = {1000: 0.1, 50: 0.2, 0: 0.25}
"""Dropout by training tokens per symbol. Character models have so many that they overfit little."""


def auto_for(p: RNNParameters, n_symbols: int, call: Call, has_cache: bool) -> Auto:
    """Choose the "auto" settings for one training run.

    A large text has more than enough updates, so it gets larger batches, which BLAS runs faster.
    Their gradients are less noisy, so the learning rate grows as the square root of the batch size.
    On such a text the last epoch is the best, so a validation set is needed only to tune a cache.
    """
    affordable = call.n_rows // (_MIN_UPDATES_PER_EPOCH * p.n_shards)
    largest = _USUAL_BATCH if call.partial else _bounded(affordable)
    batch_size = largest if isinstance(p.batch_size, str) else min(_bounded(p.batch_size), largest)
    trains_on_all = largest == _LARGEST_BATCH and can_plan_epochs(p, call) and not has_cache
    return Auto(
        min_epochs=8,
        hold_out_from=math.inf if trains_on_all else Auto.hold_out_from,
        max_batch_size=largest,
        learning_rate_init=Auto.learning_rate_init * math.sqrt(batch_size / _USUAL_BATCH),
        dropout=next(rate for n, rate in _DROPOUT_FROM.items() if call.n_steps >= n * n_symbols),
    )


def _bounded(batch_size: int) -> int:
    return min(max(batch_size, _USUAL_BATCH), _LARGEST_BATCH)
