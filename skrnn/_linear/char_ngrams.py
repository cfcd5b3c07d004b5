"""A linear model of words and their character 4-grams.

    logits = bias + sum over the tokens' features of idf[feature] * weights[feature] / sqrt(tokens)

With few rows per class this beats a network, and its errors are different, so the two are averaged.
Its weight in the average is

    w = slope / (2 * (1 + rows per class / rows_at_half_weight))

where slope is its calibration slope: it adds nothing if only word order determines the label.
"""

import math
from dataclasses import field, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.sparse import csc_array, csr_array

from skrnn._core.arrays import Array, Floats, Hashes, Ints, Ragged, Targets, scatter
from skrnn._core.new_rows import new_rows
from skrnn._core.search import ABSENT, distinct_rows
from skrnn._heads.base import Head
from skrnn._heads.links import SIGMOID, Link
from skrnn._linear.base import LinearModel
from skrnn._nn.inputs import padded
from skrnn._persistence.parts import saved_part
from skrnn._preprocessing.rows import Rows
from skrnn.text.tokens import Tokens, intern
from skrnn.text.vocabulary import Vocabulary

MAX_FEATURES, _MAX_WEIGHTS = 1 << 17, 1 << 24
_N, _LONGEST_WORD = 4, 40
_IDF_SCALE = 12
"""It gives a typical row a norm of about 1."""
_RATE, _MIN_RATE = 4.0, 1.0
"""A later call's learning rate falls with its fraction of all the rows."""
_BATCH_SIZE, _MIN_BATCHES = 64, 8
_UPDATES, _MAX_EPOCHS = 200, 5
_MIN_SQUARED_NORM = 0.25
FEW_CLASSES = 10
"""With more, the logits have further to go, so training takes more steps."""


class _Settings(NamedTuple):
    rows_at_half_weight: int
    """Counted per class. At ten times as many, the model is not worth its cost, and is dropped."""
    lr_scale: float
    epoch_scale: int


def _settings(head: Head) -> _Settings:
    if head.link is SIGMOID:
        return _Settings(1500, 0.75, 1)
    return _Settings(500, 1, 1) if head.n_outputs <= FEW_CLASSES else _Settings(500, 2, 2)


def features_of(token: Any) -> list[str]:
    """A token, and the runs of characters in it. Saved models hold these, as part of the format."""
    marked = f" {token} "
    if not isinstance(token, str) or not _N < len(marked) <= _LONGEST_WORD:
        return [marked[:_LONGEST_WORD]]
    return [marked, *[marked[i : i + _N] for i in range(len(marked) - _N + 1)]]


@saved_part("char_ngrams", "weights bias frequencies features n_rows calibration seen")
class CharNgrams(LinearModel):
    weights: Floats
    """(features, classes), in float16."""
    bias: Floats | float = np.nan
    """The link's intercept in the first rows that could have each output. It is not trained."""
    frequencies: Floats = field(default_factory=lambda: np.zeros(0, np.float32))
    """For each feature, the rows that hold a word with it, summed over those words."""
    features: Vocabulary = field(default_factory=Vocabulary)
    n_rows: int = 0
    calibration: Floats = field(default_factory=lambda: np.ones(2))
    """The slope's numerator and denominator, over all calls. With no evidence, the slope is 1."""
    seen: Hashes = field(default_factory=lambda: np.zeros(0, np.uint64))

    @classmethod
    def empty(cls, n_classes: int) -> Self:
        return cls(np.zeros((0, n_classes), np.float16))

    def fit(
        self, rows: Rows, targets: Targets, weights: Floats, head: Head, update_weight: float
    ) -> Self | None:
        assert isinstance(targets, np.ndarray)
        (new, seen), settings = new_rows(rows.hashes, targets, weights, self.seen), _settings(head)
        if self.n_rows + len(new) > 10 * settings.rows_at_half_weight * head.n_outputs:
            return None
        if not len(new):
            return self
        tokens, y = rows.tokens.index[new], targets[new]
        types, indices = distinct_rows(tokens.values, len(rows.tokens.types))
        words = _word_counts(tokens.with_values(indices), len(types))
        spellings = intern(features_of(rows.tokens.types[i]) for i in types)
        model = self._counted(spellings, np.bincount(words.indices), len(new))

        bags = model.features.bags(spellings)
        bags.data *= model._idf[bags.indices]
        table = padded(self.weights, len(model.features)).astype(np.float32)
        bias = np.where(np.isnan(self.bias), head.link.intercept(y), self.bias).astype(np.float32)
        rate = settings.lr_scale * max(_RATE * len(new) / model.n_rows, _MIN_RATE)
        calibration = self.calibration + _descend(
            table, words, bags, y, weights[new], head.link, bias, rate, settings.epoch_scale
        )
        table = table.astype(np.float16)
        return replace(model, weights=table, bias=bias, calibration=calibration, seen=seen)

    def scores(self, rows: Rows, head: Head) -> Floats:
        tokens, spellings = rows.tokens.index, list(map(features_of, rows.tokens.types))
        found = self.features.look_up([name for names in spellings for name in names])
        bags = Ragged.from_lengths(found % len(self._table), list(map(len, spellings)))
        divisors = np.sqrt(np.maximum(tokens.lengths, 1), dtype=np.float32)[:, None]
        return tokens.sums_of(bags.sums_of(self._table)) / divisors + self.bias

    def blend_weights(self, head: Head) -> tuple[float, float]:
        slope = min(max(self.calibration[0] / self.calibration[1], 0), 1)
        rows_per_class = self.n_rows / head.n_outputs
        weight = float(slope / (2 * (1 + rows_per_class / _settings(head).rows_at_half_weight)))
        return 1 - weight, weight

    def with_outputs(self, indices: Ints, n_outputs: int) -> Self:
        """Forget which rows were seen, so that they can be negative examples of a new class."""
        bias = np.full(n_outputs, np.nan, np.float32)  # until the next rows are seen
        bias[indices] = self.bias
        weights = scatter(self.weights, indices, n_outputs)
        return replace(self, weights=weights, bias=bias, seen=self.seen[:0])

    def _counted(self, spellings: Tokens, rows_with_word: Ints, n_rows: int) -> Self:
        """With any new features that there is room for, and the frequencies brought up to date."""
        names, index = spellings.types, spellings.index
        counts = np.bincount(index.values, np.repeat(rows_with_word, index.lengths), len(names))
        limit = min(MAX_FEATURES, _MAX_WEIGHTS // self.weights.shape[1])
        by_name = dict(zip(names, counts.tolist(), strict=True))
        features = self.features.with_new_tokens(by_name, limit=limit)
        numbers, frequencies = features.look_up(names), padded(self.frequencies, len(features))
        frequencies[numbers[numbers != ABSENT]] += counts[numbers != ABSENT]
        n_rows += self.n_rows
        return replace(self, features=features, frequencies=frequencies, n_rows=n_rows)

    @cached_property
    def _idf(self) -> Floats:
        frequencies = np.minimum(self.frequencies, self.n_rows)
        return (1 + np.log((1 + self.n_rows) / (1 + frequencies))) / _IDF_SCALE

    @cached_property
    def _table(self) -> Floats:
        """With a last row of zeros, which is what ABSENT picks."""
        return padded(self.weights * self._idf[:, None], len(self.weights) + 1)


def _word_counts(rows: Ragged, n_words: int) -> csr_array:
    """(rows, words): each word's count, over the square root of the row's length."""
    per_token = np.repeat(np.maximum(rows.lengths, 1) ** -0.5, rows.lengths).astype(np.float32)
    counts = rows.to_csr(n_words, per_token).T.tocsr()  # transposing sorts, in linear time
    counts.sum_duplicates()
    return counts.T.tocsr()


def _descend(
    table: Floats,
    words: csr_array,
    bags: csr_array,
    y: Array,
    weights: Floats,
    link: Link,
    bias: Floats,
    rate: float,
    epoch_scale: int,
) -> Floats:
    """Train the table of ``words @ bags @ table + bias`` in place, at a rate that falls to zero.

    This is plain SGD. Adam would move a rare feature's weight as far for an unlikely class as for
    the true one.

    In the first epoch each row is predicted before it is learned. Return the covariance of those
    probabilities with the labels, and their variance, as sums: the ratio is the calibration slope.
    """
    n_batches = max(math.ceil(len(y) / _BATCH_SIZE), min(len(y), _MIN_BATCHES))
    n_epochs = epoch_scale * min(math.ceil(_UPDATES / n_batches), _MAX_EPOCHS)
    rng = np.random.default_rng(0)
    orders = (rng.permutation(len(y)) for _ in range(n_epochs))
    batches = [batch for order in orders for batch in np.array_split(order, n_batches)]
    # However heavy a row is, its step has a limit: a longer one would only overshoot.
    steps = rate * 2 * weights / (1 + weights)
    calibration = np.zeros(2)
    for done, batch in enumerate(batches):
        x = words[batch] @ bags
        probabilities = link.means(x @ table + bias)
        errors = link.errors(probabilities, y[batch])
        if done < n_batches:
            centred = probabilities - probabilities.mean(axis=0)
            calibration += np.vdot(centred, probabilities - errors), np.vdot(centred, centred)

        # Over its squared norm, a row moves its own logits as far whatever its length.
        squared_norms = np.maximum(Ragged(np.square(x.data), x.indptr).sums(), _MIN_SQUARED_NORM)
        errors *= (steps[batch] * (1 - done / len(batches)) / squared_norms)[:, None]
        rows, indices = distinct_rows(x.indices, len(table))
        table[rows] -= csc_array((x.data, indices, x.indptr), (len(rows), len(batch))) @ errors
    return calibration
