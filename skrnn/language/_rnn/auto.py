"""What "auto" means to the language model, by the size of the text and of its vocabulary."""

import math

from skrnn._training.auto import Auto, can_plan_epochs
from skrnn._training.call import Call
from skrnn._training.parameters import RNNParameters

_USUAL_BATCH, _LARGEST_BATCH, _MIN_UPDATES_PER_EPOCH = Auto.max_batch_size, 96, 300
_DROPOUT_FROM = {1000: 0.1, 50: 0.2, 0: 0.25}
"""By the tokens for each symbol. With as many as characters have, there is little to overfit."""


def auto_for(p: RNNParameters, n_symbols: int, call: Call, has_cache: bool) -> Auto:
    """A large text has updates to spare, so it takes larger batches, which BLAS runs faster.
    Their gradients are less noisy, and the rate grows as the square root of their size. Its
    last epoch is its best, so none of it need be held out, unless to tune a cache by."""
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
