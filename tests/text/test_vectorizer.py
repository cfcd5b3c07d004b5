import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer

from skrnn import SequenceVectorizer
from tests.support.conformance import assert_passes_every_check

TEXTS = ["The film is not good", "the film is good , good"]


def round_trip(texts=TEXTS, **parameters):
    vectorizer = SequenceVectorizer(**parameters)
    return vectorizer.inverse_transform(vectorizer.fit_transform(texts))


def test_passes_every_estimator_check():
    assert_passes_every_check(SequenceVectorizer(), at_least=45)


@pytest.mark.parametrize(
    ("parameters", "first"),
    [
        ({}, "the film is not good"),
        ({"lowercase": False}, "The film is not good"),
        ({"stop_words": "english"}, "film not good"),
        ({"stop_words": ["Film"]}, "the is not good"),
        ({"min_count": 2}, "the film is <unk> good"),
        ({"max_vocab": 1}, "<unk> <unk> <unk> <unk> good"),
        ({"vocabulary": ["not", "Film"]}, "<unk> film <unk> not <unk>"),
        ({"analyzer": lambda text: text.split()[::2]}, "the is good"),
    ],
)
def test_text_parameters(parameters, first):
    assert round_trip(**parameters)[0] == first.split()


def test_characters_and_ready_tokens():
    assert round_trip(["a b"], analyzer="char") == [["a", " ", "b"]]
    assert round_trip([["New York", "!"], []]) == [["new york", "!"], []]


def test_equal_lengths_still_give_one_column():
    ids = SequenceVectorizer().fit_transform(["a b", "b c"])
    assert ids.shape == (2, 1)
    assert ids[1, 0].dtype == np.int32


def test_works_in_a_column_transformer_with_pandas_output():
    frame = pd.DataFrame({"text": TEXTS, "stars": [1, 5]})
    columns = make_column_transformer((SequenceVectorizer(), "text")).set_output(transform="pandas")
    result = columns.fit_transform(frame)
    assert list(result) == ["sequencevectorizer__token_ids"]
    assert list(map(len, result.iloc[:, 0])) == [5, 6]


def test_one_long_token_does_not_widen_the_saved_vocabulary():
    vectorizer = SequenceVectorizer().fit([f"w{i}" for i in range(1000)] + ["x" * 100_000])
    saved = pickle.dumps(vectorizer)
    assert len(saved) < 150_000
    assert pickle.loads(saved).vocabulary_ == vectorizer.vocabulary_
