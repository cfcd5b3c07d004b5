"""The learned lexicon for multi-label classification.

Where n rows hold an n-gram, n_c of them have label c, and that label has a share p_c of all such
counts, the n-gram's score for it is

    log((n_c + a) / (n p_c + a)) - log((n - n_c + a) / (n (1 - p_c) + a))

That is how much more often than by chance the label occurs with it, minus the same for the label's
absence. The smoothing a is an absolute count, so one co-occurrence with a rare label counts for
little.
"""

from dataclasses import dataclass, field

import numpy as np
from scipy.sparse import csr_array, issparse

from skrnn._core.arrays import Array, Floats, Ints
from skrnn._features.base import Lookup
from skrnn._features.learned_lexicon import LearnedLexicon
from skrnn._features.lexicon_vote import LexiconVote
from skrnn._features.ngram_counts import N_FOLDS, N_KINDS
from skrnn._nn.layer import Layer, chain
from skrnn._nn.pooling import MaxPool
from skrnn._persistence.parts import saved_part

SMOOTHING = 6.0
_TRUST_SCALE = 3.0


@saved_part("label_lexicon", "counts totals counted skips_own_fold version width")
class LabelLexicon(LearnedLexicon):
    """Each fold has a column for each label, and a last one for n."""

    n_extra_columns = 1

    def _columns_of(self, targets: Array) -> csr_array:
        return csr_array(np.column_stack([targets, np.ones(len(targets), bool)]))

    def direct_paths(self, n_outputs: int) -> list[Layer]:
        """The strongest token decides: one that is about another label is no evidence against."""
        return [chain(LexiconVote(n_outputs, self._n_ngrams, _TRUST_SCALE), MaxPool())]

    def _table(self, kind: int, rows: Ints | None = None, left_out: int = -1) -> csr_array:
        return self.counts[kind].summed(rows, left_out)

    def _lookup(self, table: Floats | csr_array, index: Ints) -> Lookup:
        totals = self.totals.reshape(N_KINDS, N_FOLDS, -1).sum(axis=1)
        shares = totals[:, :-1] / np.maximum(totals[:, -1:], np.finfo(float).tiny)
        return _LogRatios(table, index, shares.astype(np.float32))


@dataclass(frozen=True)
class _LogRatios(Lookup):
    """(tokens, kinds * labels). The scores are dense, so the counts wait until a batch is read."""

    shares: Floats = field(default_factory=lambda: np.zeros(0))

    def __getitem__(self, tokens: Ints) -> Floats:
        counts: csr_array = super().__getitem__(tokens)
        counts = counts.toarray() if issparse(counts) else counts
        counts = counts.reshape(len(tokens), N_KINDS, counts.shape[1])
        seen, total = counts[..., :-1], counts[..., -1:]
        expected = total * self.shares
        ratios = (seen + SMOOTHING) / (expected + SMOOTHING)
        ratios *= (total - expected + SMOOTHING) / (np.maximum(total - seen, 0) + SMOOTHING)
        return np.log(ratios, out=ratios).reshape(len(tokens), self.shares.size)
