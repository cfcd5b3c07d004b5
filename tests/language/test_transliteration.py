import itertools
import pickle
import unicodedata

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV

from skrnn.language import Transliterator
from skrnn.language._transliteration.alignment import _lattices
from tests.support.saving import skrnn_classes_named_by

LETTERS = {"а": "a", "е": "e", "о": "o", "н": "n", "т": "t", "ш": "sh", "щ": "shch", "ь": ""}


def spell(word):
    """One letter depends on the next: к is "k" before е, and otherwise "c"."""
    following = zip(word, f"{word[1:]} ", strict=True)
    return "".join(LETTERS.get(this, "k" if after == "е" else "c") for this, after in following)


def words(n, seed):
    rng = np.random.default_rng(seed)
    return ["".join(rng.choice([*LETTERS, "к"], rng.integers(2, 7))) for _ in range(n)]


WORDS, NEW = words(400, seed=0), words(100, seed=1)
SPELLINGS = list(map(spell, WORDS))


@pytest.fixture(scope="module")
def model():
    return Transliterator().fit(WORDS, SPELLINGS)


def test_learns_long_silent_and_context_dependent_letters(model):
    assert model.predict(["щека", "кеть", "шок"]).tolist() == ["shcheca", "ket", "shoc"]
    assert model.score(NEW, list(map(spell, NEW))) > 0.95


def test_learns_the_other_direction_too():
    plain = [word for word in WORDS if "ь" not in word]
    model = Transliterator().fit(list(map(spell, plain)), plain)
    assert model.predict(["shchenoc", "shate"]).tolist() == ["щенок", "шате"]


def test_a_character_may_stand_for_a_whole_syllable():
    syllables = {"张": "zhang", "双": "shuang", "马": "ma", "安": "an"}
    names = ["".join(name) for name in itertools.permutations(syllables, 2)]
    model = Transliterator().fit(names, [syllables[a] + syllables[b] for a, b in names])
    assert model.predict(["双张马"]).tolist() == ["shuangzhangma"]


def test_expected_counts_and_best_paths_match_brute_force():
    word, spelling = "aba", "xyzx"
    (lattice,), units = _lattices([(word, spelling)], longest_run=2)
    log_weights = np.append(-np.inf, np.random.default_rng(0).standard_normal(len(units) - 1))
    paths = [
        [
            units.index((c, spelling[a:b]))
            for c, a, b in zip(word, (0, i, j), (i, j, 4), strict=True)
        ]
        for i, j in itertools.combinations_with_replacement(range(5), 2)
        if max(i, j - i, 4 - j) <= 2
    ]
    odds = np.exp(log_weights[paths].sum(axis=1))
    expected = np.bincount(np.ravel(paths), np.repeat(odds / odds.sum(), 3), len(units))
    np.testing.assert_allclose(lattice.expected_counts(log_weights), expected)
    assert lattice.best_paths(log_weights).tolist() == [paths[odds.argmax()]]


def test_candidates_are_distinct_and_the_commoner_spelling_leads():
    model = Transliterator().fit(["ан"] * 5, ["an", "aan", "aan", "aan", "aan"])
    assert model.candidates(["ан"], 5) == [["aan", "an"]]
    assert model.candidates(["ан"], 1) == [["aan"]]
    assert model.score(["ан", "ан", "на"], ["an", "aan", "x"]) == 0.5


def test_unseen_characters_are_copied_and_nothing_is_spelled_as_nothing(model):
    assert model.predict(["он-7", "", "?"]).tolist() == ["on-7", "", "?"]


def test_composed_and_decomposed_text_are_the_same():
    model = Transliterator().fit(["й", "и"], ["y", "i"])
    assert model.predict([unicodedata.normalize("NFD", "йи")]).tolist() == ["yi"]


def test_pairs_that_cannot_be_aligned_are_skipped_and_counted():
    model = Transliterator().fit([*WORDS, "", "а"], [*SPELLINGS, "a", "a long translation"])
    assert model.n_skipped_ == 2


def test_behaves_as_an_estimator(model):
    expected = model.candidates(NEW)
    assert [each[0] for each in expected] == model.predict(NEW).tolist()
    assert pickle.loads(pickle.dumps(model)).candidates(NEW) == expected
    assert skrnn_classes_named_by(model) == {"skrnn.language.transliteration.Transliterator"}
    assert model.candidates(NEW[::-1]) == expected[::-1]
    assert [model.candidates([word])[0] for word in NEW[:10]] == expected[:10]

    X, y = pd.DataFrame({"word": WORDS[::-1]}), pd.Series(SPELLINGS[::-1], index=WORDS)
    twin = clone(model)
    with pytest.raises(NotFittedError):
        twin.predict(NEW)
    assert twin.fit(X, y).candidates(np.array(NEW)) == expected
    assert (X["word"].tolist(), twin.get_params()) == (WORDS[::-1], model.get_params())


def test_grid_search_finds_that_context_helps():
    search = GridSearchCV(Transliterator(), {"order": [1, 3]}, cv=2)
    assert search.fit(WORDS[:150], SPELLINGS[:150]).best_params_ == {"order": 3}


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        ("он", ["on"], "X is a single string"),
        (["он", None], ["on", "x"], r"X\[1\] is None"),
        (["он"], [float("nan")], r"y\[0\] is nan"),
        (["он"], ["on", "no"], "1 words but y has 2"),
        (["он"], None, "requires y"),
        ([], [], "empty"),
        ([""], ["a"], "Every word"),
        (np.ones((2, 2)), ["a", "b"], "one column"),
        (["он" * 500], ["on" * 500], "1,000 characters.*limit is 200"),
    ],
)
def test_bad_input_is_named(X, y, message):
    with pytest.raises(ValueError, match=message):
        Transliterator().fit(X, y)
