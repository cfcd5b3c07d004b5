"""What can be read from each kind of saved model, as docs/saving-and-limits.md says."""

import pickle

import numpy as np
import pytest
from sklearn.frozen import FrozenEstimator

from skrnn.language import InterpolatedLanguageModel, NGramLanguageModel, Transliterator
from skrnn.language._ngram.trie import spelled_out
from skrnn.text.tokens import hash_types
from tests.language.texts import sentences, small_rnn

SECRET = "zq4711"
ODD = "fox fox bird"
"""A trigram that occurs once, of words that occur often."""
LINES = [*sentences(60), f"{ODD} {SECRET}"]


def reloaded(model):
    return pickle.loads(pickle.dumps(model))


def names_the_secret(model):
    return SECRET.encode() in pickle.dumps(model)


def longest_ngrams(keys, vocabulary):
    tokens = np.array(["|", "<unk>", *vocabulary.numbers], object)
    return [" ".join(row) for row in tokens[spelled_out(keys)]]


@pytest.mark.parametrize(
    "parameters", [{}, {"min_count": 2}, {"max_vocab": 3}, {"vocabulary": ["a"]}, {"prune": 1}]
)
def test_a_saved_ngram_model_holds_every_ngram_of_its_text(parameters):
    tally = reloaded(NGramLanguageModel(**parameters).fit(LINES))._model.tally
    assert {ODD, f"fox bird {SECRET}"} <= set(longest_ngrams(tally.counts.keys, tally.seen))


@pytest.mark.parametrize(
    ("parameters", "has_word", "has_trigram"),
    [
        ({}, True, True),
        ({"min_count": 2}, False, True),
        ({"prune": 1}, True, False),
        ({"min_count": 2, "prune": 1}, False, False),
    ],
)
def test_an_arpa_file_holds_only_what_the_model_kept(tmp_path, parameters, has_word, has_trigram):
    NGramLanguageModel(**parameters).fit(LINES).to_arpa(tmp_path / "model.arpa")
    text = (tmp_path / "model.arpa").read_text()
    assert (SECRET in text, ODD in text) == (has_word, has_trigram)
    assert names_the_secret(NGramLanguageModel.from_arpa(tmp_path / "model.arpa")) == has_word


def test_min_count_counts_occurrences_and_not_rows():
    assert names_the_secret(small_rnn(min_count=2).fit([*LINES[:-1], f"{SECRET} {SECRET}"]))


def test_a_network_holds_its_vocabulary_in_clear_and_rarer_words_as_hashes():
    assert names_the_secret(small_rnn().fit(LINES))
    assert not names_the_secret(small_rnn(max_vocab=8).fit(LINES))
    model = small_rnn(min_count=2).fit(LINES)
    assert not names_the_secret(model)
    assert hash_types([SECRET]).astype(np.uint32).tobytes() in pickle.dumps(model)


def test_a_network_can_recite_a_row_that_it_saw_once():
    model = small_rnn(hidden_size=16, embedding_size=16, max_iter=60, dropout=0).fit(LINES)
    assert reloaded(model).sample(prompt="fox", temperature=0) == [LINES[-1]]


def test_a_cache_keeps_nothing_of_the_text_that_it_scored():
    model = small_rnn(cache_size=20).fit(LINES)
    before = pickle.dumps(model)
    model.score(LINES)
    model.step(model.start([ODD]), [SECRET])
    assert pickle.dumps(model) == before


def test_a_mixture_holds_its_members_and_any_fitted_model_that_it_was_given():
    def mixture(member):
        return InterpolatedLanguageModel([("a", member)], weights=[1])

    model = mixture(NGramLanguageModel(min_count=2, prune=1)).fit(LINES)
    assert not names_the_secret(model)
    tally = reloaded(model).estimators_[0]._model.tally
    assert ODD in longest_ngrams(tally.counts.keys, tally.seen)
    fitted = NGramLanguageModel(min_count=2).fit(LINES)
    for member in (fitted, FrozenEstimator(fitted)):
        assert names_the_secret(mixture(member).fit(LINES[:-1]))


def test_a_transliterator_holds_the_ngrams_of_its_pairs():
    words, spellings = ["мама", "нота", "тишина"], ["mama", "nota", "tishina"]
    speller = reloaded(Transliterator().fit(words, spellings))._model
    runs = [
        run.replace(" ", "") for run in longest_ngrams(speller.letter_ngrams.keys, speller.letters)
    ]
    assert {"|tish", "tishi", "ishin", "shina", "hina|"} <= set(runs)
