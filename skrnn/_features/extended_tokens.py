"""A column of tokens to which a featurizer has added inputs of its own."""

from dataclasses import dataclass
from typing import Any

from skrnn.text.tokens import Tokens


@dataclass(frozen=True)
class ExtendedTokens(Tokens):
    """It stands in for `inner`, so the featurizers that came before still find what they added."""

    inner: Tokens

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name == "inner":  # which unpickling asks for too early
            raise AttributeError(name)
        return getattr(self.inner, name)
