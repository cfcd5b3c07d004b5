"""The fast paths of scoring, against dicts and `bytes.split`."""

import numpy as np
import pytest

from skrnn._core.perfect_hash import PerfectHash
from skrnn.language import NGramLanguageModel
from skrnn.text.word_index import WordIndex


@pytest.mark.parametrize("n_keys", [0, 1, 2, 5000])
@pytest.mark.parametrize("shift", [0, 32, 50])
def test_the_hash_index_finds_what_a_dict_would(n_keys, shift):
    wanted = np.arange(-4000, 4000) << shift
    keys = np.random.default_rng(0).permutation(wanted)[:n_keys]
    index = {key: i for i, key in enumerate(keys.tolist())}
    assert PerfectHash(keys).find(wanted).tolist() == [index.get(k, -1) for k in wanted.tolist()]


def test_the_scanner_finds_what_split_and_a_dict_would():
    rng = np.random.default_rng(0)
    # Runs of "a" make words that agree in their first 8 or 16 bytes, and NUL looks like padding.
    letters = ["a", "b", "a" * 7, "a" * 8, "\0", "é", "字", "😀", "\ud800", "\u200b"]
    spaces = [chr(code) for code in range(0x3001) if chr(code).isspace()]
    pieces = letters * 8 + spaces

    def document():
        return "".join(pieces[i] for i in rng.integers(len(pieces), size=rng.integers(30)))

    def split(text):
        words = text.encode("utf-8", "surrogatepass").split()
        return [word.decode("utf-8", "surrogatepass") for word in words]

    documents = [document() for _ in range(2000)]
    known = dict.fromkeys(["", "a b", *split(" ".join(documents[:1000]))])
    numbers = {word: number for number, word in enumerate(known)}
    words = WordIndex(numbers)
    expected = [[numbers.get(word, -1) for word in split(each)] for each in documents]
    assert [row.tolist() for row in words.scan(documents)] == expected
    assert words.scan(["", " "]).lengths.tolist() == [0, 0]


@pytest.mark.parametrize(
    "parameters",
    [{}, {"lowercase": True}, {"stop_words": ["b"]}, {"analyzer": "word"}, {"analyzer": "char"}],
)
@pytest.mark.parametrize("form", [str, str.split, lambda line: np.array(line.split(), object)])
def test_a_long_batch_scores_as_a_short_one_does(form, parameters):
    lines = ["a B b <unk> zz", "<s> a b </s>", "", "<s>", "</s> a <s>", "b <s> <s> a </s> </s>"]
    model = NGramLanguageModel(**parameters).fit([form("a b c"), form("A B")])
    for rows in (lines, [line for line in lines if "s>" not in line]):
        X = list(map(form, rows))
        assert model.score_samples(X * 400).tolist() == model.score_samples(X).tolist() * 400


@pytest.mark.parametrize("n_keys", [0, 1, 7, 50, 5000])
@pytest.mark.parametrize("shift", [0, 32, 50])
def test_the_perfect_hash_finds_what_a_dict_would(n_keys, shift):
    """Multiplying alone would never move the first two keys, and the first is listed twice."""
    others = np.random.default_rng(0).permutation(np.arange(-4000, 4000) << shift)
    keys = np.concatenate([[-(2**63), 0, -(2**63)], others[:n_keys]])
    wanted = np.concatenate([keys, others])
    indices, listed = PerfectHash(keys).find(wanted), set(keys.tolist())
    assert (indices != -1).tolist() == [key in listed for key in wanted.tolist()]
    assert (keys[indices] == wanted)[indices != -1].all()
