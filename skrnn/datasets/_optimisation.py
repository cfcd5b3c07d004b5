"""Instances of the travelling salesman and job-shop problems."""

from pathlib import Path, PurePosixPath

from skrnn._core.arrays import Array
from skrnn.datasets._download import choose, fetch, registry
from skrnn.io import TSPLIBInstance, read_jobshop, read_tsplib


def _instance(folder: str, name: str) -> Path:
    paths = [PurePosixPath(path) for path in registry() if not path.endswith(".tour")]
    named = {path.stem: str(path) for path in paths if path.parent.name == folder}
    return fetch(choose("name", name, named))


def fetch_tsplib(name: str = "berlin52") -> TSPLIBInstance:
    """One of 19 TSPLIB instances (Reinelt, 1991). An unknown name's error lists them."""
    return read_tsplib(_instance("tsplib", name))


def fetch_jobshop(name: str = "ft06") -> Array:
    """The shop ft06 or ft10 (Fisher & Thompson, 1963), or la01 to la05 (Lawrence, 1984)."""
    return read_jobshop(_instance("jobshop", name))
