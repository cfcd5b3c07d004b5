"""Read TSPLIB files (Reinelt, 1991): symmetric and asymmetric problems, and tours."""

import math
import os
import re
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import product
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist

from skrnn._core.arrays import Array, Floats, Ints
from skrnn._core.caching import cached_property
from skrnn.io._files import FilePath, file_parameters, line_error, read_lines

MAX_MATRIX_CITIES = 16_384  # 2 GiB

_KEYWORD = re.compile(r"([A-Za-z]\w*)\s*(:?)\s*(.*)")
_SECTIONS = ("NODE_COORD_SECTION", "DISPLAY_DATA_SECTION", "EDGE_WEIGHT_SECTION", "TOUR_SECTION")
_ROUNDED_METRICS = {"EUC": "euclidean", "MAN": "cityblock", "MAX": "chebyshev"}
_FORMULAS = (*(f"{m}_{d}D" for m in _ROUNDED_METRICS for d in (2, 3)), "CEIL_2D", "ATT", "GEO")
_TRIANGLES = tuple(map("".join, product(["UPPER", "LOWER"], ["", "_DIAG"], ["_ROW", "_COL"])))


@dataclass(frozen=True, eq=False)
class TSPLIBInstance:
    """A TSPLIB problem or tour, as returned by `read_tsplib`. Cities are numbered from 0.

    Parameters
    ----------
    name : str
        The file's ``NAME``.
    coordinates : ndarray of shape (n, 2) or (n, 3), or None
        The cities' coordinates or, failing that, their display coordinates, as written in the file.
        In a ``GEO`` problem they are latitude and longitude in degrees and minutes: 38.24 is 38
        degrees 24 minutes.
    tour : ndarray of shape (n,) or None
        The visiting order in a tour file. If the file has several tours, this is the first.
    _formula : str
        For internal use: the file's ``EDGE_WEIGHT_TYPE``.
    _matrix : ndarray of shape (n, n) or None
        For internal use: the distances, if the file lists them explicitly.

    Attributes
    ----------
    distances : ndarray of shape (n, n)
        ``distances[i, j]`` is the cost from city i to city j, rounded as TSPLIB prescribes, and the
        diagonal is zero. Published optima apply to these, not to unrounded distances. The matrix is
        built on first access, for at most 16,384 cities.
    """

    name: str
    coordinates: Floats | None = field(repr=False)
    tour: Ints | None = field(repr=False)
    _formula: str = field(repr=False)
    _matrix: Array | None = field(repr=False)

    @cached_property
    def distances(self) -> Array:
        if self._matrix is not None:
            return self._matrix
        if self.coordinates is None or self._formula not in _FORMULAS:
            raise AttributeError(f"{self.name} holds a tour and no distances; use its .tour.")
        n = len(self.coordinates)
        if n > MAX_MATRIX_CITIES:
            raise ValueError(
                f"{self.name} has {n:,} cities, but the limit for a matrix of distances is "
                f"{MAX_MATRIX_CITIES:,}. Its .coordinates can still be used."
            )
        distances = np.empty((n, n), np.int64)
        for start in range(0, n, 256):
            rows = slice(start, start + 256)
            distances[rows] = _distances(self._formula, self.coordinates[rows], self.coordinates)
        np.fill_diagonal(distances, 0)
        return distances


@file_parameters
def read_tsplib(path: FilePath, *, encoding: str = "utf-8") -> TSPLIBInstance:
    """Read a TSPLIB problem (``TSP`` or ``ATSP``) or tour, as a `TSPLIBInstance`.

    Distances may be ``EUC_2D``, ``CEIL_2D``, ``ATT``, ``GEO``, ``EUC_3D``, ``MAN_2D``, ``MAN_3D``,
    ``MAX_2D``, ``MAX_3D``, or ``EXPLICIT`` in any layout.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from skrnn.io import read_tsplib
    >>> text = '''DIMENSION: 2
    ... EDGE_WEIGHT_TYPE: EUC_2D
    ... NODE_COORD_SECTION
    ... 1 0 0
    ... 2 2.5 0'''
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "two.tsp")
    ...     _ = path.write_text(text)
    ...     read_tsplib(path).distances
    array([[0, 3],
           [3, 0]])
    """
    file = _TSPLIBFile(path, encoding)
    name = file.values.get("NAME", os.fspath(path))
    if "TOUR_SECTION" in file.values and "EDGE_WEIGHT_TYPE" not in file.values:
        return TSPLIBInstance(name, None, file.tour(), "", None)
    formula = file.choice("EDGE_WEIGHT_TYPE", ("EXPLICIT", *_FORMULAS))
    matrix = file.matrix() if formula == "EXPLICIT" else None
    coordinates = None
    if matrix is None:
        coordinates = file.points("NODE_COORD_SECTION", 3 if formula.endswith("3D") else 2)
    elif present := [section for section in _SECTIONS[:2] if section in file.values]:
        is_3d = file.values.get("NODE_COORD_TYPE", "").upper() == "THREED_COORDS"
        coordinates = file.points(present[0], 3 if is_3d else 2)
    tour = file.tour() if "TOUR_SECTION" in file.values else None
    return TSPLIBInstance(name, coordinates, tour, formula, matrix)


def _distances(formula: str, origins: Floats, cities: Floats) -> Floats:
    if metric := _ROUNDED_METRICS.get(formula[:3]):
        # TSPLIB rounds halves up, whereas np.rint would round them to even.
        return np.floor(cdist(origins, cities, metric) + 0.5)
    if formula == "CEIL_2D":
        return np.ceil(cdist(origins, cities))
    if formula == "ATT":
        return np.ceil(np.sqrt(cdist(origins, cities, "sqeuclidean") / 10))
    latitude, longitude = _radians(origins).T[:, :, None]
    other_latitude, other_longitude = _radians(cities).T
    q1 = np.cos(longitude - other_longitude)
    q2 = np.cos(latitude - other_latitude)
    q3 = np.cos(latitude + other_latitude)
    return np.floor(6378.388 * np.arccos(np.clip(((1 + q1) * q2 - (1 - q1) * q3) / 2, -1, 1)) + 1)


def _radians(degrees_and_minutes: Floats) -> Floats:
    degrees = np.trunc(degrees_and_minutes)
    # The format's own value of pi, on which its published optima depend.
    return 3.141592 * (degrees + 5 * (degrees_and_minutes - degrees) / 3) / 180


class _TSPLIBFile:
    """A file's keywords and their values. A section's value is a list of numbers for each line."""

    def __init__(self, path: FilePath, encoding: str) -> None:
        self.path = path
        self.values: dict[str, Any] = {}
        self.line_of: dict[str, int] = {}
        section: dict[int, list[float]] | None = None
        for number, line in read_lines(path, encoding):
            if (text := line.strip()).upper() == "EOF":
                break
            if not text or text.startswith("#"):
                continue
            if match := _KEYWORD.fullmatch(text):
                keyword, colon, value = match[1].upper(), match[2], match[3]
                if keyword.endswith("_SECTION"):
                    section, text = {}, value
                    self._add(keyword, section, number)
                elif colon or section is None:
                    self._add(keyword, value, number)
                    continue
            if section is None:
                raise line_error(path, number, f"expected 'KEYWORD: value', not {text!r:.60}.")
            if text:
                section[number] = [self._number(word, number) for word in text.split()]

    def choice(self, keyword: str, options: tuple[str, ...]) -> str:
        # Some of the library's own files put a remark after the value.
        value = (self._value(keyword).upper().split() or [""])[0]
        if value not in options:
            raise self._error(keyword, f"{keyword} is {value!r}, not one of {', '.join(options)}.")
        return value

    @cached_property
    def dimension(self) -> int:
        value = self._value("DIMENSION")
        if not re.fullmatch(r"0*[1-9][0-9]{0,17}", value):
            raise self._error("DIMENSION", f"DIMENSION must be a count of cities, not {value!r}.")
        return int(value)

    def points(self, section: str, width: int) -> Floats:
        lines = self._value(section)
        for number, values in lines.items():
            if len(values) != width + 1:
                problem = f"expected a city and {width} coordinates, not {len(values)} values."
                raise line_error(self.path, number, problem)
        rows = np.array(list(lines.values())).reshape(-1, width + 1)
        return rows[np.argsort(self._cities(section, rows[:, 0])), 1:]

    def matrix(self) -> Array:
        layout = self.choice("EDGE_WEIGHT_FORMAT", ("FULL_MATRIX", *_TRIANGLES))
        n, values = self.dimension, self._numbers("EDGE_WEIGHT_SECTION")
        offset = 0 if "DIAG" in layout else 1
        needed = n * (n + 1) // 2 - offset * n if layout in _TRIANGLES else n * n
        if len(values) != needed:
            problem = f"{layout} for {n} cities needs {needed} distances, but has {len(values)}."
            raise self._error("EDGE_WEIGHT_SECTION", problem)
        matrix: Floats = np.zeros((n, n)) if layout in _TRIANGLES else values.reshape(n, n)
        if layout in _TRIANGLES:
            # The matrix is symmetric, so one triangle by columns is the other by rows.
            is_upper = layout.startswith("UPPER") == layout.endswith("ROW")
            rows, columns = np.triu_indices(n, offset) if is_upper else np.tril_indices(n, -offset)
            matrix[rows, columns] = matrix[columns, rows] = values
        np.fill_diagonal(matrix, 0)
        whole = np.all(matrix % 1 == 0) and np.abs(matrix).max() < 2**53
        return matrix.astype(np.int64) if whole else matrix

    def tour(self) -> Ints:
        values = self._numbers("TOUR_SECTION")
        ends = np.flatnonzero(values == -1)
        if not len(ends) and "DIMENSION" not in self.values:
            raise self._error("TOUR_SECTION", "the tour does not end with -1.")
        values = values[: ends[0]] if len(ends) else values
        self.values.setdefault("DIMENSION", str(max(len(values), 1)))
        return self._cities("TOUR_SECTION", values)

    def _cities(self, section: str, numbers: Floats) -> Ints:
        """Check that each city is named once, and count them from 0."""
        n = self.dimension
        if len(numbers) != n:
            raise self._error(section, f"the list has {len(numbers)} cities, but DIMENSION is {n}.")
        first = 0 if numbers.min() == 0 else 1
        if len(missing := np.setdiff1d(np.arange(first, first + n), numbers)):
            raise self._error(section, f"this list of the cities lacks {missing[0]}.")
        return numbers.astype(np.intp) - first

    def _add(self, keyword: str, value: Any, number: int) -> None:
        if keyword.endswith("_SECTION") and keyword not in _SECTIONS:
            raise line_error(self.path, number, f"{keyword} is not supported.")
        if keyword != "COMMENT" and self.values.get(keyword, value) != value:
            raise line_error(self.path, number, f"{keyword} is given twice.")
        self.values[keyword], self.line_of[keyword] = value, number
        if keyword == "TYPE":
            self.choice("TYPE", ("TSP", "ATSP", "TOUR"))

    def _number(self, word: str, line: int) -> float:
        with suppress(ValueError):
            if math.isfinite(value := float(word)):
                return value
        raise line_error(self.path, line, f"{word!r:.60} is not a finite number.")

    def _value(self, keyword: str) -> Any:
        if keyword not in self.values:
            raise ValueError(f"{os.fspath(self.path)} has no {keyword}; is it a TSPLIB file?")
        return self.values[keyword]

    def _numbers(self, section: str) -> Floats:
        return np.array([value for line in self._value(section).values() for value in line])

    def _error(self, keyword: str, problem: str) -> ValueError:
        return line_error(self.path, self.line_of[keyword], problem)
