"""The learned lexicon for multi-label classification."""

import numpy as np
from scipy.sparse import csr_array

from skrnn._core.arrays import Array, Ints
from skrnn._features.text.learned_lexicon import LearnedLexicon
from skrnn._features.text.lexicon_layers import LabelScores, LexiconVote
from skrnn._features.text.ngram_counts import N_FOLDS, N_KINDS
from skrnn._nn.layer import Layer, chain
from skrnn._nn.pooling import MaxPool
from skrnn._persistence.parts import saved_part

_TRUST_SCALE = 3.0


@saved_part("label_lexicon", "counts totals counted skips_own_fold version width")
class LabelLexicon(LearnedLexicon):
    """Each fold has a column for each label, and a last one that counts every row."""

    n_extra_columns = 1

    def skip(self, n_outputs: int) -> Layer:
        """The strongest token decides: one that is about another label is no evidence against."""
        return chain(LexiconVote(self._scores(), self._n_ngrams, _TRUST_SCALE), MaxPool())

    def _columns_of(self, targets: Array) -> csr_array:
        return csr_array(np.column_stack([targets, np.ones(len(targets), bool)]))

    def _table(self, kind: int, rows: Ints | None = None, left_out: int = -1) -> csr_array:
        return self.counts[kind].summed(rows, left_out)

    def _scores(self) -> LabelScores:
        totals = self.totals.reshape(N_KINDS, N_FOLDS, -1).sum(axis=1)
        priors = totals[:, :-1] / np.maximum(totals[:, -1:], np.finfo(float).tiny)
        return LabelScores(self.n_classes, priors.astype(np.float32))
