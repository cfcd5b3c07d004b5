"""Which tokens the lists of known names match."""

import numpy as np
import pytest

from skrnn.text.names import NameLists
from skrnn.text.tokens import Tokenizer, intern

TOKENIZER = Tokenizer("word", lowercase=True, stop_words=frozenset())


def matches(lexicon, *rows):
    """For each token, (key, whether the case is the name's, position in the name)."""
    keys, table = list(lexicon), NameLists.of(lexicon, TOKENIZER).find(intern(rows)).toarray()
    assert set(table.ravel()) <= {0, 1}
    return [
        {(keys[c // 8], bool(c // 4 % 2), "IBES"[c % 4]) for c in np.flatnonzero(token)}
        for token in table
    ]


def positions(names, *rows):
    found = matches({"key": names}, *rows)
    return " ".join("".join(sorted({role for *_, role in each})) or "-" for each in found)


@pytest.mark.parametrize(
    ("name", "tokens", "expected"),
    [
        ("U.S.", ["the", "U.S."], "- S"),
        ("U.S.", ["U", ".", "S", ".", "U"], "B I I E -"),
        (["O", "'", "Brien"], ["O'Brien"], "S"),
        ("O’Brien", ["O", "'", "Brien"], "B I E"),
        (" New\tYork ", ["New York", "New", "York"], "S B E"),
        ("Al Bo", list(" Al Bo "), "- B I I I E -"),
        ("北京", ["在", "北", "京"], "- B E"),
        ("Cafe\u0301", ["Café"], "S"),
        ("Straße", ["STRASSE"], "S"),
        ("Ann", ["Anna", "Joann"], "- -"),
        (" ", ["", " ", "a"], "- - -"),
    ],
)
def test_a_name_matches_whole_tokens_however_they_are_split(name, tokens, expected):
    assert positions([name], tokens) == expected


def test_a_match_in_the_names_own_case_is_told_from_others():
    loose, exact = ("PER", False, "S"), ("PER", True, "S")
    assert matches({"PER": ["May"]}, ["May", "may", "MAY"]) == [{loose, exact}, {loose}, {loose}]


def test_a_name_within_a_longer_one_is_left_out_and_others_overlap():
    names = ["New York", "York", "New York Times", "Times Square"]
    assert positions(names, ["New", "York", "Times", "Square", "York"]) == "B I BE E S"


def test_a_name_does_not_run_into_the_next_sentence():
    assert positions(["New York"], ["in", "New"], [], ["York"]) == "- - -"


def test_random_lists_match_as_a_search_of_every_ngram_does():
    rng, words = np.random.default_rng(0), ["a", "A", "b", "ab", "B", "c"]

    def phrases(n, longest):
        return [rng.choice(words, k).tolist() for k in rng.integers(1, longest + 1, n)]

    lexicon, rows, expected = {key: phrases(8, 3) for key in ("x", 2, None)}, phrases(200, 12), []
    for row in rows:
        found = {
            (i, j, key, is_exact)
            for key, names in lexicon.items()
            for is_exact, spelled in [(False, str.lower), (True, str)]
            for j in range(len(row) + 1)
            for i in range(j)
            if spelled("".join(row[i:j])) in [spelled("".join(name)) for name in names]
        }
        spans = {match[:2] for match in found}
        nested = {(i, j) for i, j in spans for a, b in spans - {(i, j)} if a <= i and j <= b}
        expected += [
            {
                (key, is_exact, "IBES"[(t == i) + 2 * (t == j - 1)])
                for i, j, key, is_exact in found
                if i <= t < j and (i, j) not in nested
            }
            for t in range(len(row))
        ]
    assert matches(lexicon, *rows) == expected


def test_in_training_some_sentences_miss_a_name_and_match_the_shorter_one_within_it():
    names = NameLists.of({"key": ["New York", "York"]}, TOKENIZER).for_training()
    york = names.find(intern([str(i), "New", "York"] for i in range(2000))).toarray()[2::3]
    np.testing.assert_allclose(york.mean(axis=0)[:4], [0, 0, 0.6, 0.4 * 0.6], atol=0.04)
