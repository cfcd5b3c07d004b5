"""Describe a shared parameter once, and show it in every docstring that has it."""

import dataclasses
import inspect
import re
import textwrap
from collections.abc import Callable
from typing import Any, Self, TypeVar

Documented = TypeVar("Documented", bound=type)
Described = TypeVar("Described", bound=Callable)

_SECTION = re.compile(r"^(Parameters|Attributes)\n-+$(.*?)(?=\n\n\w[\w ]*\n-+$|\Z)", re.M | re.S)
_TITLE = re.compile(r"\n\n(\w[\w ]*)\n-+\n")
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


def inherit_docstring(cls: Documented) -> Documented:
    """Extend a dataclass's Parameters and Attributes sections with those of its base classes.

    In a parameter's first line, ``default=$`` stands for the default that it has in this class.
    """
    if cls.__doc__ is None:  # python -OO
        return cls
    estimator: Any = cls
    defaults = {field.name: field.default for field in dataclasses.fields(estimator)}
    entries: dict[str, dict[str, str]] = {"Parameters": {}, "Attributes": {}}
    for base in cls.__mro__:
        if base.__module__.startswith("skrnn."):
            for title, body in _SECTION.findall(inspect.cleandoc(base.__doc__ or "")):
                for entry in _ENTRY.finditer(body):
                    default = repr(defaults.get(entry[1])).replace("'", '"')
                    text = entry[0].replace("default=$", f"default={default}")
                    entries[title].setdefault(entry[1], text)

    def section(match: re.Match[str]) -> str:
        return "\n".join([match[1], "-" * len(match[1]), *entries[match[1]].values()])

    merged = _SECTION.sub(section, inspect.cleandoc(cls.__doc__))
    cls.__doc__ = textwrap.indent(merged, "    ").lstrip() + "\n    "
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
    summary, *parts = _TITLE.split(inspect.cleandoc(function.__doc__ or ""))
    own, signature = dict(zip(parts[::2], parts[1::2], strict=True)), inspect.signature(function)
    entries = shared | _by_name(own.pop("Parameters", ""))
    described = dict.fromkeys(entries[name] for name in signature.parameters if name in entries)
    returns = "self : object\n    The fitted estimator." * (signature.return_annotation is Self)
    sections = ({"Parameters": "\n".join(described), "Returns": returns} | own).items()
    return summary + "".join(f"\n\n{t}\n{'-' * len(t)}\n{body}" for t, body in sections if body)
