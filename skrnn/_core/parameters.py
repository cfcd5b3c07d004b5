"""Check an estimator's parameters against their annotations.

Estimators are dataclasses, so a parameter's name, legal values and default stand on one line::

    hidden_size: Count = 64
    cell: Literal["lstm", "gru", "elman"] = "lstm"
    max_grad_norm: Positive | None = 5.0
"""

import dataclasses
import math
import types
import typing
from collections.abc import Callable
from numbers import Integral, Real
from typing import Annotated, Any, Literal

import numpy as np


@dataclasses.dataclass(frozen=True, repr=False)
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
Jobs = Annotated[int, Rule("an integer other than 0", lambda v: is_whole(v) and v != 0)] | None
Seed = Index | np.random.RandomState | None


def check_parameters(estimator: Any) -> None:
    """Raise a ValueError for the first parameter whose annotation does not admit its value."""
    for field in dataclasses.fields(estimator):
        check_value(field.name, getattr(estimator, field.name), field.type)


def check_value(name: str, value: object, annotation: Any) -> None:
    """Raise a ValueError unless the annotation admits the value."""
    rules = _rules(annotation)
    if not any(rule.accepts(value) for rule in rules):
        *others, last = (rule.description for rule in rules)
        legal = f"{', '.join(others)} or {last}" if others else last
        raise ValueError(f"The {name!r} parameter must be {legal}; got {value!r:.200}.")


def _rules(annotation: Any) -> list[Rule]:
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if origin in (typing.Union, types.UnionType):
        return [rule for option in arguments for rule in _rules(option)]
    if origin is Annotated:
        return [arguments[1]]
    if origin is Literal:
        return [_equal_to(option) for option in arguments]
    if annotation is types.NoneType:
        return [_equal_to(None)]
    kind = origin or annotation
    return [Rule(f"a {kind.__name__}", lambda value: isinstance(value, kind))]


def _equal_to(option: object) -> Rule:
    return Rule(repr(option), lambda value: isinstance(value, type(option)) and value == option)
