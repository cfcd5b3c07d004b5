import copy
import json
import re
import unicodedata

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.model_selection import GridSearchCV, cross_val_predict

from skrnn.metrics import span_f1_score, span_f1_scorer
from skrnn.text import Span
from tests.support.tagging import SCHEMES, annotated, small, tagged
from tests.support.text_checks import assert_conforms_on, assert_rows_close

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

X, y = annotated(60)
X, y = [*X, "left now", ""], [*y, [], []]
NEW_X, NEW_Y = annotated(30, seed=1)


@pytest.fixture(scope="module")
def tagger():
    return small().fit(X, y)


def memorised(texts, spans, **parameters):
    model = small(max_iter=60, dropout=0.0, word_dropout=0.0, **parameters).fit(texts, spans)
    return model.predict(texts).tolist()


def as_dicts(y):
    return [[dict(zip(["start", "end", "label"], s, strict=True)) for s in row] for row in y]


def test_answers_strings_with_offsets_and_tokens_with_tags(tagger):
    predicted = tagger.predict([*NEW_X, "", " \n "])
    assert predicted.shape == (32,)
    assert predicted.tolist() == [*NEW_Y, [], []]
    assert json.dumps(predicted.tolist())
    assert tagger.predict([["Ann", "saw", "Oslo"]])[0] == ["B-PER", "O", "B-LOC"]


def test_answers_in_the_form_of_the_latest_fit(tagger):
    model = copy.copy(tagger).partial_fit(*tagged(5))
    assert model.predict(["Ann saw"])[0] == ["B-PER", "O"]
    assert model.partial_fit(X[:5], y[:5]).predict(["Ann saw"])[0] == [(0, 3, "PER")]


def test_score_is_span_f1(tagger):
    assert tagger.score(["Ann saw Oslo", "Raj"], [[(0, 3, "PER")], []]) == 0.5
    assert tagger.score(["Ann saw Oslo", "Raj"], [[(0, 3, "PER")], []], [1, 0]) == 2 / 3


@pytest.mark.parametrize(
    "convert",
    [
        lambda X, y: (X, json.loads(json.dumps(y))),
        lambda X, y: (iter(X), iter(as_dicts(y))),
        lambda X, y: (X, [[Span(label, i, j) for i, j, label in row] for row in y]),
        lambda X, y: (X, [[Span(label, 0, 1, i, j) for i, j, label in row] for row in y]),
        lambda X, y: (np.array(X), np.array(y, object)),
        lambda X, y: (pd.Series(X, range(len(X), 0, -1)), pd.Series(y, range(len(X), 0, -1))),
        lambda X, y: (pd.DataFrame({"text": X}), [np.array(row) for row in as_dicts(y)]),
        lambda X, y: (pl.Series(X), pl.Series(as_dicts(y))),
    ],
)
@pytest.mark.parametrize("n_spans", [None, 1], ids=["ragged", "one span each"])
def test_every_form_of_the_spans_trains_the_same_model(convert, n_spans):
    texts, spans = X[:6], [row[:n_spans] for row in y[:6]]
    expected, model = small(max_iter=1).fit(texts, spans), small(max_iter=1)
    assert model.fit(*convert(texts, spans)).loss_curve_ == expected.loss_curve_
    assert model.score(*convert(texts, spans)) == expected.score(texts, spans)


def test_conforms_as_on_tokens():
    assert_conforms_on(small(max_iter=2, early_stopping=True), X, y, "predict_proba")


@pytest.mark.parametrize("scheme", ["iob1", "ioe1", SCHEMES[-1]])
def test_a_named_scheme_holds_spans_that_touch(scheme):
    spans = [[(0, 3, "P"), (4, 7, "P"), (8, 14, "P")]]
    assert memorised(["Ann Bob Al Lee x"], spans, scheme=scheme) == spans


def test_offsets_count_characters_in_any_script():
    marked = {"👩‍👩‍👧 at Café Zoë!": "Café Zoë", "我住在北京市。": "北京", "🇳🇴❤️Oslo at7pm": "7pm"}
    marked |= {unicodedata.normalize("NFD", "İt is Zoë"): unicodedata.normalize("NFD", "Zoë")}
    spans = [
        [(text.index(name), text.index(name) + len(name), "X")] for text, name in marked.items()
    ]
    assert memorised(list(marked), spans) == spans


def test_spans_that_do_not_fit_follow_the_rules_and_are_counted_in_one_warning():
    texts = ["in Oslo now", "Norwegians left", "New York Times Square", "a  b"]
    spans = [[(2, 8, "A")], [(0, 3, "B")], [(0, 8, "A"), (0, 14, "B"), (9, 21, "A")], [(1, 2, "A")]]
    with pytest.warns(UserWarning) as caught:
        assert memorised(texts, spans) == [[(3, 7, "A")], [(0, 10, "B")], [(0, 14, "B")], []]
    (message,) = [str(warning.message) for warning in caught if warning.category is UserWarning]
    assert message.startswith("5 of 6 spans")
    for part in [
        r"1 .*white space.* y\[0\]",
        r"1 .*inside a token.*'Nor'",
        "2 overlapped",
        "1 contained no token",
    ]:
        assert re.search(part, message)


def test_a_label_of_none_marks_a_stretch_as_unknown():
    on_text = small(max_iter=2).fit(["Al Li saw Bo"], [[(0, 5, "P"), (10, 12, None)]])
    on_tags = small(max_iter=2).fit([["Al", "Li", "saw", "Bo"]], [["B-P", "I-P", "O", None]])
    assert on_text.loss_curve_ == on_tags.loss_curve_


@pytest.mark.parametrize(
    ("spans", "message"),
    [
        ([[], [(0, 9, "X")]], r"y\[1\]\[0\] is \(0, 9, 'X'\), but X\[1\] has only 3 characters"),
        ([[], [(-1, 2, "X")]], r"y\[1\]\[0\] .* 0 <= start <= end"),
        ([[(2, 1, "X")], []], r"y\[0\]\[0\] .* 0 <= start <= end"),
        ([[("X", 0, 1)], []], r"y\[0\]\[0\] .* such as \(0, 3, 'PER'\)"),
        ([[{"start": 0, "label": "X"}], []], r"y\[0\]\[0\] .* 'start', 'end' and 'label'"),
        ([[(0, 1, 7)], []], "label is a string"),
        ([(0, 1, "X"), (0, 1, "X")], r"y\[0\]\[0\] is 0"),
        ([[], None], r"y\[1\] is None, where a list of spans"),
        ([[]], "2 and 1"),
        (None, "requires y"),
    ],
)
def test_bad_spans_are_refused_by_row_and_the_model_is_kept(tagger, spans, message):
    model = copy.copy(tagger)
    with pytest.raises(ValueError, match=message):
        model.fit(["Ann", "Bob"], spans)
    assert model.predict(NEW_X).tolist() == NEW_Y


def test_a_missing_text_a_bad_validation_span_and_plain_tags_are_refused():
    with pytest.raises(ValueError, match=r"X\[1\] is None"):
        small().fit(["Ann", None], [[], []])
    with pytest.raises(ValueError, match=r"y_val\[0\]\[0\] .* X_val\[0\] has only"):
        small().fit(X, y, X_val=["a"], y_val=[[(0, 2, "X")]])
    with pytest.raises(ValueError, match="plain"):
        small(scheme="plain").fit(X, y)


def test_model_selection():
    search = GridSearchCV(
        small(max_iter=5), {"analyzer": ["auto", "whitespace"]}, cv=2, refit=False
    ).fit(X, y)
    assert search.cv_results_["mean_test_score"].min() > 0.8
    one_each = [row[:1] for row in y[:60]]
    assert (
        span_f1_score(one_each, cross_val_predict(small(max_iter=5), X[:60], one_each, cv=2)) > 0.7
    )


def test_a_scorer_sees_texts_and_spans():
    seen = []

    def scorer(model, texts, spans):
        seen.append((texts, spans))
        return span_f1_scorer(model, texts, spans)

    X_val, y_val = ["\n".join(NEW_X), "May"], [NEW_Y[0], [(0, 3, "DATE")]]
    model = small(max_iter=2, scoring=scorer).fit(X, y, X_val=X_val, y_val=y_val)
    assert seen[-1] == (X_val, y_val)
    assert max(model.validation_scores_) == model.score(X_val, y_val)
    small(max_iter=1, scoring=scorer, early_stopping=True).fit(X, y)
    assert all(spans == y[X.index(text)] for text, spans in zip(*seen[-1], strict=True))
    assert np.isfinite(small(max_iter=1).fit(X, y, X_val=X_val, y_val=y_val).validation_scores_[0])


def test_partial_fit_takes_later_labels_only_if_told_of_them():
    first = ["Ann"], [[(0, 3, "PER")]]
    with pytest.raises(ValueError, match=r"y\[1\] has the label 'LOC'.*classes="):
        small().partial_fit(*first).partial_fit(["", "Oslo"], [[], [(0, 4, "LOC")]])
    model = small().partial_fit(*first, classes=["PER", "LOC"])
    for _ in range(10):
        model.partial_fit(X, y, classes=model.classes_)
    assert model.score(NEW_X, NEW_Y) > 0.95


def test_a_weight_trains_as_that_many_copies_of_a_document_do():
    texts, weights = [f"{text}\nleft now" for text in X[:12]], np.arange(12) % 3
    rows = np.repeat(np.arange(12), weights)
    weighted = small(max_iter=2).fit(texts, y[:12], sample_weight=weights)
    repeated = small(max_iter=2).fit([texts[i] for i in rows], [y[i] for i in rows])
    assert_rows_close(weighted.predict_proba(NEW_X), repeated.predict_proba(NEW_X))


def test_a_saved_model_answers_with_the_same_offsets(tagger, tmp_path):
    joblib.dump(tagger, tmp_path / "tagger.joblib")
    assert joblib.load(tmp_path / "tagger.joblib", "r").predict(NEW_X).tolist() == NEW_Y
