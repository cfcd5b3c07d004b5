import gzip
import pickle

import numpy as np
import pytest
from sklearn.base import clone

from skrnn import RNNSentimentClassifier
from skrnn.io import read_word_vectors
from skrnn.text import WordVectors

WORDS, VECTORS = ("the", "#", "café", "7"), np.arange(12, dtype="<f4").reshape(4, 3) / 4 - 1
GLOVE = "".join(f"{w} {' '.join(map(str, v))}\n" for w, v in zip(WORDS, VECTORS, strict=True))


def binary(ending):
    records = (
        w.encode() + b" " + v.tobytes() + ending for w, v in zip(WORDS, VECTORS, strict=True)
    )
    return b"4 3\n" + b"".join(records)


def read(tmp_path, content, **arguments):
    (tmp_path / "vectors").write_bytes(content.encode() if isinstance(content, str) else content)
    return read_word_vectors(tmp_path / "vectors", **arguments)


@pytest.mark.parametrize(
    "content",
    [
        GLOVE,
        "4 3\n" + GLOVE.replace("\n", " \n"),
        "\ufeff4 3\r\n" + GLOVE.replace("\n", "\r\n"),
        "# a comment\n\n" + GLOVE.replace(" ", "\t").rstrip(),
        GLOVE + "# the end\n",
        gzip.compress(GLOVE.encode()),
        binary(b"\n"),
        binary(b""),
        gzip.compress(binary(b"\n")),
    ],
)
def test_every_layout_gives_the_same_table(tmp_path, content):
    vectors = read(tmp_path, content)
    assert vectors.words == WORDS
    np.testing.assert_array_equal(vectors.vectors, VECTORS)
    assert read(tmp_path, content, max_words=2).words == WORDS[:2]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (GLOVE + "short 1 2\n", "line 5"),
        (GLOVE + "long 1 2 3 4\n", "line 5"),
        (GLOVE + "bad 1 nan 3\n", "line 5.*NaN"),
        ("9 3\n" + GLOVE, "declares 9.*max_words=4"),
        (GLOVE.encode("latin-1"), "line 3.*encoding="),
        (binary(b"\n")[:-9], "word 4 of 4.*truncated"),
        (gzip.compress(GLOVE.encode())[:-12], "damaged gzip"),
        ('"the" 1 2\n"end" 3 4\n', "every word in quotes"),
        ("", "no word vectors"),
    ],
)
def test_a_damaged_file_is_refused(tmp_path, content, message):
    with pytest.raises(ValueError, match=message):
        read(tmp_path, content)


@pytest.mark.parametrize(
    ("name", "shape"),
    [
        ("test_glove.txt", (76, 50)),
        ("lee_fasttext.vec", (1762, 10)),
        ("euclidean_vectors.bin", (2747, 10)),
        ("glove.840B.300d.sample.txt.gz", (100, 300)),
    ],
)
def test_files_from_other_tools(data_dir, name, shape):
    assert read_word_vectors(data_dir / "vectors" / name).vectors.shape == shape


@pytest.mark.parametrize("start", ["", "\ufeff", "3 2\n", "\ufeff3 2\n"])
@pytest.mark.parametrize("words", [("the", "\ufeff", "\ufeffthe"), ("\ufeff", "the", "\ufeffthe")])
def test_a_byte_order_mark_may_be_a_word_or_begin_one(tmp_path, start, words):
    vectors = read(tmp_path, start + "".join(f"{word} {i} 1\n" for i, word in enumerate(words)))
    assert vectors.words == words
    assert vectors.vectors.tolist() == [[0, 1], [1, 1], [2, 1]]


def test_any_word_may_hold_spaces(tmp_path):
    assert read(tmp_path, "New York 1 2e-3\n. . . 3 4\n").words == ("New York", ". . .")


def test_a_table_is_immutable_and_shared_by_clones():
    vectors = WordVectors(WORDS, VECTORS)
    assert clone(RNNSentimentClassifier(embeddings=vectors)).embeddings is vectors
    for table in (vectors, pickle.loads(pickle.dumps(vectors))):
        with pytest.raises(ValueError, match="read-only"):
            table["the"][0] = 1


def table(words, is_binary):
    """A word2vec file in which the i-th word's vector is (i, 1)."""
    rows = [np.array([i, 1], "<f4") for i in range(len(words))]
    numbers = [row.tobytes() if is_binary else b"%d %d" % tuple(row) for row in rows]
    lines = [word + b" " + row + b"\n" for word, row in zip(words, numbers, strict=True)]
    return b"%d 2\n" % len(words) + b"".join(lines)


@pytest.mark.parametrize("is_binary", [False, True])
@pytest.mark.parametrize(
    ("cut", "other"),
    [
        ("café".encode()[:-1], "plain"),
        ("日本語".encode()[:-2], "plain"),
        ("a😀".encode()[:-1], "plain"),
        ("a日".encode()[:-2], "naïve"),
        ("日本".encode()[1:], "naïve"),
    ],
)
def test_a_word_cut_inside_a_character_is_left_out_with_a_warning(tmp_path, is_binary, cut, other):
    with pytest.warns(UserWarning, match=r"(word 2|line 3): .*1 such word.* left out"):
        vectors = read(tmp_path, table([b"the", cut, other.encode()], is_binary))
    assert vectors.words == ("the", other)
    assert vectors.vectors.tolist() == [[0, 1], [2, 1]]


@pytest.mark.parametrize("is_binary", [False, True])
@pytest.mark.parametrize(
    ("words", "encoding"),
    [
        (("the", "café"), "latin-1"),
        (("naïve", "CAFÉ", "Straße"), "latin-1"),
        (("да", "нет", "и"), "cp1251"),
        (("日本", "言葉"), "shift_jis"),
    ],
)
def test_a_file_in_another_encoding_is_refused_until_it_is_named(
    tmp_path, is_binary, words, encoding
):
    content = table([word.encode(encoding) for word in words], is_binary)
    with pytest.raises(ValueError, match=r"(word|line) \d: this is not utf-8.*encoding="):
        read(tmp_path, content)
    assert read(tmp_path, content, encoding=encoding).words == words
