import gzip

import pytest

from skrnn.io import read_jobshop

SHOP = "2 2\n0 3 1 2\n1 4 0 1\n"
TABLE = [[0, 0, 3], [0, 1, 2], [1, 1, 4], [1, 0, 1]]
COLLECTION = f"""This file holds 2 shops.
 +++++++
 instance first
 +++++++
 A 1x1 shop (table 1, instance 5)
 1 1
 0 9
 +++++++
 instance second
 +++++++
 A 2x2 shop
{SHOP} ++++ EOF ++++++
"""


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        path = tmp_path / "shop"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_jobshop(path, **options).tolist()

    return read


@pytest.mark.parametrize(
    "content",
    [
        SHOP,
        gzip.compress(SHOP.encode()),
        SHOP.replace("\n", "\r\n").encode("utf-8-sig"),
        SHOP.replace(" ", "\t").replace("\n", " \n\n"),
        SHOP.replace("1 2\n", "1 2.0  # the door\n"),
        "#++++\n# instance tiny\n# 2 jobs\n" + SHOP,
        "A shop of 2 jobs\n" + SHOP,
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(read, content):
    assert read(content) == TABLE


def test_machines_may_be_counted_from_one(read):
    assert read("1 2\n2 5 1 6") == [[0, 2, 5], [0, 1, 6]]


def test_an_instance_is_chosen_from_a_collection_by_name(read):
    assert read(COLLECTION, instance="first") == [[0, 0, 9]]
    assert read(COLLECTION, instance="second") == TABLE
    with pytest.raises(ValueError, match="no instance 'third'; it holds first, second"):
        read(COLLECTION, instance="third")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no line with the numbers of jobs and machines"),
        (COLLECTION, "holds first, second; choose one with instance="),
        (SHOP[4:], "line 1: expected two numbers"),
        (SHOP[:-8], "line 1: 2 jobs are declared, but 1 follow"),
        (SHOP[:-3], "line 3: expected 2 .* pairs, not 3 numbers"),
        (SHOP.replace("1 4", "1 -4"), "line 3: '-4'"),
        (SHOP.replace("1 4", "4 1"), "line 3: machine 4"),
        ("1000000000 1000000000\n", "declared, but 0 follow"),
    ],
)
def test_a_damaged_file_is_refused_by_line_and_cause(read, content, message):
    with pytest.raises(ValueError, match=message):
        read(content)


def test_a_library_instance_has_every_job_visit_every_machine(data_dir):
    X = read_jobshop(data_dir / "jobshop" / "la01")
    assert sorted(X[:, :2].tolist()) == [
        [job, machine] for job in range(10) for machine in range(5)
    ]
