"""The scores are a weighted sum of the network's and the linear model's."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss

from skrnn import RNNRegressor, RNNSentimentClassifier
from tests.support.corpora import reviews, tickets

SMALL = {"hidden_size": 3, "embedding_size": 3, "max_iter": 2, "random_state": 0}
X, y = reviews(80)


def test_a_change_in_the_networks_logits_counts_by_its_weight():
    model = RNNSentimentClassifier(**SMALL).fit(X, y)
    before = model.decision_function(X)
    model.weights_["output.bias"][1] += 1
    assert 0 < model.blend_["linear"] == pytest.approx(1 - model.blend_["network"])
    np.testing.assert_allclose(model.decision_function(X) - before, model.blend_["network"], 1e-4)


def test_without_a_linear_model_the_network_has_all_the_weight():
    model = RNNSentimentClassifier(**SMALL, learned_lexicon=False).fit(X, y)
    assert model.blend_ == {"network": 1, "linear": 0}


def test_a_linear_model_of_the_text_does_not_dilute_a_tables_other_columns():
    table = pd.DataFrame(tickets(80)[0])[["body", "plan"]]
    model = RNNSentimentClassifier(**SMALL).fit(table[:40], y[:40])  # too few rows for shrinkage
    before = model.decision_function(table)
    model.weights_["output.cells"][:, 1] += 1
    assert model.blend_["network"] < 0.9
    np.testing.assert_allclose(model.decision_function(table) - before, 1, 1e-4)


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
