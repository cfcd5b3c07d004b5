from functools import cache
from itertools import product

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.special import log_softmax, logsumexp
from sklearn.model_selection import GridSearchCV

from skrnn._core.arrays import Ragged, object_array
from skrnn._heads.crf import CRFHead
from skrnn._nn.layer import Context
from skrnn.metrics import span_f1_score, span_f1_scorer
from skrnn.text import spans_to_tags
from tests.support.gradients import assert_gradients_match, batch_of
from tests.support.tagging import SCHEMES, small, tagged
from tests.support.text_checks import assert_rows_close

TOUCHING = [("X", 0, 1), ("X", 1, 3), ("Y", 3, 4)]
OTHERS = [[("X", 0, 3)], [("Y", 0, 3), ("Y", 3, 4)], [("Y", 1, 2)]]


def hidden(y, share=1 / 3):
    rng = np.random.default_rng(0)
    return [[None if rng.random() < share else tag for tag in row] for row in y]


@cache
def head_of_two_types(scheme, crf):
    complete = [spans_to_tags(s, 4, scheme.replace("plain", "iob2")) for s in [TOUCHING, *OTHERS]]
    return CRFHead.of(object_array(complete), None, None, scheme, crf)


def head_and_loss(scheme, crf, rows):
    """A head with two types; random emissions and chain weights; and the rows' loss under them."""
    head = head_of_two_types(scheme, crf)
    rng, batch = np.random.default_rng(0), batch_of(list(map(len, rows)))
    scores = {name: rng.standard_normal(w.shape) for name, w in head.init().items()}
    scores["emissions"] = rng.standard_normal((len(batch.tokens), head.n_outputs))
    targets = head.encode(object_array(rows))[0].values[batch.tokens]

    def loss():
        ctx = Context(scores | {"output.bias": np.zeros(1)}, batch)
        value, d = head.loss(scores["emissions"], targets, np.arange(1.0, len(rows) + 1), ctx)
        return value, ctx.gradients | {"emissions": d}

    return head, scores, loss


@pytest.mark.parametrize("crf", [True, False])
@pytest.mark.parametrize("scheme", [*SCHEMES, "plain"])
def test_the_loss_sums_over_every_way_to_fill_the_unknown_tags_in(scheme, crf):
    gold = spans_to_tags(TOUCHING, 4, scheme.replace("plain", "iob2"))
    head, scores, _ = head_and_loss(scheme, crf, [gold])
    chain, emissions = head.chain(scores | {"output.bias": np.zeros(1)}), scores["emissions"]
    paths = np.array(list(product(range(head.n_outputs), repeat=4)))
    merits = chain.start[paths[:, 0]] + chain.transitions[paths[:, :-1], paths[:, 1:]].sum(axis=1)
    merits += chain.end[paths[:, -1]] + emissions[range(4), paths].sum(axis=1)
    paths, merits = paths[np.isfinite(merits)], merits[np.isfinite(merits)]
    tags = np.array(head.tagset.tags(Ragged.from_rows(paths)))
    for is_known in map(np.array, list(product([True, False], repeat=4))[:-1]):
        agrees = (tags == gold)[:, is_known].all(axis=1)
        expected = logsumexp(merits) - logsumexp(merits[agrees])
        if not crf:
            per_token = zip(log_softmax(emissions, axis=1), paths[agrees].T, strict=True)
            expected = -sum(logsumexp(log_p[np.unique(states)]) for log_p, states in per_token)
        row = np.where(is_known, np.array(gold, object), None).tolist()
        assert head_and_loss(scheme, crf, [row])[2]()[0] == pytest.approx(expected), row


@pytest.mark.parametrize("crf", [True, False])
@pytest.mark.parametrize("scheme", ["iob1", "ioe1", "iobes", "plain"])
def test_gradients_match_finite_differences_in_a_batch_of_whole_and_partial_rows(scheme, crf):
    gold = spans_to_tags(TOUCHING, 4, scheme.replace("plain", "iob2"))
    rows = [gold, [None, *gold[1:]], [*gold[:2], None], [None, "O", None, None, "O"]]
    _, scores, loss = head_and_loss(scheme, crf, rows)
    assert_gradients_match(lambda: loss()[0], scores, loss()[1], step=1e-5)


@pytest.mark.parametrize(
    ("scheme", "invalid", "valid"),
    [
        ("iob2", ["O", "I-X", None], ["O", "B-X", None]),
        ("iobes", [None, "O", "B-X"], [None, "O", "S-X"]),
        ("iob1", ["B-X", None], ["I-X", None]),
    ],
)
def test_invalid_tags_beside_unknown_ones_are_repaired(scheme, invalid, valid):
    losses = [head_and_loss(scheme, True, [row])[2]()[0] for row in (invalid, valid)]
    assert losses[0] == losses[1] < np.inf


def test_tags_that_no_unknown_one_can_join_still_give_a_finite_loss():
    assert np.isfinite(head_and_loss("iobes", True, [["B-X", None, "E-Y"]])[2]()[0])


@pytest.mark.parametrize("scheme", SCHEMES)
def test_the_scheme_is_told_from_the_known_tags(scheme):
    y = object_array(hidden(tagged(60, scheme=scheme)[1]))
    assert CRFHead.of(y, None, None, "auto", True).scheme == scheme


@pytest.mark.parametrize("crf", [True, False])
def test_learns_with_a_third_of_the_tags_unknown(crf):
    (X, y), (new_X, new_y) = tagged(100), tagged(30, 1)
    model = small(crf=crf).fit(X, hidden(y))
    assert None not in model.classes_
    assert span_f1_score(new_y, model.predict(new_X)) > 0.95
    assert model.score(new_X, hidden(model.predict(new_X))) == 1


def test_a_row_with_no_known_tag_changes_nothing_and_no_known_tag_at_all_is_refused():
    X, y = tagged(20)
    plain, more = small(max_iter=2).fit(X, y), small(max_iter=2).fit([*X, ["a"]], [*y, [None]])
    assert plain.loss_curve_ == more.loss_curve_
    with pytest.raises(ValueError, match="Every tag in y is None"):
        small().fit(X, hidden(y, share=1))


@pytest.mark.parametrize("container", [list, pd.Series, pl.Series])
def test_numbers_as_tags_may_be_unknown_too(container):
    X, y = [["a", "b"], ["b", "a"]], container([[1, None], [2, None]])
    assert small(max_iter=30).fit(X, y).predict([["a"], ["b"]]).tolist() == [[1], [2]]


def test_a_search_takes_unknown_tags_and_weights():
    X, y = tagged(60)
    search = GridSearchCV(
        small(max_iter=6), {"crf": [True]}, scoring=span_f1_scorer, cv=2, refit=False
    )
    assert search.fit(X, hidden(y, 0.2), sample_weight=np.arange(60) % 3 + 1).best_score_ > 0.7


def test_a_weight_trains_as_that_many_copies_do():
    X, y = tagged(20)
    X[0], y[0], weights = ["U.S.", "-", "x"], ["B-LOC", None, "O"], np.arange(20) % 4
    rows = np.repeat(np.arange(20), weights)
    weighted = small(max_iter=2).fit(X, y, sample_weight=weights)
    repeated = small(max_iter=2).fit([X[i] for i in rows], [y[i] for i in rows])
    texts = ["Ann saw the U.S. now"]
    assert_rows_close(weighted.predict_proba(texts), repeated.predict_proba(texts))
