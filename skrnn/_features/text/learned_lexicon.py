"""The learned lexicon: how strongly each n-gram points to each class.

The scores enter the network twice: beside each token's embedding, and in the logits (the vote).

A row's features must not include its own label, or the network would rely on them far too much. So
counts are kept by fold, a row's fold is a hash of its text, and it trains on out-of-fold counts.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import ClassVar, Self

import numpy as np
from scipy.sparse import csr_array, vstack

from skrnn._core.arrays import Array, Floats, Hashes, Ints, Ragged, Targets, scatter
from skrnn._core.caching import cached_property
from skrnn._core.parallel import in_parallel, in_threads
from skrnn._core.parameters import check_size
from skrnn._core.rules import Jobs
from skrnn._core.search import distinct_rows, find_sorted, new_rows
from skrnn._features.base import Featurizer, Lookup
from skrnn._features.text import ngram_counts
from skrnn._features.text.lexicon_layers import ClassScores, LabelScores, LexiconVote, MeanScores
from skrnn._features.text.ngram_counts import HASHING, N_FOLDS, N_KINDS, N_WORD_KINDS, FoldCounts
from skrnn._nn.layer import Layer, chain
from skrnn._nn.linear import Linear, Scale, normal
from skrnn._nn.pooling import MaxPool, MeanPool
from skrnn._nn.types import Weights
from skrnn._persistence.parts import saved_part
from skrnn._preprocessing.rows import Rows

_PROJECTION = "learned_lexicon.projection"
_TOKENS_PER_TASK = 1 << 20
_MAX_CLASSES, _FEW_CLASSES = 5000, 6
_MAX_WIDTH = 64
"""With many classes, a token has more scores than this, and they are projected down to it."""
_ROWS_FOR_FULL_SCALE = 400
"""With fewer, the lexicon features are scaled down: out-of-fold counts still leak the label."""


@saved_part("learned_lexicon", "counts totals sizes counted ids skips_own_fold version width")
class LearnedLexicon(Featurizer):
    counts: list[FoldCounts]
    totals: Floats
    """(kinds, columns): the sums of the tables' columns."""
    sizes: Floats
    """The weight of the rows in each column."""
    counted: Hashes
    """The rows counted so far, so that a second pass over them does not count them again."""
    ids: Ints
    """Each class's number in `counted`, which stays the same when a class is added before it."""
    skips_own_fold: bool = False
    version: int = 3
    """The version of the n-grams and their hashes, which a saved model keeps."""
    width: int | None = None
    """The width of its input to the RNN, frozen when classes are first added."""

    reach = N_WORD_KINDS - 1
    counts_rows: ClassVar[bool] = False
    """Whether each fold has a column that counts all rows, after those of the classes."""
    trust_scale: ClassVar[float] = 4.5

    @classmethod
    def empty(cls, n_classes: int) -> Self:
        no_keys, width = HASHING[cls.version].of_types([]), N_FOLDS * cls._n_columns(n_classes)
        nothing = FoldCounts(no_keys, csr_array((0, width), dtype=np.float32))
        sums = np.zeros((N_KINDS, width)), np.zeros(width)
        return cls([nothing] * N_KINDS, *sums, np.zeros(0, np.uint64), np.arange(n_classes))

    @classmethod
    def _n_columns(cls, n_classes: int) -> int:
        reason = (
            "the learned lexicon gives every token a score per class, so set learned_lexicon=False"
        )
        check_size(n_classes, _MAX_CLASSES, "classes", reason)
        return n_classes + cls.counts_rows

    @property
    def n_classes(self) -> int:
        return len(self.ids)

    def fit_targets(self, rows: Rows, targets: Targets, weights: Floats, n_jobs: Jobs) -> Self:
        assert isinstance(targets, np.ndarray)
        new, counted = self._new_rows(rows, targets, weights)
        if not len(new):
            return self
        # A held-out row adds no counts yet, but it may be the second row that holds an n-gram.
        weights = scatter(weights[new], new, len(weights))
        new = self._new_rows(rows, targets, np.ones(len(weights)))[0]
        destination = _in_folds(self._columns_of(targets), _folds(rows), weights)
        count = partial(ngram_counts.count_ngrams, hashing=HASHING[self.version])
        text = Rows(rows.tokens, rows.text_columns)  # all that a worker needs
        shards = np.array_split(new, -(-(rows.lengths[new].sum() + 1) // _TOKENS_PER_TASK))
        pieces = (partial(count, text[shard], destination[shard]) for shard in shards)
        by_kind = zip(self.counts, ngram_counts.MIN_ROWS, *in_parallel(pieces, n_jobs), strict=True)
        sums = (partial(old.with_new, parts, min_rows) for old, min_rows, *parts in by_kind)
        counts = in_threads(sums, n_jobs if len(shards) > 1 else 1)
        totals = np.array([each.table.sum(axis=0, dtype=float) for each in counts])
        sizes = self.sizes + destination.sum(axis=0, dtype=float)
        return replace(self, counts=counts, totals=totals, sizes=sizes, counted=counted)

    def sizes_with(self, rows: Rows, targets: Array, weights: Floats) -> tuple[Floats, Floats]:
        """For each of a fold's columns: the weight of these rows, and of all rows with these."""
        columns, new = self._columns_of(targets), self._new_rows(rows, targets, weights)[0]
        earlier = self.sizes.reshape(N_FOLDS, -1).sum(axis=0)
        return weights @ columns, earlier + weights[new] @ columns[new]

    def _new_rows(self, rows: Rows, targets: Array, weights: Floats) -> tuple[Ints, Hashes]:
        labels = self.ids[targets] if targets.ndim == 1 else targets
        return new_rows(rows.hashes, labels, weights, self.counted)

    def _columns_of(self, targets: Array) -> csr_array:
        """(rows, a fold's columns): where each row is counted."""
        if self.counts_rows:
            return csr_array(np.column_stack([targets, np.ones(len(targets), targets.dtype)]))
        return Ragged.one_per_row(targets).to_csr(self.n_classes)

    def with_outputs(self, indices: Ints, n_outputs: int, weights: Weights) -> tuple[Self, Weights]:
        """The RNN's inputs stay the same. The projection learns to add the new scores."""
        n_columns = self._n_columns(n_outputs)
        in_fold = np.append(indices, np.arange(n_outputs, n_columns))
        columns = (n_columns * np.arange(N_FOLDS)[:, None] + in_fold).ravel()
        mover = Ragged.one_per_row(columns).to_csr(N_FOLDS * n_columns)
        counts = [FoldCounts(each.keys, each.table @ mover) for each in self.counts]
        old = weights.get(_PROJECTION, np.eye(self._width, dtype=np.float32))
        projection = scatter(old.reshape(N_KINDS, len(indices), -1), indices, n_outputs, axis=1)
        ids = np.append(indices, np.setdiff1d(range(n_outputs), indices)).argsort()
        ids[indices] = self.ids
        sums = {"totals": self.totals @ mover, "sizes": self.sizes @ mover}
        lexicon = replace(self, counts=counts, ids=ids, width=self._width, **sums)
        return lexicon, {_PROJECTION: projection.reshape(-1, self._width)}

    def out_of_fold(self) -> Self:
        return replace(self, skips_own_fold=True)

    def transform(self, rows: Rows, n_jobs: Jobs) -> dict[str, Lookup]:
        """For each token: a row of the table for each kind, and its word n-grams' hashes."""
        ngrams = list(ngram_counts.ngram_hashes(rows, HASHING[self.version]))
        hashes = np.array([keys[indices] for keys, indices in ngrams[:N_WORD_KINDS]], np.uint32)
        if self.skips_own_fold and hashes.size:
            of_rows = _folds(rows).astype(np.int8)
            folds = np.repeat(of_rows, rows.lengths)
            by_fold = {fold: np.flatnonzero(folds == fold) for fold in np.unique(of_rows).tolist()}
            reads = (partial(self._other_folds, k, *ngrams[k], by_fold) for k in range(N_KINDS))
            n_threads = n_jobs if len(folds) > _TOKENS_PER_TASK else 1
            tables, found = zip(*in_threads(reads, n_threads), strict=True)
            table, first_rows = _stacked(tables)
        else:
            found = tuple(self._rows(kind, *ngrams[kind]) for kind in range(N_KINDS))
            table, first_rows = self._all_folds
        index = np.add(np.array(found, np.int32).T, first_rows, order="C")
        return {"ngrams": Lookup(table, index), "ngram_hashes": Lookup(hashes.T.copy())}

    def layer(self) -> Layer:
        layers: list[Layer] = [self._scores()]
        if len(self.counted) < _ROWS_FOR_FULL_SCALE:
            layers.append(Scale((len(self.counted) / _ROWS_FOR_FULL_SCALE) ** 2))
        if N_KINDS * self.n_classes > self._width:
            layers.append(Linear(_PROJECTION, self._width, normal))
        return chain(*layers)

    def skip(self, n_outputs: int) -> Layer:
        vote = LexiconVote(self._scores(), self._n_ngrams, self.trust_scale / n_outputs**0.5)
        return chain(vote, MeanPool(power=0.5))

    def _scores(self) -> ClassScores:
        return ClassScores(self.n_classes)

    @property
    def _width(self) -> int:
        return self.width or min(N_KINDS * self.n_classes, _MAX_WIDTH)

    @property
    def _n_ngrams(self) -> int:
        return sum(len(each.keys) for each in self.counts[:N_WORD_KINDS])

    def _rows(self, kind: int, keys: Ints, indices: Ints | slice) -> Ints:
        """Each token's row of counts. An unknown n-gram has the one after the last."""
        known = self.counts[kind].keys
        return find_sorted(known, keys, absent=len(known)).astype(np.int32)[indices]

    def _other_folds(
        self, kind: int, keys: Ints, indices: Ints | slice, by_fold: Mapping[int, Ints]
    ) -> tuple[csr_array, Ints]:
        """A table of only the scores that the tokens of each fold read, and each token's row."""
        counts, rows, tables, n_rows = self.counts[kind], self._rows(kind, keys, indices), [], 0
        for fold, tokens in by_fold.items():
            distinct, index = distinct_rows(rows.take(tokens), len(counts.keys) + 1)
            known = distinct[distinct < len(counts.keys)]
            tables.append(self.table(kind, known, left_out=fold))
            rows[tokens] = n_rows + index
            n_rows += len(known) + 1
        return vstack(tables, format="csr"), rows

    @cached_property
    def _all_folds(self) -> tuple[Floats | csr_array, Ints]:
        """The scores from all folds, used for unseen text."""
        return _stacked(list(map(self.table, range(N_KINDS))))

    def table(self, kind: int, rows: Ints | None = None, left_out: int = -1) -> csr_array:
        if self.counts_rows:  # its layer computes the scores, which would not be sparse
            return self.counts[kind].summed(rows, left_out)
        return self.counts[kind].scores(self.totals[kind], rows, left_out)


@saved_part("label_lexicon", "counts totals sizes counted ids skips_own_fold version width")
class LabelLexicon(LearnedLexicon):
    """For several labels. Each fold has a column for each label, and one that counts all rows."""

    counts_rows, trust_scale = True, 3.0

    def skip(self, n_outputs: int) -> Layer:
        """The strongest token decides: one that is about another label is no evidence against."""
        return chain(LexiconVote(self._scores(), self._n_ngrams, self.trust_scale), MaxPool())

    def _scores(self) -> LabelScores:
        totals = self.totals.reshape(N_KINDS, N_FOLDS, -1).sum(axis=1)
        priors = totals[:, :-1] / np.maximum(totals[:, -1:], np.finfo(float).tiny)
        return LabelScores(self.n_classes, priors.astype(np.float32))


@saved_part("number_lexicon", "counts totals sizes counted ids skips_own_fold version width")
class NumberLexicon(LearnedLexicon):
    """For a regressor. Each fold sums each standardised output, and counts the rows."""

    counts_rows, trust_scale = True, 1.5

    def _scores(self) -> MeanScores:
        return MeanScores(self.n_classes)


def _stacked(tables: Sequence[csr_array]) -> tuple[Floats | csr_array, Ints]:
    """One kind under another, and each kind's first row.

    With few classes a dense table is hardly larger, and much faster to read.
    """
    table, sizes = vstack(tables, format="csr"), np.array([t.shape[0] for t in tables], np.int32)
    first_rows = np.cumsum(sizes, dtype=np.int32) - sizes
    return table.toarray() if table.shape[1] <= _FEW_CLASSES else table, first_rows


def _in_folds(own: csr_array, folds: Ints, weights: Floats) -> csr_array:
    """(rows, folds * columns): each row's weight, in its own columns of its fold."""
    (n_rows, n_columns), cells = own.shape, own.tocoo()
    data, columns = weights[cells.row] * cells.data, n_columns * folds[cells.row] + cells.col
    return csr_array((data, columns, own.indptr), (n_rows, N_FOLDS * n_columns), np.float32)


def _folds(rows: Rows) -> Ints:
    return (rows.hashes % N_FOLDS).astype(np.int64) if rows.folds is None else rows.folds
