"""The user's own encoder: a function from tokens to their vectors."""

from collections.abc import Callable, Sequence
from types import MethodType
from typing import Any

import numpy as np

from skrnn._core.arrays import Floats
from skrnn._persistence.parts import saved_part
from skrnn.text._encoders.texts import Text


@saved_part("function_encoder", "function batch_size")
class FunctionEncoder:
    function: Callable[[Any], Any]
    batch_size: int | None
    """None if it takes one text at a time."""
    reads_strings = False

    @property
    def key(self) -> object:
        """A bound method holds its object, hashable or not, and compares it by identity."""
        return MethodType(id, self.function)

    def __call__(self, texts: Sequence[Text]) -> list[Floats]:
        """For each text, its tokens' vectors, followed by a row with their mean."""
        size, encoded = self.batch_size or 1, list[Floats]()
        for start in range(0, len(texts), size):
            batch = [text.tokens for text in texts[start : start + size]]
            lists = list(map(list, batch))
            results = list(self.function(lists) if self.batch_size else map(self.function, lists))
            if len(results) != len(batch):
                raise ValueError(
                    "With a batch_size, the function must return an array for each list of tokens; "
                    f"it gave {len(results)} arrays for {len(batch)} lists."
                )
            encoded += map(_with_mean, results, batch)
        return encoded


def _with_mean(result: Any, tokens: Sequence[str]) -> Floats:
    try:
        vectors = np.asarray(result, np.float32)
        gave = f"shape {vectors.shape}"
    except (TypeError, ValueError):
        vectors, gave = np.zeros(0, np.float32), f"{result!r:.60}"
    if vectors.ndim != 2 or len(vectors) != len(tokens) or not vectors.size:
        raise ValueError(
            f"The function must return a row of numbers for each token, but for the {len(tokens)} "
            f"tokens {list(tokens)!r:.60} it gave {gave}. If it takes many lists of tokens at "
            "once, set batch_size."
        )
    return np.concatenate([vectors, vectors.mean(axis=0, keepdims=True)])
