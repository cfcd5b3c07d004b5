"""The two fast paths of scoring, against dicts and `str.split`."""

import numpy as np
import pytest

from skrnn._core.search import HashIndex
from skrnn.language import NGramLanguageModel
from skrnn.language._scanner import Scanner
from skrnn.text.vocabulary import Vocabulary


@pytest.mark.parametrize("n_keys", [0, 1, 2, 5000])
@pytest.mark.parametrize("shift", [0, 32, 50])
def test_the_hash_index_finds_what_a_dict_would(n_keys, shift):
    wanted = np.arange(-4000, 4000) << shift
    keys = np.random.default_rng(0).permutation(wanted)[:n_keys]
    places = {key: place for place, key in enumerate(keys.tolist())}
    assert HashIndex(keys).find(wanted).tolist() == [places.get(key, -1) for key in wanted.tolist()]


def test_the_scanner_finds_what_split_and_a_dict_would():
    rng = np.random.default_rng(0)
    # Runs of "a" make words that agree in their first 8 or 16 bytes, and NUL looks like padding.
    letters = ["a", "b", "a" * 7, "a" * 8, "\0", "é", "字", "😀", "\ud800", "\u200b"]
    spaces = [chr(code) for code in range(0x3001) if chr(code).isspace()]
    pieces = letters * 8 + spaces

    def document():
        return "".join(pieces[i] for i in rng.integers(len(pieces), size=rng.integers(30)))

    documents = [document() for _ in range(2000)]
    vocabulary = Vocabulary(dict.fromkeys(["", "a b", *" ".join(documents[:1000]).split()]))
    expected = [[vocabulary.numbers.get(word, -1) for word in each.split()] for each in documents]
    assert [row.tolist() for row in Scanner(vocabulary).numbers(documents)] == expected
    assert Scanner(vocabulary).numbers(["", " "]).lengths.tolist() == [0, 0]


@pytest.mark.parametrize("parameters", [{}, {"lowercase": True}, {"stop_words": ["b"]}])
@pytest.mark.parametrize("line", ["a B b <unk> zz", "<s> a b </s>"])
def test_a_long_batch_scores_as_one_line_does(line, parameters):
    model = NGramLanguageModel(**parameters).fit(["a b c", "A B"])
    assert set(model.score_samples([line] * 3000)) == set(model.score_samples([line]))
