"""A linear model of words and their character 4-grams: a direct path from the text to the logits.

    logits = sum over the tokens' features of idf[feature] * weights[feature] / sqrt(tokens)

With few rows per class this beats a network, and its errors are different. So it is trained
separately, on its own loss, and the two are averaged. Its weight falls as the rows per class grow,
and is multiplied by its calibration slope: it adds nothing if only word order determines the label.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from scipy.sparse import csr_array
from scipy.special import softmax

from skrnn._core.arrays import Floats, Hashes, Ints, Ragged, Targets, scatter
from skrnn._core.rules import Jobs
from skrnn._core.search import ABSENT, distinct_rows
from skrnn._features.base import Featurizer, Lookup
from skrnn._features.new_rows import new_rows
from skrnn._features.sparse_regression import fit_sparse
from skrnn._nn.inputs import Input, padded
from skrnn._nn.layer import Layer, add, chain
from skrnn._nn.linear import Scale
from skrnn._nn.pooling import MeanPool
from skrnn._persistence.parts import saved_part
from skrnn.text.tokens import Tokens, intern
from skrnn.text.vocabulary import Vocabulary

MAX_FEATURES, _MAX_WEIGHTS = 1 << 17, 1 << 24
_N, _LONGEST_WORD = 4, 40
_IDF_SCALE = 12
"""It gives a typical row a norm of about 1."""
_RATE, _LEAST_RATE = 4.0, 1.0
"""A later call's learning rate falls with its share of all the rows."""
_SHARE = 0.5
"""Its greatest share of the average."""
FEW_CLASSES = 10
"""With more, the logits have further to go, so training takes more steps."""


def features_of(token: Any) -> list[str]:
    """A token, and the runs of characters in it. Saved models hold these, as part of the format."""
    marked = f" {token} "
    if not isinstance(token, str) or not _N < len(marked) <= _LONGEST_WORD:
        return [marked[:_LONGEST_WORD]]
    return [marked, *[marked[i : i + _N] for i in range(len(marked) - _N + 1)]]


@saved_part("char_ngrams", "weights frequencies features n_rows calibration seen is_blended")
class CharNgrams(Featurizer[Tokens]):
    weights: Floats
    """(features, classes), in float16."""
    frequencies: Floats = field(default_factory=lambda: np.zeros(0, np.float32))
    """For each feature, the rows that hold a word with it, summed over those words."""
    features: Vocabulary = field(default_factory=Vocabulary)
    n_rows: int = 0
    calibration: Floats = field(default_factory=lambda: np.ones(2))
    """The slope's numerator and denominator, over all calls. With no evidence, the slope is 1."""
    seen: Hashes = field(default_factory=lambda: np.zeros(0, np.uint64))
    is_blended: bool = True

    rows_per_class: ClassVar[int] = 500
    """At this many its share has halved. At ten times this it is not worth its cost, and is
    dropped."""

    @classmethod
    def empty(cls, n_classes: int) -> Self:
        return cls(np.zeros((0, n_classes), np.float16))

    @property
    def share(self) -> float:
        slope = min(max(self.calibration[0] / self.calibration[1], 0), 1)
        return float(
            slope * _SHARE / (1 + self.n_rows / self.weights.shape[1] / self.rows_per_class)
        )

    def fit_targets(self, column: Tokens, targets: Targets, weights: Floats, n_jobs: Jobs) -> Self:
        assert isinstance(targets, np.ndarray)
        rows, seen = new_rows(column.row_hashes, targets, weights, self.seen)
        n_rows, n_classes = self.n_rows + len(rows), self.weights.shape[1]
        if n_rows > 10 * self.rows_per_class * n_classes:
            return replace(self.empty(n_classes), n_rows=n_rows, is_blended=False)
        if not len(rows):
            return self
        tokens = column.index[rows]
        types, places = distinct_rows(tokens.values, len(column.types))
        words = _word_counts(tokens.with_values(places), len(types))
        spellings = intern(features_of(column.types[i]) for i in types)
        grown = self._counted(spellings, np.bincount(words.indices), len(rows))

        bags = grown.features.bags(spellings)
        bags.data *= grown._idf[bags.indices]
        table = padded(self.weights, len(grown.features)).astype(np.float32)
        rate = max(_RATE * len(rows) / grown.n_rows, _LEAST_RATE)
        (longer, more), y = self._effort, targets[rows]
        calibration = fit_sparse(
            table, words, bags, y, weights[rows], self._link, longer * rate, more
        )
        calibration += self.calibration
        return replace(grown, weights=table.astype(np.float16), calibration=calibration, seen=seen)

    def _link(self, logits: Floats) -> Floats:
        return softmax(logits, axis=1)

    @property
    def _effort(self) -> tuple[float, int]:
        """Factors for the length of the steps, and for their number."""
        return (1, 1) if self.weights.shape[1] <= FEW_CLASSES else (2, 2)

    def with_outputs(self, places: Ints, n_outputs: int) -> Self:
        """Forget which rows were seen, so that they can be negative examples of a new class."""
        return replace(self, weights=scatter(self.weights, places, n_outputs), seen=self.seen[:0])

    def _counted(self, spellings: Tokens, rows_with_word: Ints, n_rows: int) -> Self:
        """With any new features that there is room for, and the frequencies brought up to date."""
        names, index = spellings.types, spellings.index
        counts = np.bincount(index.values, np.repeat(rows_with_word, index.lengths), len(names))
        limit = min(MAX_FEATURES, _MAX_WEIGHTS // self.weights.shape[1])
        features = self.features.grown(dict(zip(names, counts.tolist(), strict=True)), limit=limit)
        numbers, frequencies = features.look_up(names), padded(self.frequencies, len(features))
        frequencies[numbers[numbers != ABSENT]] += counts[numbers != ABSENT]
        n_rows += self.n_rows
        return replace(self, features=features, frequencies=frequencies, n_rows=n_rows)

    @cached_property
    def _idf(self) -> Floats:
        frequencies = np.minimum(self.frequencies, self.n_rows)
        return (1 + np.log((1 + self.n_rows) / (1 + frequencies))) / _IDF_SCALE

    def out_of_fold(self) -> Self:
        """The network trains alone."""
        return replace(self, is_blended=False)

    def transform(self, column: Tokens) -> dict[str, Lookup]:
        if not self.is_blended:
            return {}
        spellings = list(map(features_of, column.types))
        rows = self.features.look_up([name for names in spellings for name in names])
        bags = Ragged.from_lengths(rows, list(map(len, spellings)))
        return {"char_scores": _BagSums(self._table, column.index.values, bags=bags)}

    @cached_property
    def _table(self) -> Floats:
        """With a last row of zeros, which is what ABSENT picks."""
        return padded(self.weights * self._idf[:, None], len(self.weights) + 1)

    def layer(self) -> None:
        return None

    def blended_with(self, network: Layer) -> Layer:
        if not self.is_blended:
            return network
        own = chain(self._linear_model(), Scale(self.share))
        return add(chain(network, Scale(1 - self.share)), own)

    def _linear_model(self) -> Layer:
        return chain(Input("char_scores", self.weights.shape[1]), MeanPool(power=0.5))


@dataclass(frozen=True)
class _BagSums(Lookup):
    """For each token, the sum of the rows in its type's bag. With many classes these are large, so
    they wait until a batch is read."""

    index: Ints = field()
    bags: Ragged = field(kw_only=True)

    def __getitem__(self, tokens: Ints) -> Floats:
        types, bags = self.index.take(tokens), self.bags
        if len(tokens) < len(self.index):
            read, types = distinct_rows(types, len(bags))
            bags = bags[read]
        rows = self.table.take(bags.values, axis=0)
        return np.add.reduceat(rows, bags.offsets[:-1]).take(types, axis=0)


def _word_counts(rows: Ragged, n_words: int) -> csr_array:
    """(rows, words): each word's count, over the square root of the row's length."""
    per_token = np.repeat(np.maximum(rows.lengths, 1) ** -0.5, rows.lengths).astype(np.float32)
    counts = rows.to_csr(n_words, per_token).T.tocsr()  # transposing sorts, in linear time
    counts.sum_duplicates()
    return counts.T.tocsr()
