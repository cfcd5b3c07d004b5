"""What "auto" means to a classifier that has the learned lexicon.

It starts as accurate as naive Bayes, and begins to overfit soon after its best epoch. So it trains
for a few planned epochs, with a high learning rate that falls to zero and no validation set.
"""

import math
from dataclasses import replace

from skrnn._features.char_ngrams import FEW_CLASSES
from skrnn._training.auto import Auto, can_plan_epochs
from skrnn._training.call import Call
from skrnn._training.parameters import RNNParameters

_UPDATES, _TOKENS, _MAX_EPOCHS = 500, 1_000_000, 6
_ROWS_PER_UPDATE = 32
_ENOUGH_TOKENS_FOR_ONE_EPOCH = 4_000_000
_MIN_COUNT, _TOKENS_PER_COUNT = 10, 4000
"""A rare word's embedding would only help the network to memorise the training rows."""
MAX_STEPS = 512


def auto_with_lexicon(p: RNNParameters, call: Call, n_classes: int, cuts_long_texts: bool) -> Auto:
    min_count = min(1 + call.n_steps // _TOKENS_PER_COUNT, _MIN_COUNT)
    auto = Auto(min_count=min_count, max_steps=MAX_STEPS if cuts_long_texts else None)
    if not can_plan_epochs(p, call):
        return auto
    return replace(
        auto,
        n_epochs=_n_epochs(call) * (1 if n_classes <= FEW_CLASSES else 2),
        learning_rate="linear",
        learning_rate_init=0.015,
        dropout=0.2,
        word_dropout=(0.1, 0.3),
        hold_out_from=math.inf,
    )


def auto_for_labels(usual: Auto) -> Auto:
    """Adapt the binary settings to multi-label y. Rare labels need rare words and a third epoch."""
    n_epochs = usual.n_epochs and max(usual.n_epochs, 3 if usual.n_epochs > 1 else 1)
    return replace(usual, n_epochs=n_epochs, min_count=min(usual.min_count, 3), max_batch_size=128)


def _n_epochs(call: Call) -> int:
    """About 500 updates or a million tokens, whichever comes first; but at least two epochs."""
    if call.n_steps >= _ENOUGH_TOKENS_FOR_ONE_EPOCH:
        return 1
    wanted = min(_UPDATES * _ROWS_PER_UPDATE / call.n_rows, _TOKENS / max(call.n_steps, 1))
    return min(max(round(wanted), 2), _MAX_EPOCHS)
