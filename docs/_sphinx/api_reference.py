"""Write a reference page for every public name, from the imported package.

A name is public if it is in the `__all__` of `skrnn`, or of a module directly under it.
"""

import importlib
import inspect
import pkgutil
import re
from pathlib import Path
from types import ModuleType
from typing import Any

from sphinx.application import Sphinx

import skrnn

_SKLEARN_LINK = re.compile(r":(?:ref|term):`([^`<]+?)\s*(?:<[^>]*>)?`")
_PAGE = re.compile(r"`*\bdocs/([\w/-]+)\.md`*")


def public_modules() -> list[ModuleType]:
    names = [found.name for found in pkgutil.iter_modules(skrnn.__path__)]
    return [skrnn, *(importlib.import_module(f"skrnn.{name}") for name in names if name[0] != "_")]


def full_name(module: ModuleType, name: str) -> str:
    """Where a name is documented: an estimator that `skrnn` exports has its one page there."""
    return f"skrnn.{name}" if name in skrnn.__all__ else f"{module.__name__}.{name}"


def public_names() -> dict[str, Any]:
    return {
        full_name(module, name): getattr(module, name)
        for module in public_modules()
        for name in module.__all__
    }


def methods_of(cls: type) -> list[str]:
    """Its own and those that it inherits, except from a list, a dict or a tuple."""
    return [
        name
        for name, method in inspect.getmembers(cls, inspect.isroutine)
        if name[0] != "_"
        and not inspect.isbuiltin(method)
        and not inspect.ismethoddescriptor(method)
    ]


def heading(text: str, underline: str = "=") -> str:
    return f"{text}\n{underline * len(text)}\n\n"


def directive(name: str, options: str, items: list[str]) -> str:
    return f".. {name}::\n   {options}\n\n" + "".join(f"   {item}\n" for item in items) + "\n"


def page_of_name(path: str, thing: Any) -> str:
    module, name = path.rsplit(".", 1)
    page = heading(name) + f".. currentmodule:: {module}\n\n"
    if inspect.isclass(thing):
        page += f".. autoclass:: {name}\n\n"
        page += "".join(f"   .. automethod:: {method}\n" for method in methods_of(thing))
    elif inspect.isfunction(thing):
        page += f".. autofunction:: {name}\n"
    else:
        page += f".. autodata:: {name}\n   :no-value:\n"
    return page + f"\n.. minigallery:: {path}\n   :add-heading: Gallery examples\n"


def page_of_module(module: ModuleType) -> str:
    paths = [full_name(module, name) for name in module.__all__]
    own = [path for path in paths if path.rpartition(".")[0] == module.__name__]
    return (
        heading(module.__name__)
        + f".. automodule:: {module.__name__}\n\n.. currentmodule:: None\n\n"
        + directive("autosummary", ":nosignatures:", [f"~{path}" for path in paths])
        + (directive("toctree", ":hidden:", own) if own else "")
    )


def index_page() -> str:
    modules = [module.__name__ for module in public_modules()]
    return (
        heading("API reference")
        + "Import the estimators from ``skrnn``, and everything else from its module.\n\n"
        + directive("autosummary", ":nosignatures:", [f"~skrnn.{name}" for name in skrnn.__all__])
        + heading("Modules", "-")
        + directive("autosummary", "", modules)
        + directive("toctree", ":hidden:", modules)
    )


def write_pages(app: Sphinx) -> None:
    pages = {path: page_of_name(path, thing) for path, thing in public_names().items()}
    pages |= {module.__name__: page_of_module(module) for module in public_modules()}
    folder = Path(app.srcdir, "api")
    folder.mkdir(exist_ok=True)
    for old in folder.iterdir():
        old.unlink()
    for name, page in (pages | {"index": index_page()}).items():
        (folder / f"{name}.rst").write_text(page, encoding="utf-8")


def adapt_links(
    app: Sphinx, what: str, name: str, obj: Any, options: Any, lines: list[str]
) -> None:
    """Link a page that a docstring names, and unlink scikit-learn's references to its own site."""
    text = _PAGE.sub(r":doc:`/\1`", _SKLEARN_LINK.sub(r"\1", "\n".join(lines)))
    lines[:] = text.split("\n")


def setup(app: Sphinx) -> dict[str, bool]:
    app.connect("builder-inited", write_pages)
    app.connect("autodoc-process-docstring", adapt_links)
    return {"parallel_read_safe": True}
