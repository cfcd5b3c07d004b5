"""Save a tree of dataclasses as nested dicts, so that a pickle names none of their classes."""

import dataclasses
import typing
from typing import Any, Self

from skrnn._core.estimator import State


class Saved:
    """A dataclass that is saved field by field: its fields' names are part of the format.

    A field may be plain, another dataclass, or anything with `to_state` and `from_state`.
    """

    def to_state(self) -> State:
        return _state_of_fields(self)

    @classmethod
    def from_state(cls, state: State) -> Self:
        return _from_fields(cls, state)


def _state_of_fields(part: Any) -> State:
    state = {field.name: getattr(part, field.name) for field in dataclasses.fields(part)}
    for name, value in state.items():
        if hasattr(value, "to_state"):
            state[name] = value.to_state()
        elif dataclasses.is_dataclass(value):
            state[name] = _state_of_fields(value)
    return state


def _from_fields(cls: Any, state: State) -> Any:
    annotations = {field.name: field.type for field in dataclasses.fields(cls)}
    return cls(**{name: _rebuilt(annotations[name], value) for name, value in state.items()})


def _rebuilt(annotation: Any, value: Any) -> Any:
    if isinstance(value, dict):
        for option in (annotation, *typing.get_args(annotation)):
            if hasattr(option, "from_state"):
                return option.from_state(value)
            if dataclasses.is_dataclass(option):
                return _from_fields(option, value)
    return value
