"""Read job-shop instances in the format of OR-Library (Beasley, 1990)."""

import os
import re

import numpy as np

from skrnn._core.arrays import Ints
from skrnn.io._files import FilePath, file_parameters, line_error, read_lines

_INSTANCE = re.compile(r"[#\s]*instance\s+(\S+)\s*", re.IGNORECASE)
_WHOLE_NUMBER = re.compile(r"[0-9]{1,15}(\.0*)?")
_RULED_LINE = re.compile(r"\++( EOF \++)?")

InstanceLines = list[tuple[int, list[str]]]


@file_parameters
def read_jobshop(path: FilePath, *, instance: str | None = None, encoding: str = "utf-8") -> Ints:
    """Read a job-shop instance in OR-Library's format, as input for `HopfieldJobShopScheduler`.

    The file has an optional description, and then a line with the numbers of jobs and machines.
    Each job then has a line of (machine, duration) pairs, one per machine, in processing order.

    The result has a row for each operation: its job (from 0), machine (as written) and duration.

    Parameters
    ----------
    instance : str, default=None
        The name of the instance to read from a file that has several, each introduced by a line
        such as ``instance ft06``.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from skrnn.io import read_jobshop
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "shop.txt")
    ...     _ = path.write_text("2 2\\n0 3 1 2\\n1 4 0 1\\n")
    ...     read_jobshop(path).tolist()
    [[0, 0, 3], [0, 1, 2], [1, 1, 4], [1, 0, 1]]
    """
    shops = _split_instances(path, encoding)
    names = ", ".join(name for name in shops if name) or "no named instance"
    if not shops:
        raise ValueError(f"{os.fspath(path)} has no line with the numbers of jobs and machines.")
    if instance is None and len(shops) > 1:
        raise ValueError(f"{os.fspath(path)} holds {names}; choose one with instance=.")
    if instance is not None and instance not in shops:
        raise ValueError(f"{os.fspath(path)} has no instance {instance!r}; it holds {names}.")
    return _read_shop(path, shops[instance or next(iter(shops))])


def _split_instances(path: FilePath, encoding: str) -> dict[str, InstanceLines]:
    """Each instance's lines of words, from the one that gives its size."""
    shops: dict[str, InstanceLines] = {}
    name = ""
    for number, line in read_lines(path, encoding):
        words = line.partition("#")[0].split()
        if match := _INSTANCE.fullmatch(line):
            name = match[1]
        elif not words or _RULED_LINE.fullmatch(" ".join(words)):
            continue
        elif name in shops or all(_WHOLE_NUMBER.fullmatch(word) for word in words):
            shops.setdefault(name, []).append((number, words))
    return shops


def _read_shop(path: FilePath, lines: InstanceLines) -> Ints:
    (size_line, size), *jobs = ((number, _numbers(path, number, words)) for number, words in lines)
    if len(size) != 2 or 0 in size:
        raise line_error(path, size_line, "expected two numbers above 0: n_jobs and n_machines.")
    n_jobs, n_machines = size
    for number, values in jobs:
        if len(values) != 2 * n_machines:
            problem = f"expected {n_machines} (machine, duration) pairs, not {len(values)} numbers."
            raise line_error(path, number, problem)
    if len(jobs) != n_jobs:
        raise line_error(path, size_line, f"{n_jobs} jobs are declared, but {len(jobs)} follow.")

    pairs = np.array([values for _, values in jobs]).reshape(n_jobs, n_machines, 2)
    highest = n_machines - 1 if pairs[..., 0].min() == 0 else n_machines
    for (number, _), machines in zip(jobs, pairs[..., 0], strict=True):
        if machines.max() > highest:
            problem = f"machine {machines.max()} is out of range: the last is {highest}."
            raise line_error(path, number, problem)
    return np.column_stack([np.repeat(np.arange(n_jobs), n_machines), pairs.reshape(-1, 2)])


def _numbers(path: FilePath, number: int, words: list[str]) -> list[int]:
    for word in words:
        if not _WHOLE_NUMBER.fullmatch(word):
            raise line_error(path, number, f"{word!r:.60} is not a non-negative integer.")
    return [int(float(word)) for word in words]
