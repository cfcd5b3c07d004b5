import gzip

import numpy as np
import pytest

from skrnn.io import read_conll, read_conllu, write_conll

CONLL = "-DOCSTART- -X- O\n\nZoë NNP B-PER\nowes VBZ O\n# # O\n\n#tag NN O\nOslo NNP B-LOC\n\n"
TOKENS = [["Zoë", "owes", "#"], ["#tag", "Oslo"]]
TAGS = [["B-PER", "O", "O"], ["O", "B-LOC"]]


def conllu(*rows):
    return "".join("\t".join([*row.split("|"), *"______"]) + "\n" if row else "\n" for row in rows)


@pytest.fixture
def saved(tmp_path):
    def save(content):
        path = tmp_path / "tagged.txt"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.mark.parametrize(
    "content",
    [
        CONLL,
        CONLL.rstrip(),
        "\ufeff" + CONLL.replace("\n", "\r\n"),
        CONLL.replace(" ", "\t"),
        CONLL.replace(" ", "   ").replace("\n\n", " \n \t\n\n"),
        "# from the tests\n# sentence 1\n" + CONLL,
        CONLL.encode("utf-16"),
        gzip.compress(CONLL.encode()),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(saved, content):
    assert read_conll(saved(content)) == (TOKENS, TAGS)


def test_another_column_and_another_encoding(saved):
    path = saved(CONLL.encode("latin-1"))
    assert read_conll(str(path), 1, encoding="latin-1")[1] == [["NNP", "VBZ", "#"], ["NN", "NNP"]]
    with pytest.raises(ValueError, match=r"line 3.*encoding="):
        read_conll(path)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a N O\nb N\n", "line 2: 2 column"),
        ("a\nb\n", "line 1: expected a token and its tag"),
        ("\n\n", "no tagged tokens"),
        (conllu("1|a|a|X", "2|b|b|X"), "read_conllu"),
    ],
)
def test_a_damaged_file_is_refused_with_its_line(saved, content, message):
    with pytest.raises(ValueError, match=message):
        read_conll(saved(content))


@pytest.mark.parametrize("name", ["out.txt", "out.txt.gz"])
def test_whatever_is_written_reads_back(tmp_path, name):
    rng = np.random.default_rng(0)
    pieces = ["#", "a", "É", "x y", "\u00a0", "\u2028", '"', "=1", "好"]
    for _ in range(50):
        lengths = rng.integers(1, 4, rng.integers(1, 4))
        X, y = ([["".join(rng.choice(pieces, 2)) for _ in range(n)] for n in lengths] for _ in "Xy")
        write_conll(tmp_path / name, X, y)
        assert read_conll(tmp_path / name) == (X, y)


@pytest.mark.parametrize("token", ["a\tb", "a\nb", "", " a", "-DOCSTART-", None])
def test_a_token_that_would_not_read_back_is_refused_and_the_old_file_kept(saved, token):
    path = saved(CONLL)
    with pytest.raises(ValueError, match=r"X\[1\]\[0\]"):
        write_conll(path, [["a"], [token]], [["O"], ["O"]])
    assert read_conll(path) == (TOKENS, TAGS)
    assert list(path.parent.iterdir()) == [path]


def test_conllu_skips_comments_ranges_and_empty_nodes(saved):
    rows = ["1-2|it's|_|_", "1|it|it|PRON", "2|'s|be|AUX", "2.1|x|x|X", "", "1|10 000|10 000|NUM"]
    path = saved("# text = it's\n" + conllu(*rows))
    assert read_conllu(path) == ([["it", "'s"], ["10 000"]], [["PRON", "AUX"], ["NUM"]])
    assert read_conllu(path, "LEMMA")[1][0] == ["it", "be"]


@pytest.mark.parametrize(
    ("content", "message"),
    [(conllu("1|a|a|X", "1|b|b|X"), "line 2: expected word 2"), ("1\ta\ta", "line 1: expected 10")],
)
def test_damaged_conllu_is_refused_with_its_line(saved, content, message):
    with pytest.raises(ValueError, match=message):
        read_conllu(saved(content))
