"""complete, against ranking every possible word by its score."""

import itertools

import numpy as np
import pytest

from skrnn.language import InterpolatedLanguageModel, NGramLanguageModel
from tests.language.texts import small_rnn, zipf_lines


def make(kind, **text):
    ngram, rnn = NGramLanguageModel(**text), small_rnn(**text)
    mixture = InterpolatedLanguageModel([("ngram", ngram), ("rnn", rnn)], weights=[1, 1])
    return {
        "ngram": ngram,
        "rnn": rnn,
        "mixture": mixture,
        "cached": small_rnn(cache_size=4, **text),
    }[kind]


@pytest.mark.parametrize("kind", ["ngram", "rnn", "mixture", "cached"])
def test_words_that_begin_as_typed_are_ranked_by_probability(kind):
    model = make(kind, min_count=3).fit(zipf_lines(200))
    cuts = [("", ""), ("", "w1"), ("w0 w2 ", ""), ("w0  w2 ", "w"), ("zzxq ", "w2"), ("w0 ", "w1")]
    found = model.complete([context + stem for context, stem in cuts], k=4)
    for (context, stem), offered in zip(cuts, found, strict=True):
        possible = [context + word for word in model.vocabulary_ if word.startswith(stem)]
        scores = dict(zip(possible, model.score_samples(possible, eos=False), strict=True))
        assert len(set(offered)) == 4
        expected = sorted(scores.values(), reverse=True)[:4]
        np.testing.assert_allclose([scores[each] for each in offered], expected, atol=1e-5)


@pytest.mark.parametrize("kind", ["ngram", "rnn", "mixture"])
@pytest.mark.parametrize("prefix", ["", "ab ", "b a"])
def test_a_character_model_spells_out_the_likeliest_words(kind, prefix):
    rng = np.random.default_rng(0)
    lines = [" ".join(rng.choice(["a", "ab", "abba", "ba", "bab"], 3)) for _ in range(80)]
    model = make(kind, analyzer="char").fit(lines)
    rests = ("".join(rest) for n in range(8) for rest in itertools.product("ab", repeat=n))
    possible = [prefix + rest for rest in rests if (prefix + rest)[-1:].isalpha()]
    before_a_space = model.score_samples([f"{each} " for each in possible], eos=False)
    scores = np.logaddexp(before_a_space, model.score_samples(possible))
    assert model.complete([prefix], k=5) == [[possible[i] for i in np.argsort(-scores)[:5]]]


@pytest.mark.parametrize(
    ("parameters", "text", "prefix", "expected"),
    [
        ({}, "we sing", "we sing", ["we sing"]),
        ({}, "we sing", "we\t", ["we\tsing"]),
        ({}, "we sing", "we x", []),
        ({}, "we sing", "we S", []),
        ({}, "we sing", "we sing ", []),
        ({}, "we <unk>", "we ", []),
        ({}, "we <unk>", "we <", []),
        ({"lowercase": True}, "we sing", "We SI", ["We SIng"]),
        ({"lowercase": True}, "η θάλασσα", "Η ΘΆΛΑΣ", ["Η ΘΆΛΑΣσα"]),
        ({"stop_words": ["the", "to"]}, "go to the theatre", "go to the", ["go to theatre"]),
        ({"analyzer": "word"}, "yes, we sing", "yes,", ["yes, we"]),
        ({"analyzer": "word"}, "yes, we sing", "yes,w", ["yes,we"]),
        ({"analyzer": "word"}, "we don't", "we don'", ["we don't"]),
        ({"analyzer": "word"}, "we didn't", "we didn", ["we didn't"]),
        ({"analyzer": "word"}, "we didn't", "we xyzn", []),
        ({"analyzer": "word"}, "see (this)", "see (", ["see (this"]),
        ({"analyzer": "word"}, 'say "yes" now', 'say "', ['say "yes']),
        ({"analyzer": "word"}, 'say "yes" now', 'say "yes"', ['say "yes" now']),
        ({"analyzer": "word"}, "(go), then", "(go)", ["(go),"]),
        ({"analyzer": lambda text: text.split("/")}, "usr/local", "usr/", ["usr/local"]),
        ({"analyzer": "word"}, "it'll do", "it’", ["it’ll"]),
        ({"analyzer": "word"}, "好，我们", "好，我", ["好，我们"]),
        ({"analyzer": "word"}, "好，我们", "好，", ["好，我"]),
        ({"analyzer": "word"}, "caféine", "cafe\u0301", ["cafe\u0301ine"]),
        ({"analyzer": lambda text: text.split("/")}, "usr/local bin", "usr/lo", ["usr/local bin"]),
        ({"analyzer": "char"}, "yes, we sing", "yes,", ["yes, we"]),
        ({"analyzer": "char"}, "well-known", "well-", ["well-known"]),
        ({"analyzer": "char", "lowercase": True}, "we don't.", "We D", ["We Don't"]),
    ],
)
def test_what_was_typed_is_kept_and_only_what_is_possible_added(parameters, text, prefix, expected):
    model = NGramLanguageModel(smoothing="mle", **parameters).fit([text])
    assert model.complete([prefix]) == [expected]


def test_a_word_that_never_ends_is_given_up():
    model = NGramLanguageModel(analyzer="char", order=2, smoothing="mle").fit(["a" * 9999])
    assert len(model.complete(["a"], k=1000)[0]) < 100


def test_lists_of_tokens_and_of_ids_gain_one_more():
    tokens = NGramLanguageModel(smoothing="mle").fit([["a", "ab"], ["a", "c"], ["a", "c"]])
    assert tokens.complete([["a"], []]) == [[["a", "c"], ["a", "ab"]], [["a"]]]
    ids = NGramLanguageModel(smoothing="mle").fit([[7, 0], [7, 1], [7, 1], [7]])
    assert [row.tolist() for row in ids.complete([[7]])[0]] == [[7, 1], [7, 0]]


def test_bad_arguments_are_named():
    model = NGramLanguageModel().fit(["we sing"])
    with pytest.raises(ValueError, match="'k'"):
        model.complete(["we"], k=0)
    with pytest.raises(ValueError, match=r"prefixes.*single string"):
        model.complete("we")
