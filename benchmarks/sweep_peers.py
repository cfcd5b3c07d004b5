"""What a user writes in five lines, for each kind of data in the sweep."""

from functools import cache

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import Pipeline, make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler, normalize
from sweep_cells import Split

CLOTHING_TEXTS = ["Title", "Review Text"]
CLOTHING_CATEGORIES = ["Division Name", "Department Name", "Class Name"]
POOLINGS = {"with markers": slice(None), "without": slice(1, -1)}
"""The pieces of a text whose vectors are averaged. The markers are [CLS] and [SEP]."""
CS = 1, 3, 10, 30, 100, 300


def characters() -> TfidfVectorizer:
    return TfidfVectorizer(sublinear_tf=True, analyzer="char_wb", ngram_range=(2, 5))


def words_and_characters():
    return make_union(TfidfVectorizer(sublinear_tf=True, ngram_range=(1, 2)), characters())


class Cosine(TransformerMixin, BaseEstimator):
    """The cosine between the character TF-IDF of a frame's two texts."""

    def fit(self, X: pd.DataFrame, y: object = None) -> "Cosine":
        self.tfidf_ = characters().fit(X.to_numpy().ravel())
        return self

    def transform(self, X: pd.DataFrame) -> np.ndarray:
        first, second = (self.tfidf_.transform(X[column]) for column in X)
        return np.asarray(first.multiply(second).sum(axis=1))


def columns(X: pd.DataFrame):
    filled = FunctionTransformer(lambda text: text.fillna(""))
    return make_column_transformer(
        *((make_pipeline(filled, words_and_characters()), name) for name in CLOTHING_TEXTS),
        (OneHotEncoder(handle_unknown="ignore"), CLOTHING_CATEGORIES),
        (make_pipeline(SimpleImputer(), StandardScaler()), list(X.select_dtypes("number"))),
    )


def linear(y: np.ndarray, C: float = 10):
    if y.dtype.kind == "f":
        return RidgeCV()
    model = LogisticRegression(C=C, max_iter=1000)
    return OneVsRestClassifier(model) if y.ndim > 1 else model


def tfidf(train: Split) -> Pipeline:
    X, features = train.X, words_and_characters()
    if isinstance(X, pd.DataFrame):
        features = Cosine() if X.shape[1] == 2 else columns(X)
    return make_pipeline(features, linear(train.y)).fit(*train)


@cache
def _minilm():
    from sentence_transformers import SentenceTransformer

    return SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2")


_VECTORS: dict[str, dict[str, np.ndarray]] = {}


def sentence_vectors(texts: np.ndarray, pooling: str) -> np.ndarray:
    if new := sorted(set(texts) - _VECTORS.keys()):
        encoded = _minilm().encode(new, output_value="token_embeddings")
        for text, pieces in zip(new, encoded, strict=True):
            _VECTORS[text] = {name: pieces[of].mean(dim=0).numpy() for name, of in POOLINGS.items()}
    return normalize([_VECTORS[text][pooling] for text in texts])


def on_minilm(train: Split, tuning: Split, pooling: str) -> Pipeline:
    """With the C that scores best on `tuning`, which is many more labels than skrnn gets."""
    vectors = FunctionTransformer(sentence_vectors, kw_args={"pooling": pooling})
    models = (make_pipeline(vectors, linear(train.y, C)).fit(*train) for C in CS)
    return max(models, key=lambda model: model.score(*tuning))
