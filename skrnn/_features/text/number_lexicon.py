"""The learned lexicon of a regressor: the mean target of the rows that hold each n-gram."""

from dataclasses import dataclass

from scipy.sparse import csr_array

from skrnn._core.arrays import Floats, Ints
from skrnn._features.text.learned_lexicon import LearnedLexicon
from skrnn._features.text.lexicon_layers import LABEL_SMOOTHING, ClassScores
from skrnn._features.text.ngram_counts import N_KINDS
from skrnn._persistence.parts import saved_part


@saved_part("number_lexicon", "counts totals sizes counted ids skips_own_fold version width")
class NumberLexicon(LearnedLexicon):
    """Each fold has a column that sums each standardised output, and one that counts the rows."""

    n_extra_columns, trust_scale = 1, 1.5

    def _table(self, kind: int, rows: Ints | None = None, left_out: int = -1) -> csr_array:
        return self.counts[kind].summed(rows, left_out)

    def _scores(self) -> "MeanScores":
        return MeanScores(self.n_classes)


@dataclass(frozen=True)
class MeanScores(ClassScores):
    """sum / (count + smoothing), which shrinks a rare n-gram's mean towards that of all rows."""

    def _scores(self, ngrams: Floats) -> Floats:
        sums = ngrams.reshape(len(ngrams), N_KINDS, self.n_classes + 1)
        return sums[..., :-1] / (sums[..., -1:] + LABEL_SMOOTHING)
