import csv
import gzip

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from skrnn.io import read_tsplib

POINTS = """NAME: three
TYPE: TSP
DIMENSION: 3
EDGE_WEIGHT_TYPE: EUC_2D
NODE_COORD_SECTION
1 0 0
2 3 0
3 3 4
EOF
"""
MATRIX = [[0, 1, 2, 3], [1, 0, 4, 5], [2, 4, 0, 6], [3, 5, 6, 0]]


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        path = tmp_path / "problem.tsp"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_tsplib(path, **options)

    return read


def explicit(layout, values, n=4):
    header = f"DIMENSION: {n}\nEDGE_WEIGHT_TYPE: EXPLICIT\nEDGE_WEIGHT_FORMAT: {layout}\n"
    return f"{header}EDGE_WEIGHT_SECTION\n{values}\n"


@pytest.mark.parametrize(
    ("formula", "point", "distance"),
    [
        ("EUC_2D", "2.5 0", 3),
        ("EUC_2D", "2.49 0", 2),
        ("CEIL_2D", "2.01 0", 3),
        ("CEIL_2D", "3 4", 5),
        ("ATT", "10 0", 4),
        ("ATT", "30 10", 10),
        ("MAN_2D", "3 -4", 7),
        ("MAX_2D", "3 -4", 4),
        ("EUC_3D", "1 2 2", 3),
        ("GEO", "0 1", 112),  # a degree of the equator is 111.3 km
        ("GEO", "-0.30 0", 56),  # 30 minutes south
    ],
)
def test_distances_are_rounded_as_the_format_says(read, formula, point, distance):
    origin = " 0" * len(point.split())
    text = f"DIMENSION: 2\nEDGE_WEIGHT_TYPE: {formula}\nNODE_COORD_SECTION\n1{origin}\n2 {point}"
    assert_array_equal(read(text).distances, [[0, distance], [distance, 0]])


@pytest.mark.parametrize(
    ("layout", "values"),
    [
        ("FULL_MATRIX", "0 1 2 3 1 0\n4 5 2 4 0 6 3 5 6\n0"),
        ("UPPER_ROW", "1 2 3\n4 5\n6"),
        ("LOWER_ROW", "1\n2 4\n3 5 6"),
        ("UPPER_DIAG_ROW", "0 1 2 3\n0 4 5\n0 6\n0"),
        ("LOWER_DIAG_ROW", "0\n1 0\n2 4 0\n3 5 6 0"),
        ("UPPER_COL", "1\n2 4\n3 5 6"),
        ("LOWER_COL", "1 2 3\n4 5\n6"),
        ("UPPER_DIAG_COL", "0\n1 0\n2 4 0\n3 5 6 0"),
        ("LOWER_DIAG_COL", "0 1 2 3\n0 4 5\n0 6\n0"),
    ],
)
def test_every_explicit_layout_gives_the_same_matrix(read, layout, values):
    instance = read(explicit(layout, values))
    assert_array_equal(instance.distances, MATRIX)
    assert instance.coordinates is None


def test_an_asymmetric_matrix_keeps_its_direction_and_fractions_and_loses_its_diagonal(read):
    drawing = "DISPLAY_DATA_SECTION\n1 5 6\n2 7 8"
    instance = read("TYPE: ATSP\n" + explicit("FULL_MATRIX", "9999 1.5\n2 9999", n=2) + drawing)
    assert_array_equal(instance.distances, [[0, 1.5], [2, 0]])
    assert_array_equal(instance.coordinates, [[5, 6], [7, 8]])


@pytest.mark.parametrize("body", ["\n1\n3\n2\n-1\nEOF", "\n1 3 2", ": 1 3 2 -1\n2 1 3 -1 -1"])
def test_a_tour_is_counted_from_zero(read, body):
    instance = read(f"TYPE : TOUR\nDIMENSION : 3\nTOUR_SECTION{body}")
    assert_array_equal(instance.tour, [0, 2, 1])
    with pytest.raises(AttributeError, match="holds a tour"):
        _ = instance.distances


@pytest.mark.parametrize(
    "content",
    [
        gzip.compress(POINTS.encode()),
        POINTS.replace("\n", "\r\n").encode("utf-16"),
        POINTS.replace(":", " :").replace("\n", " \n\n "),
        POINTS.replace(" ", "\t").replace("EOF\n", ""),
        POINTS.lower(),
        POINTS.replace("TYPE: TSP", "COMMENT: a: b\nCOMMENT: 2\nTYPE: TSP (a remark)"),
        POINTS.replace("1 0 0\n2 3 0", "002 3.0e+00 0\n1 0 0"),
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(read, content):
    instance = read(content)
    assert instance.name == "three"
    assert_array_equal(instance.coordinates, [[0, 0], [3, 0], [3, 4]])
    assert_array_equal(instance.distances, [[0, 3, 5], [3, 0, 4], [5, 4, 0]])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no EDGE_WEIGHT_TYPE"),
        ("1 0 0", "line 1: expected 'KEYWORD: value'"),
        (POINTS.replace("TSP", "CVRP"), "line 2: TYPE is 'CVRP'"),
        (POINTS.replace("EUC_2D", "XRAY1"), "line 4: .*'XRAY1'"),
        (POINTS.replace(": 3", ": many"), "line 3: DIMENSION"),
        (POINTS.replace("3 3 4\n", ""), "has 2 cities, but DIMENSION is 3"),
        (POINTS.replace("3 3 4", "2 3 4"), "lacks 3"),
        (POINTS.replace("3 3 4", "3 3"), "line 8: .*2 coordinates"),
        (POINTS.replace("3 3 4", "3 3,5 4"), "line 8: '3,5'"),
        (POINTS.replace("3 3 4", "3 nan 4"), "line 8: 'nan'"),
        (POINTS.replace("EOF", "FIXED_EDGES_SECTION\n1 2\n-1"), "line 9: .*not supported"),
        (POINTS.replace("EOF", "DIMENSION: 4"), "line 9: .*twice"),
        (explicit("UPPER_ROW", "1 2 3", n=10**6), "needs 499999500000 distances, but has 3"),
        ("TOUR_SECTION\n1 2 3", "does not end with -1"),
    ],
)
def test_a_damaged_file_is_refused_by_line_and_cause(read, content, message):
    with pytest.raises(ValueError, match=message):
        read(content)


def test_a_huge_problem_gives_its_coordinates_and_refuses_its_matrix(read):
    lines = "".join(f"{i} {i} 0\n" for i in range(1, 20_001))
    instance = read(f"DIMENSION: 20000\nEDGE_WEIGHT_TYPE: EUC_2D\nNODE_COORD_SECTION\n{lines}")
    assert instance.coordinates.shape == (20_000, 2)
    with pytest.raises(ValueError, match=r"limit .* 16,384"):
        _ = instance.distances


def test_each_published_tour_has_its_published_length(data_dir):
    folder = data_dir / "tsplib"
    with (folder / "optima.tsv").open() as file:
        optima = {row["name"]: int(row["optimum"]) for row in csv.DictReader(file, delimiter="\t")}
    lengths = {}
    for path in folder.glob("*.opt.tour"):
        name, tour = path.name.split(".")[0], read_tsplib(path).tour
        lengths[name] = read_tsplib(folder / f"{name}.tsp").distances[tour, np.roll(tour, -1)].sum()
    assert lengths
    assert lengths == {name: optima[name] for name in lengths}
