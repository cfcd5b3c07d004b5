"""The fast paths of scoring, against dicts and `bytes.split`."""

import numpy as np
import pytest

from skrnn._core.perfect_hash import PerfectHash
from skrnn.language import NGramLanguageModel
from skrnn.language._codec import scan_documents, scan_tokens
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
    known = list(dict.fromkeys(["", "a b", *split(" ".join(documents[:1000]))]))
    words, numbers = WordIndex(known), {word: number for number, word in enumerate(known)}

    def expected(rows):
        return [[numbers.get(word, -1) for word in row] for row in rows]

    rows = list(map(split, documents))
    assert [row.tolist() for row in scan_documents(documents, words)] == expected(rows)
    assert scan_documents(["", " "], words).lengths.tolist() == [0, 0]
    without_nul = [[word for word in row if "\0" not in word] for row in rows]
    for tokens in (rows, [*without_nul, [""], [], ["a b", "", "b a"]], [[]]):
        assert [row.tolist() for row in scan_tokens(tokens, words)] == expected(tokens)


@pytest.mark.parametrize(
    "parameters",
    [{}, {"lowercase": True}, {"stop_words": ["b"]}, {"analyzer": "word"}, {"analyzer": "char"}],
)
@pytest.mark.parametrize("form", [str, str.split, lambda line: np.array(line.split(), object)])
def test_a_long_batch_scores_as_a_short_one_does(form, parameters):
    lines = ["a B b <unk> zz", "<s> a b </s>", "", "<s>", "</s> a <s>", "b <s> <s> a </s> </s>"]
    X = list(map(form, lines))
    model = NGramLanguageModel(**parameters).fit([form("a b c"), form("A B")])
    assert model.score_samples(X * 300).tolist() == model.score_samples(X).tolist() * 300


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
