"""The user's own features for each token, as sklearn-crfsuite takes them."""

import math
from collections.abc import Iterator, Mapping, Set
from numbers import Real
from typing import Any

import numpy as np

from skrnn._core.arrays import Ragged
from skrnn._core.rules import Jobs
from skrnn._input.sequences import Sequences
from skrnn._persistence.parts import saved_part
from skrnn._preprocessing.base import Preprocessor
from skrnn._preprocessing.rows import Rows, TokenFeatures
from skrnn.text.tokens import intern


@saved_part("feature_preprocessor", "")
class FeaturePreprocessor(Preprocessor):
    def rows(self, sequences: Sequences, n_jobs: Jobs = 1) -> Rows:
        return Rows(token_features=read_features(sequences.rows))


def read_features(rows: list[Any]) -> TokenFeatures:
    values: list[float] = []

    def names_of(i: int, j: int, token: object) -> list[str]:
        try:
            pairs = list(token_features(token))
        except ValueError as error:
            raise ValueError(f"In X[{i}][{j}], {error}") from None
        values.extend(value for _, value in pairs)
        return [name for name, _ in pairs]

    names = intern(names_of(i, j, t) for i, row in enumerate(rows) for j, t in enumerate(row))
    sentences = Ragged.from_lengths(np.arange(len(names)), list(map(len, rows)))
    return TokenFeatures(names, np.array(values), sentences)


def token_features(token: Any, prefix: str = "") -> Iterator[tuple[str, float]]:
    """The names and values that python-crfsuite would read from a token.

    A number is a value, a string is a feature "key:string", and lists and dicts may be nested.
    """
    if isinstance(token, str):
        yield prefix + token, 1.0
    elif isinstance(token, Mapping):
        for key, value in token.items():
            if isinstance(value, str):
                yield f"{prefix}{key}:{value}", 1.0
            elif isinstance(value, Real | np.bool_) and math.isfinite(value):
                if value:
                    yield f"{prefix}{key}", float(value)
            else:
                yield from token_features(value, f"{prefix}{key}:")
    elif isinstance(token, list | tuple | Set) and all(isinstance(name, str) for name in token):
        yield from ((prefix + name, 1.0) for name in token)
    else:
        what = f"the feature {prefix[:-1]!r}" if prefix else "the token"
        raise ValueError(
            f"{what} is {token!r:.60}, where a string, a finite number, a list of strings or a "
            "dict of these is expected."
        )
