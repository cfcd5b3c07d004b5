"""Describe a shared parameter once, and show it in every docstring that has it."""

import dataclasses
import inspect
import re
from collections.abc import Callable
from typing import Any, Self, TypeVar, dataclass_transform

Documented = TypeVar("Documented", bound=type)
Described = TypeVar("Described", bound=Callable)

_TITLE = re.compile(r"^(\w[\w ]*)\n-+$", re.M)
_ENTRY = re.compile(r"^\**(\w[\w, ]*?) :.*(?:\n(?: .*|(?=\n )))*", re.M)
_USUAL = """
X : array-like of length n_samples
    The input samples, of the same kind as in `fit`.
y : None
    Ignored.
y_val : None
    Ignored.
sample_weight : array-like of shape (n_samples,), default=None
    The weight of each sample.
X_val : array-like, default=None
    A validation set for early stopping, used instead of holding out part of X.
"""


@dataclass_transform(eq_default=False, kw_only_default=True, field_specifiers=(dataclasses.field,))
def estimator_class(descriptions: str = "") -> Callable[[Documented], Documented]:
    """Make a public dataclass, whose docstring has its base classes' Parameters and Attributes too.

    In a parameter's first line, ``default=$`` stands for the default that it has in this class.
    `descriptions` are the `shared_parameters` of its methods.
    """
    return lambda cls: shared_parameters(descriptions)(_as_dataclass(cls))


def _as_dataclass(cls: Documented) -> Documented:
    estimator: Any = dataclasses.dataclass(kw_only=True, repr=False, eq=False)(cls)
    estimator.__init__.__annotations__ = {}  # `help` would print every rule
    defaults = {field.name: field.default for field in dataclasses.fields(estimator)}
    entries: dict[str, dict[str, str]] = {"Parameters": {}, "Attributes": {}}
    for base in (base for base in cls.__mro__ if base.__module__.startswith("skrnn.")):
        for title, known in entries.items():
            for entry in _ENTRY.finditer(_split(base)[1].get(title, "")):
                default = repr(defaults.get(entry[1])).replace("'", '"')
                known.setdefault(entry[1], entry[0].replace("default=$", f"default={default}"))
    summary, own = _split(cls)
    inherited = {title: "\n".join(known.values()) for title, known in entries.items()}
    cls.__doc__ = _joined(summary, inherited | own | inherited)  # which go first, and win
    return cls


def shared_parameters(descriptions: str = "") -> Callable[[Described], Described]:
    """Describe once the parameters that several functions, or a class's methods, have in common.

    A docstring gains those of its parameters that it does not describe itself, from `descriptions`
    or from `_USUAL`. One of a `fit` method may also leave out its Returns section.
    """
    shared = _by_name(_USUAL) | _by_name(inspect.cleandoc(descriptions))

    def decorate(thing: Any) -> Any:
        for function in vars(thing).values() if inspect.isclass(thing) else [thing]:
            if inspect.isfunction(function) and function.__doc__ and function.__name__[0] != "_":
                function.__doc__ = _completed(function, shared)
        return thing

    return decorate


def _by_name(section: str) -> dict[str, str]:
    return {name: entry[0] for entry in _ENTRY.finditer(section) for name in entry[1].split(", ")}


def _completed(function: Callable, shared: dict[str, str]) -> str:
    (summary, own), signature = _split(function), inspect.signature(function)
    entries = shared | _by_name(own.pop("Parameters", ""))
    described = dict.fromkeys(entries[name] for name in signature.parameters if name in entries)
    returns = "self : object\n    The fitted estimator." * (signature.return_annotation is Self)
    return _joined(summary, {"Parameters": "\n".join(described), "Returns": returns} | own)


def _split(thing: object) -> tuple[str, dict[str, str]]:
    """A docstring's summary, and its sections by their titles."""
    summary, *parts = map(str.strip, _TITLE.split(inspect.cleandoc(thing.__doc__ or "")))
    return summary, dict(zip(parts[::2], parts[1::2], strict=True))


def _joined(summary: str, sections: dict[str, str]) -> str:
    titled = (f"{title}\n{'-' * len(title)}\n{body}" for title, body in sections.items() if body)
    return "\n\n".join([summary, *titled])
