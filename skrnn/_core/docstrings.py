"""Describe a shared parameter once, beside its declaration, and show it in every estimator."""

import dataclasses
import inspect
import re
import textwrap
from typing import Any, TypeVar

Documented = TypeVar("Documented", bound=type)

_SECTION = re.compile(r"^(Parameters|Attributes)\n-+$(.*?)(?=\n\n\w[\w ]*\n-+$|\Z)", re.M | re.S)
_ENTRY = re.compile(r"^(\w[\w, ]*?) :.*(?:\n(?: .*|(?=\n )))*", re.M)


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
