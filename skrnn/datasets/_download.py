"""Find a data file: in the user's own folder, in the cache, or at its pinned URL."""

import csv
import functools
import os
from collections.abc import Callable, Mapping
from importlib import resources
from pathlib import Path
from typing import TypeVar

from skrnn._core.docstrings import Described, shared_parameters
from skrnn.io._files import read_lines

Option = TypeVar("Option")


def subsets(*names: str) -> Callable[[Described], Described]:
    """Describe a loader's `subset` parameter, whose default is the first name."""
    legal = '", "'.join(names)
    entry = f'subset : {{"{legal}"}}, default="{names[0]}"\n    The split to load.'
    return shared_parameters("\n" + entry)


@functools.cache
def registry() -> dict[str, tuple[str, str]]:
    """Each file's SHA-256 and URL, by its path in the data folder."""
    text = resources.files("skrnn.datasets").joinpath("registry.txt").read_text("utf-8")
    return {name: (digest, url) for name, digest, url in map(str.split, text.splitlines())}


def fetch(name: str) -> Path:
    if folder := os.environ.get("SKRNN_DATA"):
        for ending in ("", ".gz", ".bz2", ".xz"):
            if (path := Path(folder, name + ending).expanduser()).is_file():
                return path
    digest, url = registry()[name]
    advice = f"or save {url} as {name} in the folder given by SKRNN_DATA"
    try:
        import pooch
    except ImportError as error:
        raise ImportError(f"Downloading needs pooch: pip install pooch, {advice}.") from error
    cached = Path(os.environ.get("SKRNN_CACHE") or pooch.os_cache("skrnn"), name).expanduser()
    try:
        return Path(pooch.retrieve(url, f"sha256:{digest}", cached.name, cached.parent))
    except OSError as error:
        raise OSError(f"{name} could not be downloaded ({error}). Try again, {advice}.") from error


def fetch_lines(name: str, encoding: str = "utf-8") -> list[str]:
    """The file's lines, stripped, without the blank ones."""
    lines = (line.strip() for _, line in read_lines(fetch(name), encoding))
    return [line for line in lines if line]


def fetch_records(name: str) -> list[dict[str, str]]:
    """The rows of a CSV file, as dicts keyed by the names in its header."""
    return list(csv.DictReader(f"{line}\n" for _, line in read_lines(fetch(name))))


def choose(parameter: str, value: object, options: Mapping[str, Option]) -> Option:
    if not isinstance(value, str) or value not in options:
        legal = ", ".join(map(repr, options))
        raise ValueError(f"{parameter} must be one of {legal}; got {value!r}.")
    return options[value]
