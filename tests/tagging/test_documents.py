import pickle
import textwrap
from itertools import pairwise
from pathlib import Path

import joblib
import numpy as np
import pytest

from skrnn._core.estimator import fitted_model
from skrnn.tagging._splitter import Splitter
from skrnn.text import tokenize
from tests.support.tagging import annotated, small, tagged

NEWS = [
    "Mr. O'Brien left the U.S. on 1996-08-22 .",
    "A well-known firm did n't pay $ 3.50 for the 2nd time",
    "See www.example.org/a-b , or Ann 's blog",
]
WEB = ["a well - known e-mail , a long - term plan", "an up - beat 7 pm show don't fail"]


def document(texts, offsets, joint):
    starts = np.cumsum([0, *(len(text) + len(joint) for text in texts)]).tolist()
    spans = [
        (i + k, j + k, name) for k, row in zip(starts, offsets, strict=False) for i, j, name in row
    ]
    return joint.join(texts), spans


def sentences_of(tagger, text):
    (read,) = fitted_model(tagger).preprocessor.documents([text], tagger.analyzer)
    return [" ".join(read.tokens[i:j]) for i, j in pairwise(read.cuts())]


def fitted_on(lines, **parameters):
    X = [line.split() for line in lines]
    return small(max_iter=1, **parameters).fit(X, [["O"] * len(row) for row in X])


def words(tagger, text):
    return [token for token, _, _ in tagger.tokenize(text)]


@pytest.fixture(scope="module")
def tagger():
    return small().fit(*annotated(60))


@pytest.mark.parametrize(
    ("lines", "text", "tokens"),
    [
        (NEWS, "D'Arcy isn't in the U.K., Mr. Li.", "D'Arcy is n't in the U.K. , Mr. Li ."),
        (NEWS, "(far-off) 2001-01-02: $7.25", "( far-off ) 2001-01-02 : $ 7.25"),
        (NEWS, "Bob’s 3rd https://x.io/yz.", "Bob 's 3rd https://x.io/yz ."),
        (WEB, "far-off e-mail at 9am don't", "far - off e-mail at 9 am don't"),
        (["我们 住 在 北京", "他们 在 上海"], "他们住在北京", "他们 住 在 北京"),
        (["plain words"], "It isn't 3.5, B2B :)", "It is n't 3.5 , B2B :)"),
    ],
)
def test_strings_are_split_as_the_training_tokens_were(lines, text, tokens):
    model = pickle.loads(pickle.dumps(fitted_on(lines)))
    assert words(model, text) == tokens.split()
    assert (
        len(model.predict([text])[0]) == len(model.hidden_states([text])[0]) == len(tokens.split())
    )


def test_a_named_analyzer_is_honoured():
    model, text = fitted_on(NEWS, analyzer="word"), "O'Brien, U.S."
    assert model.tokenize(text) == tokenize(text, offsets=True)
    assert words(model.set_params(analyzer="whitespace"), text) == text.split()
    rewriting = model.set_params(analyzer=lambda text: text.upper().split())
    assert len(rewriting.predict(["a b\nc"])[0]) == 3


def test_partial_fit_adds_to_the_splitting_and_a_new_fit_forgets_it():
    model = fitted_on(NEWS).partial_fit([["AT&T", "won"]], [["O", "O"]])
    assert words(model, "O'Neil R&D AT&T") == ["O'Neil", "R&D", "AT&T"]
    assert words(model.fit([["a"]], [["O"]]), "AT&T") == ["AT", "&", "T"]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
def test_a_model_of_format_1_splits_as_it_did_and_reads_a_text_whole():
    model = joblib.load(Path(__file__).parents[1] / "golden/format-1/tagger.joblib")["model"]
    tokens = ["O", "'", "Brien", "U", ".", "S", "."]
    np.testing.assert_array_equal(*(model.predict_proba([x])[0] for x in ("O'Brien\nU.S.", tokens)))


@pytest.mark.parametrize("text", ["1️⃣2 a_b __ 3.5x", "e\u0301\u00ad9\u200b-\ufe0f’S", "٣أ ๑ก"])
def test_the_finest_tokens_are_in_order_and_cover_all_that_tokenize_does(text):
    bounds = Splitter(is_fine=True).offsets(text)
    covered = [i for start, stop in bounds for i in range(start, stop)]
    assert all(start < stop for start, stop in bounds)
    assert covered == [i for _, start, stop in tokenize(text, True) for i in range(start, stop)]


@pytest.mark.parametrize("joint", ["\n", "\r\n\r\n"])
def test_a_document_is_trained_on_and_tagged_as_its_lines_would_be(tagger, joint):
    model = small().fit(*zip(document(*annotated(60), joint)))
    assert model.loss_curve_ == tagger.loss_curve_
    texts, offsets = annotated(30, 1)
    text, spans = document(texts, offsets, joint)
    assert model.predict([text, "Ann"]).tolist() == [spans, [(0, 3, "PER")]]
    by_line = np.vstack(model.predict_proba(texts))
    np.testing.assert_allclose(model.predict_proba([text])[0], by_line, atol=1e-5)
    for span in model.predict_spans([text])[0]:
        assert words(model, text)[span.start : span.end] == span.text.split()


PROSE = (
    "When the rain had stopped, Ann van Lee and her brother walked from the station in New York "
    "to the house of Mr. Stone, who had never seen either of them before and did not ask them in."
)
RECORDS = [f"Table {i} is booked for Ann van Lee in New York" for i in range(6)]


@pytest.mark.parametrize("width", [24, 30, 45, 60, 72, 100])
@pytest.mark.parametrize("joint", ["\n", "\r\n", " \n    "])
def test_wrapped_lines_are_read_as_the_paragraph_that_they_were(tagger, width, joint):
    wrapped = joint.join(textwrap.wrap(PROSE, width))
    text, unwrapped = (f"Notes\n{each}\n\n{each}\nThe end" for each in (wrapped, PROSE))
    assert sentences_of(tagger, text)[:2] == sentences_of(tagger, unwrapped)[:2]
    assert len(sentences_of(tagger, text)) <= 4


def test_a_span_is_found_across_a_wrapped_line(tagger):
    text = "Raj likes now Oslo left Ann saw New\nYork now"
    assert (32, 40, "LOC") in tagger.predict([text])[0]


@pytest.mark.parametrize("lines", [RECORDS, [f"{line}." for line in RECORDS[:3]], ["ann", "raj"]])
def test_lines_of_one_length_are_not_taken_for_wrapped_ones(tagger, lines):
    assert len(sentences_of(tagger, "\n".join(lines))) == len(lines)


def test_a_span_across_a_wrapped_line_does_not_stop_the_cutting_of_other_lines():
    text = textwrap.fill(PROSE, 86)
    start = text.index("New\nYork")
    model = small(max_iter=1).fit([text], [[(start, start + 8, "LOC")]])
    assert sentences_of(model, "Ann\nRaj") == ["Ann", "Raj"]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
def test_a_model_of_format_2_cuts_wrapped_lines_as_it_did():
    model = joblib.load(Path(__file__).parents[1] / "golden/format-2/tagger.joblib")["model"]
    assert len(sentences_of(model, textwrap.fill(PROSE, 60))) == 4


def test_spans_that_touch_across_lines_stay_apart_in_iob1():
    model = small().fit(*tagged(60, scheme="iob1"))
    assert model.predict(["Ann\nRaj"])[0] == ["I-PER", "B-PER"]


def test_lines_are_not_cut_if_a_line_break_was_a_training_token():
    model = small(max_iter=1, analyzer="char").fit([list("a\nb")], [["B", "I", "I"]])
    assert len(sentences_of(model, "a\nb")) == 1


def test_only_a_long_line_is_cut_into_sentences_and_not_after_a_title(tagger):
    line = 'Dr. J. Li left. "Why?" he asked! 好。好。 '
    assert len(sentences_of(tagger, line)) == 1
    expected = ["Dr . J . Li left .", '" Why ? " he asked !', "好 。", "好 。"]
    assert sentences_of(tagger, line * 5) == expected * 5


@pytest.mark.parametrize("name", ["Prof. Stone", "New\nYork", " ".join(["Ho"] * 300)])
def test_no_span_is_lost_at_a_cut(name):
    text = "They left now. " * 20 + f"We saw {name} there."
    spans = [(text.index(name), text.index(name) + len(name), "X")]
    model = small(max_iter=15, word_dropout=0.0, learning_rate_init=0.05).fit([text], [spans])
    assert model.predict([text])[0] == spans
