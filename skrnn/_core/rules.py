"""The legal values of parameters, as annotations that `parameters.py` checks."""

import math
import os
from collections.abc import Callable, Collection
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Annotated, Any, TypeVar

import numpy as np


@dataclass(frozen=True, repr=False)
class Rule:
    """A set of legal values, with the words that describe it in an error."""

    description: str
    accepts: Callable[[Any], bool]

    def __repr__(self) -> str:
        return self.description


def is_whole(value: object) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool)


def is_real(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)


Flag = Annotated[bool, Rule("True or False", lambda v: isinstance(v, bool | np.bool_))]
Whole = Annotated[int, Rule("an integer", is_whole)]
Index = Annotated[int, Rule("an integer >= 0", lambda v: is_whole(v) and v >= 0)]
Count = Annotated[int, Rule("an integer >= 1", lambda v: is_whole(v) and v >= 1)]
Finite = Annotated[float, Rule("a finite number", is_real)]
Positive = Annotated[float, Rule("a number > 0", lambda v: is_real(v) and v > 0)]
NonNegative = Annotated[float, Rule("a number >= 0", lambda v: is_real(v) and v >= 0)]
Rate = Annotated[float, Rule("a number in [0, 1)", lambda v: is_real(v) and 0 <= v < 1)]
Fraction = Annotated[float, Rule("a number in (0, 1)", lambda v: is_real(v) and 0 < v < 1)]
Function = Annotated[Callable[..., Any], Rule("a callable", callable)]
Path = Annotated[str | os.PathLike, Rule("a path", lambda v: isinstance(v, str | os.PathLike))]
Jobs = Annotated[int, Rule("an integer other than 0", lambda v: is_whole(v) and v != 0)] | None
Seed = Index | np.random.RandomState | None

_Legal = TypeVar("_Legal")
Fixed = Annotated[_Legal, "fixed"]
"""Marks a parameter that cannot change once the model has been made."""


def one_of(names: Collection[str]) -> Rule:
    return Rule(f"one of {list(names)}", lambda v: isinstance(v, str) and v in names)
