from itertools import permutations

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import logit

from skrnn import BiRNNSequenceTagger
from skrnn.inspection import token_importance, top_features

SMALL = {"hidden_size": 8, "embedding_size": 8, "max_iter": 15, "random_state": 0}
MASK = "\ufffd"
TEXTS, SPANS = [], []
for cue, label in [("leave", "FROM"), ("reach", "TO")]:
    for city in ["Oslo", "Rome", "New York"]:
        for before, after in permutations(["we", "now", "they all", "soon"], 2):
            TEXTS.append(f"{before} {cue} {city} {after}")
            SPANS.append([(len(before) + 7, len(before) + 7 + len(city), label)])


@pytest.fixture(scope="module")
def tagger():
    return BiRNNSequenceTagger(**SMALL, word_dropout=0.1).fit(TEXTS, SPANS)


def masked(tokens, mask=MASK):
    return [[*tokens[:i], mask, *tokens[i + 1 :]] for i in range(len(tokens))] + [tokens]


def test_the_cue_is_what_made_the_span_its_label(tagger):
    text = "we  reach New York soon"
    ((span,),) = tagger.predict_spans([text])
    results = [
        token_importance(tagger, [text], target=t)[0] for t in (None, "TO", span, (10, 18, "TO"))
    ]
    assert results[0] == results[1] == results[2] == results[3]
    assert results[0].tokens == [text[i:j] for i, j in results[0].offsets] == text.split()
    assert results[0].scores[1] > max(1, *results[0].scores[[0, 4]])
    assert not token_importance(tagger, [text], target="FROM")[0].scores.any()
    assert token_importance(tagger, [text], target=(10, 18, "FROM"))[0].scores[1] < -1


def test_a_score_is_the_fall_in_the_log_odds_of_the_spans_confidence(tagger):
    tokens = ["we", "reach", "New", "York", "soon"]
    found = tagger.predict_spans(masked(tokens))
    (importance,) = token_importance(tagger, [tokens])
    (whole,) = found[-1]
    still = {i: s for i, spans in enumerate(found[:-1]) for s in spans if s[:3] == whole[:3]}
    assert still
    for i, span in still.items():
        expected = logit(whole.confidence) - logit(span.confidence)
        assert importance.scores[i] == pytest.approx(expected, abs=1e-3)


def test_each_line_of_a_document_is_explained_as_it_is_alone(tagger):
    first, second, empty, both = token_importance(tagger, [*TEXTS[:2], "", "\n".join(TEXTS[:2])])
    assert_allclose(both.scores, [*first.scores, *second.scores], atol=1e-4)
    assert empty == []


@pytest.mark.parametrize(
    ("form", "mask"),
    [(str, MASK), (lambda w: {"w": w}, {}), (lambda w: (w, {"n": len(w)}), (MASK, {})), (len, 99)],
)
def test_a_plain_tag_is_a_span_of_one_token_in_any_form(form, mask):
    rows = [[form(word) for word in text.split()] for text in TEXTS[::4]]
    tags = [["long" if len(word) > 3 else "short" for word in text.split()] for text in TEXTS[::4]]
    model = BiRNNSequenceTagger(**SMALL | {"max_iter": 1}).fit(rows, tags)
    scores = logit([p[1, 0] for p in model.predict_proba(masked(rows[0], mask))])
    (importance,) = token_importance(model, rows[:1], target=(1, 2, "long"))
    assert_allclose(importance.scores, scores[-1] - scores[:-1], atol=1e-4)


def test_a_labels_top_features_are_its_surest_spans(tagger):
    texts = ["we reach New York soon"] * 3 + ["we leave Oslo now", "we leave Rome now"] * 2
    best = top_features(tagger, X=texts)
    assert best["TO"].tokens == ["New York"]
    assert sorted(best["FROM"].tokens) == ["Oslo", "Rome"]
    confidence = tagger.predict_spans(texts)[0][0].confidence
    assert best["TO"].scores == pytest.approx([3 * confidence / (3 + 3)], abs=1e-5)


def test_without_texts_a_tag_has_the_words_that_it_knows():
    words, tags = ["Ann", "saw", "Oslo"], ["PER", "VERB", "LOC"]
    orders = [list(order) for n in (1, 3) for order in permutations(range(3), n)]
    X, y = ([np.take(each, order).tolist() for order in orders] for each in (words, tags))
    best = top_features(BiRNNSequenceTagger(**SMALL | {"max_iter": 30}).fit(X, y), 1)
    assert {tag: e.tokens for tag, e in best.items()} == {
        "PER": ["ann"],
        "VERB": ["saw"],
        "LOC": ["oslo"],
    }


@pytest.mark.parametrize(
    ("target", "message"),
    [("CITY", "one of the labels"), ((0, 2, "CITY"), "one of the labels"), ((50, 60, "TO"), "X.0")],
)
def test_a_target_that_names_no_span_is_refused(tagger, target, message):
    with pytest.raises(ValueError, match=message):
        token_importance(tagger, TEXTS[:1], target=target)
