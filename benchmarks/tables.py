"""ROC AUC on clothing reviews, a table of two texts, categories and numbers with empty cells.

The peer is the usual column pipeline. skrnn's score is the mean of three seeds.
"""

import time

import numpy as np
import pandas as pd
from reporting import print_machine, print_table, verdict
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegressionCV
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

from skrnn import RNNSentimentClassifier
from skrnn.datasets import fetch_clothing_reviews

TEXTS = ["Title", "Review Text"]
CATEGORIES = ["Division Name", "Department Name", "Class Name"]
TARGET_WITHOUT_RATING = 95.2


def column_pipeline(columns: list[str]) -> Pipeline:
    def tfidf() -> Pipeline:
        vectorizer = TfidfVectorizer(sublinear_tf=True, ngram_range=(1, 2))
        return make_pipeline(FunctionTransformer(lambda text: text.fillna("")), vectorizer)

    numbers = [name for name in columns if name not in TEXTS + CATEGORIES]
    features = make_column_transformer(
        *((tfidf(), name) for name in TEXTS),
        (OneHotEncoder(handle_unknown="ignore"), CATEGORIES),
        (make_pipeline(SimpleImputer(), StandardScaler()), numbers),
    )
    return make_pipeline(features, LogisticRegressionCV(scoring="roc_auc", max_iter=1000))


def score_and_seconds(model, train: tuple, test: tuple) -> tuple[float, float]:
    start = time.process_time()
    model.fit(*train)
    seconds = time.process_time() - start
    return 100 * roc_auc_score(test[1], model.decision_function(test[0])), seconds


def rows():
    splits = [fetch_clothing_reviews(subset) for subset in ("train", "test")]
    for name, dropped in [("without `Rating`", ["Rating"]), ("with it", [])]:
        train, test = ((pd.DataFrame(table).drop(columns=dropped), y) for table, y in splits)
        models = (RNNSentimentClassifier(random_state=seed) for seed in range(3))
        ours, seconds = np.mean([score_and_seconds(model, train, test) for model in models], axis=0)
        peer, peer_seconds = score_and_seconds(column_pipeline(list(train[0])), train, test)
        target = TARGET_WITHOUT_RATING if dropped else peer
        times = f"{seconds:.1f}, {peer_seconds:.1f}"
        yield name, f"{ours:.2f}", f"{peer:.2f}", times, f"{target:.2f}: {verdict(ours >= target)}"


if __name__ == "__main__":
    print_machine()
    print_table(["columns", "skrnn", "column pipeline", "fit, CPU s", "target"], rows())
