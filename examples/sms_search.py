"""
Grid search in a Pipeline
=========================

Tune a spam filter's cell and pooling with GridSearchCV, and plot the best model's learning curves
with the epoch that early stopping restored.
"""

import sys

import matplotlib.pyplot as plt
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.pipeline import Pipeline

from skrnn import RNNSentimentClassifier, SequenceVectorizer
from skrnn.datasets import fetch_sms_spam
from skrnn.plot import plot_training


def main(quick: bool) -> None:
    texts, labels = fetch_sms_spam()
    X, X_test, y, y_test = train_test_split(
        texts, labels, train_size=200 if quick else 0.8, stratify=labels, random_state=0
    )
    rnn = RNNSentimentClassifier(early_stopping=True, max_iter=2 if quick else 30, random_state=0)
    pipeline = Pipeline([("ids", SequenceVectorizer(stop_words="english")), ("rnn", rnn)])
    grid = {"rnn__cell": ["elman", "lstm"], "rnn__pooling": ["max", "last"]}
    search = GridSearchCV(pipeline, grid, scoring="f1_macro", cv=2, n_jobs=1 if quick else 2)
    results = search.fit(X, y).cv_results_
    for parameters, score in zip(results["params"], results["mean_test_score"], strict=True):
        print(f"{score:.3f}  {parameters}")
    print(f"Test accuracy of the best: {search.best_estimator_.score(X_test, y_test):.1%}")

    plot_training(search.best_estimator_["rnn"])
    plt.savefig("sms_search.png", dpi=110)


if __name__ == "__main__":
    main(quick="--quick" in sys.argv)
