"""Check an estimator's parameters against their annotations, and sizes against their limits.

Estimators are dataclasses, so a parameter's name, legal values and default stand on one line::

    hidden_size: Fixed[Count] = 64
    solver: Literal["adam", "sgd"] = "adam"
    max_grad_norm: Positive | None = 5.0
"""

import dataclasses
import functools
import os
import types
import typing
from collections.abc import Mapping, Set
from typing import Annotated, Any, Literal

from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state

from skrnn._core.rules import Rule, Seed


def fixed_parameters(estimator: Any) -> dict[str, object]:
    """A record of the parameters that are marked `Fixed`, for `require_unchanged`."""
    fields = dataclasses.fields(estimator)
    fixed = [field.name for field in fields if "fixed" in getattr(field.type, "__metadata__", ())]
    return {name: _contents(getattr(estimator, name)) for name in fixed}


def require_unchanged(then: Mapping[str, object], now: Mapping[str, object], refit: str) -> None:
    """Raise a ValueError if a fixed parameter has changed since the model was first fitted."""
    for name, value in now.items():
        if _contents(then.get(name, value)) != _contents(value):
            raise ValueError(
                f"{name} was {then[name]!r:.100} when the model was first fitted, and is now "
                f"{value!r:.100}. It cannot change while training continues. Set it back or, to "
                f"start from scratch, call {refit}."
            )


def _contents(value: Any) -> object:
    """A copy of a container, which its owner may change in place. It compares with ==."""
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, BaseEstimator):
        return {name: _contents(item) for name, item in value.get_params(deep=False).items()}
    if isinstance(value, Mapping):
        return {key: _contents(item) for key, item in value.items()}
    if isinstance(value, Set):
        return set(value)
    is_array = bool(getattr(value, "shape", None))
    return list(value) if is_array or isinstance(value, list | tuple) else value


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


@functools.cache
def _rules(annotation: Any) -> list[Rule]:
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if origin in (typing.Union, types.UnionType):
        return [rule for option in arguments for rule in _rules(option)]
    if origin is Annotated:
        return [arguments[1]] if isinstance(arguments[1], Rule) else _rules(arguments[0])
    if origin is Literal:
        return [_equal_to(option) for option in arguments]
    if annotation is types.NoneType:
        return [_equal_to(None)]
    kind = origin or annotation
    return [Rule(f"a {kind.__name__}", lambda value: isinstance(value, kind))]


def _equal_to(option: object) -> Rule:
    return Rule(repr(option), lambda value: isinstance(value, type(option)) and value == option)


def draw_seed(random_state: Seed) -> int:
    return int(check_random_state(random_state).randint(2**31 - 1))


def check_size(size: int, limit: int, things: str, reason: str) -> None:
    """Refuse a problem that would exhaust memory, before allocating anything."""
    if size > limit:
        raise ValueError(f"Got {size:,} {things}, but the limit is {limit:,}: {reason}.")


def shape_of(X: Any) -> tuple[int, int]:
    """A table's rows and columns, without converting it. (0, 0) leaves the rest to validation."""
    if len(getattr(X, "shape", ())) == 2:
        return X.shape[0], X.shape[1]
    try:
        return len(X), len(X[0])
    except (TypeError, LookupError):
        return 0, 0
