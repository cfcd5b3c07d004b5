"""
A table with text columns
=========================

Fit a pandas DataFrame of reviews with no preprocessing: it has text, categories, numbers and
missing values. Permutation importance shows which columns matter.
"""

import sys

import matplotlib.pyplot as plt
import pandas as pd
from sklearn.inspection import permutation_importance
from sklearn.metrics import roc_auc_score

from skrnn import RNNSentimentClassifier
from skrnn.datasets import fetch_clothing_reviews


def load(subset: str, n_rows: int | None) -> tuple[pd.DataFrame, list[int]]:
    table, recommends = fetch_clothing_reviews(subset)
    return pd.DataFrame(table).drop(columns="Rating")[:n_rows], recommends[:n_rows]


def main(quick: bool) -> None:
    (X, y), (X_test, y_test) = (
        load(subset, 100 if quick else None) for subset in ("train", "test")
    )
    model = RNNSentimentClassifier(random_state=0).fit(X, y)
    print(pd.DataFrame({"read as": model.column_types_, "empty cells": X.isna().sum()}))
    print(f"Test ROC AUC: {roc_auc_score(y_test, model.decision_function(X_test)):.3f}")

    repeats = 1 if quick else 3
    falls = permutation_importance(model, X_test, y_test, scoring="roc_auc", n_repeats=repeats)
    _, ax = plt.subplots(figsize=(7, 3.5), layout="constrained")
    pd.Series(100 * falls.importances_mean, X.columns).sort_values().plot.barh(ax=ax)
    ax.set(xlabel="points of ROC AUC lost when the column is shuffled")
    plt.savefig("review_table.png", dpi=110)


if __name__ == "__main__":
    main(quick="--quick" in sys.argv)
