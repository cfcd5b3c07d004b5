"""The scores are a weighted sum of the network's and the linear model's."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss

from skrnn import RNNRegressor, RNNSentimentClassifier
from skrnn._heads.softmax import SoftmaxHead
from skrnn._linear.blend import HeldOutScores
from skrnn._training.folds import POOLED_FOLDS
from tests.support.corpora import reviews, tickets

SMALL = {"hidden_size": 3, "embedding_size": 3, "max_iter": 2, "random_state": 0}
X, y = reviews(80)


def test_a_change_in_the_networks_logits_counts_by_its_weight():
    model = RNNSentimentClassifier(**SMALL).fit(X, y)
    before = model.decision_function(X)
    model.weights_["output.bias"][1] += 1
    assert min(model.blend_.values()) > 0
    np.testing.assert_allclose(model.decision_function(X) - before, model.blend_["network"], 1e-4)


def test_without_a_linear_model_the_network_has_all_the_weight():
    model = RNNSentimentClassifier(**SMALL, learned_lexicon=False).fit(X, y)
    assert model.blend_ == {"network": 1, "linear": 0}


def test_the_weights_are_those_that_the_held_out_labels_were_drawn_with():
    rng, head = np.random.default_rng(0), SoftmaxHead.of(np.arange(3), None, None)
    scores, intercept = rng.normal(size=(3, 5000, 3)), np.array([1.0, 0, -1])
    logits = intercept + 0.2 * scores[0] + 1.5 * scores[1] - 0.5 * scores[2]
    held = HeldOutScores(scores, (logits + rng.gumbel(size=(5000, 3))).argmax(1), np.ones(5000))
    blend = held.best_blend(head, intercept, [1, 1])
    assert [blend.network, *blend.linear] == pytest.approx([0.2, 1.4, 0], abs=0.1)
    np.testing.assert_allclose(blend(intercept, [intercept, intercept]), intercept)


@pytest.mark.parametrize("n_rows", [600, 3200], ids=["folds", "one held-out part"])
def test_labels_that_are_noise_get_their_frequency_as_their_probability(n_rows):
    rng = np.random.default_rng(0)
    ids, noise = rng.integers(2000, size=(n_rows + 300, 8)), rng.random(n_rows + 300) < 0.2
    model = RNNSentimentClassifier(**SMALL, input_type="tokens").fit(ids[:n_rows], noise[:n_rows])
    assert sum(model.blend_.values()) < 0.4
    assert abs(model.predict_proba(ids[n_rows:])[:, 1] - 0.2).mean() < 0.04


def test_the_weight_goes_to_the_network_where_only_the_order_of_the_words_tells():
    rng = np.random.default_rng(0)
    ids, labels = rng.integers(2, 30, size=(900, 5)), rng.integers(2, size=900)
    ids[:, 1], ids[:, 3] = labels, 1 - labels
    model = RNNSentimentClassifier(input_type="tokens", random_state=0).fit(ids, labels)
    assert model.blend_["network"] > max(model.blend_["linear"], 0.6)


def test_with_one_row_a_class_nothing_can_be_measured_and_the_linear_model_decides():
    model = RNNSentimentClassifier(**SMALL).fit(["lost card", "new pin", "close it"], [0, 1, 2])
    assert model.blend_["linear"] > 0.95
    assert model.predict(["my card", "the pin", "closing"]).tolist() == [0, 1, 2]


@pytest.mark.parametrize("seed", range(3))
def test_a_few_distinct_rows_are_learned_however_often_they_are_repeated(seed):
    texts, plans = ["it will not start", "where is my order", "thanks a lot"], ["a", "b", "c"]
    rows = np.random.default_rng(seed).integers(3, size=(600, 2))
    table = pd.DataFrame({"text": np.take(texts, rows[:, 0]), "plan": np.take(plans, rows[:, 1])})
    model = RNNSentimentClassifier(text_columns=["text"], random_state=seed)
    assert model.fit(table, rows[:, 1]).score(table, rows[:, 1]) == 1
    assert log_loss(rows[:, 1], model.predict_proba(table)) < 0.05


def test_texts_that_recur_are_learned_by_heart_though_they_say_nothing_of_each_other():
    texts, labels = ["good", "bad", "not good", "not bad"], [1, 0, 0, 1]
    model = RNNSentimentClassifier(random_state=0).fit(texts * 50, labels * 50)
    np.testing.assert_allclose(model.predict_proba(texts)[:, 1], labels, atol=0.1)


def test_a_linear_model_of_the_text_does_not_dilute_a_tables_other_columns():
    (columns, _), rng = tickets(300), np.random.default_rng(0)
    table = pd.DataFrame({"body": columns["body"], "size": rng.normal(size=300)})
    model = RNNRegressor(**SMALL).fit(table[:200], table["size"][:200])
    assert model.score(table[200:], table["size"][200:]) > 0.97


def test_the_blend_of_a_stream_trusts_the_network_more_as_rows_come():
    model, weights = RNNSentimentClassifier(**SMALL), []
    for seed in range(5):
        weights.append(model.partial_fit(*reviews(40, seed), classes=y).blend_["network"])
        assert sum(model.blend_.values()) == pytest.approx(1)
    assert 0 < weights[0] < weights[2] < weights[4] < 0.5


def test_a_few_more_rows_hardly_move_a_measured_blend():
    model = RNNSentimentClassifier(**SMALL).fit(X, y)
    measured = model.blend_
    assert sum(measured.values()) > 1.2
    assert model.partial_fit(X[:1], y[:1]).blend_ == pytest.approx(measured, abs=0.03)


def test_on_many_rows_no_second_network_is_trained_and_x_val_measures_the_blend(monkeypatch):
    monkeypatch.setattr(RNNSentimentClassifier, "_folds", replace(POOLED_FOLDS, max_for_folds=50))
    monkeypatch.setattr("skrnn._training.folds.fit_network", None)
    (texts, labels), model = reviews(100, seed=1), RNNSentimentClassifier(**SMALL)
    model.fit(X, y, X_val=texts, y_val=labels)
    loss = log_loss(labels, model.predict_proba(texts))
    assert max(model.validation_scores_) == pytest.approx(-loss, rel=1e-4)
    trusting = sum(model.blend_.values())
    assert sum(model.fit(X, y, X_val=texts, y_val=np.sort(labels)).blend_.values()) < trusting / 2


def test_predictions_level_off_at_the_end_of_a_scale_and_only_there():
    rng = np.random.default_rng(0)
    ids = rng.integers(30, size=(400, 6))
    sums = rng.normal(size=30)[ids].sum(axis=1) + rng.normal(0, 0.3, 400)
    top, order = np.quantile(sums, 0.6), sums[300:].argsort()
    open_ended, capped = (
        RNNRegressor(**SMALL, input_type="tokens").fit(ids[:300], each[:300])
        for each in (sums, sums.clip(max=top))
    )
    assert open_ended.predict(ids[300:]).max() > top + 2
    predicted = capped.predict(ids[300:])
    assert top - 0.05 < predicted[order[-5:]].mean() < predicted.max() <= top + 1e-5
    assert predicted[order[:5]].mean() == pytest.approx(sums[300:][order[:5]].mean(), abs=1)
    assert capped.partial_fit(ids[:1], sums[:1]).predict(ids[300:]).max() > top + 0.2


def test_in_a_forecast_the_networks_weight_is_the_size_of_the_residuals():
    walks = np.random.default_rng(0).normal(size=(400, 9)).cumsum(axis=1)
    past, future = walks[:, :-1], walks[:, -1]
    model = RNNRegressor(**SMALL, input_type="series").fit(past, future)
    assert model.blend_ == pytest.approx({"network": 1 / future.std(), "linear": 1}, rel=0.1)


def test_held_out_rows_are_scored_by_the_whole_model_as_x_val_is():
    seen = []

    def scorer(model, texts, labels):
        seen.append(model.blend_["linear"])
        return -log_loss(labels, model.predict_proba(texts))

    by_loss, by_scorer = (
        RNNSentimentClassifier(**SMALL, early_stopping=True, scoring=scoring).fit(X, y)
        for scoring in ("loss", scorer)
    )
    assert min(seen) > 0.1
    np.testing.assert_allclose(by_loss.validation_scores_, by_scorer.validation_scores_, 1e-5)


def test_a_warm_start_is_not_validated_by_a_linear_model_that_has_seen_the_rows():
    """Half of the labels can only be memorised, by words that no other row has."""
    texts = [*X, *(f"{i:x}q{i}z" for i in range(1000, 1080))]
    labels = np.append(y, np.random.default_rng(0).permutation(y))
    still = {"learning_rate_init": 1e-9, "warm_start": True, "validation_fraction": 0.4}
    model = RNNSentimentClassifier(**SMALL, early_stopping=True, **still)
    first, _, _, again = model.fit(texts, labels).fit(texts, labels).validation_scores_
    assert again == pytest.approx(first, abs=0.03)
