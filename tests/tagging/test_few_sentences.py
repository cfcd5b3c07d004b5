import numpy as np
import pytest
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression

from skrnn import BiRNNSequenceTagger
from skrnn._core.arrays import object_array
from skrnn._heads.crf import CRFHead
from skrnn._linear.token_window import TokenWindow
from skrnn._preprocessing.rows import Rows
from skrnn._preprocessing.token_features import read_features
from skrnn.metrics import span_f1_score, span_precision_score
from tests.support.tagging import small, tagged


def names(n, seed, noise=0.0, distance=1):
    """Each name is new. Its type is told by the word `distance` before it, or is noise."""
    rng, X, y = np.random.default_rng(seed), [], []
    for _ in range(n):
        kind, name = rng.integers(2), "".join(rng.choice(list("abcdefghij"), 5)).title()
        filler = rng.choice(["so", "well", "then", "now"], distance + 1).tolist()
        X.append([*filler[:2], ["met", "near"][kind], *filler[2:], name])
        kind = rng.integers(2) if rng.random() < noise else kind
        y.append(["O"] * (distance + 2) + [["B-PER", "B-LOC"][kind]])
    return X, y


def test_twenty_sentences_teach_a_cue_beside_the_name():
    X, y = names(200, seed=1)
    assert span_f1_score(y, small().fit(*names(20, seed=0)).predict(X)) > 0.95


def test_the_network_outweighs_the_linear_model_when_the_cue_is_far_away():
    X, y = names(400, seed=0, distance=4)
    X = [[*row[:-1], "Jordan"] for row in X]
    model = BiRNNSequenceTagger(random_state=0).fit(X[:200], y[:200])
    assert span_f1_score(y[200:], model.predict(X[200:])) > 0.95
    assert model.blend_["network"] > model.blend_["linear"]


@pytest.mark.parametrize("crf", [True, False])
@pytest.mark.parametrize("noise", [0.3, 0.7])
def test_mean_confidence_is_near_the_precision(noise, crf):
    X, y = names(1000, seed=1, noise=noise)
    model = small(crf=crf).fit(*names(300, seed=0, noise=noise))
    confidence = np.mean([span.confidence for row in model.predict_spans(X) for span in row])
    assert confidence == pytest.approx(span_precision_score(y, model.predict(X)), abs=0.06)


def test_a_large_data_set_has_no_linear_model_but_is_still_calibrated():
    X, y = names(1000, seed=1, noise=0.5)
    model = small(max_iter=4).fit(*names(8000, seed=0, noise=0.5))
    confidence = np.mean([span.confidence for row in model.predict_spans(X) for span in row])
    assert model.blend_["linear"] == 0 and model.blend_["network"] != 1
    assert confidence == pytest.approx(span_precision_score(y, model.predict(X)), abs=0.06)
    assert model.validation_scores_ == []


def test_a_warm_start_on_a_large_data_set_drops_the_linear_model():
    model = small(max_iter=1, warm_start=True).fit(*names(20, seed=0))
    assert model.blend_["linear"] > 0
    assert model.fit(*names(8000, seed=1)).blend_ == {"network": 1, "linear": 0}


def test_partial_fit_teaches_the_linear_model_a_word_and_keeps_the_others():
    model = small().fit(*names(60, seed=0))
    model.partial_fit([["so", "well", "paris"]] * 3, [["O", "O", "B-LOC"]] * 3)
    X, y = names(100, seed=1)
    assert model.predict([["then", "now", "paris"]])[0] == ["O", "O", "B-LOC"]
    assert span_f1_score(y, model.predict(X)) > 0.95


def test_two_distinct_sentences_are_learned():
    X, y = [["Ann", "left"], ["near", "Oslo"]], [["B-PER", "O"], ["O", "B-LOC"]]
    model = BiRNNSequenceTagger(random_state=0).fit(X * 300, y * 300)
    assert model.predict(X).tolist() == y


def test_neither_the_chosen_parameters_nor_the_span_bonus_change_a_probability():
    X, y = tagged(20)
    model = BiRNNSequenceTagger(hidden_size=4, embedding_size=4, random_state=0).fit(X, y)
    again = clone(model).set_params(**model.training_params_, span_bonus=2.0).fit(X, y)
    np.testing.assert_array_equal(*(np.vstack(m.predict_proba(X)) for m in (model, again)))


def test_on_plain_tags_the_linear_model_is_logistic_regression():
    rng = np.random.default_rng(0)
    table, tags = rng.integers(2, size=(90, 6)), rng.integers(3, size=90)
    X = [[{f"x{j}": value for j, value in enumerate(row)}] for row in table.tolist()]
    rows, y = Rows(token_features=read_features(X)), object_array(tags[:, None].tolist())
    head, weights = CRFHead.of(y, None, None, "plain", True), rng.uniform(0.5, 2, 90)
    scores = TokenWindow().fit(rows, head.encode(y)[0], weights, head, 1).scores(rows, head)

    table = np.column_stack([table, np.ones(90)])
    peer = LogisticRegression(C=10, fit_intercept=False, tol=1e-8).fit(table, tags, weights)
    np.testing.assert_allclose(scores.values, peer.decision_function(table), atol=0.01)
