"""The linear model of character n-grams, with a sigmoid for each label."""

from dataclasses import field, replace
from typing import Self

import numpy as np
from scipy.special import expit

from skrnn._core.arrays import Floats, Targets
from skrnn._core.rules import Jobs
from skrnn._features.char_ngrams import CharNgrams
from skrnn._input.label_matrix import label_log_odds
from skrnn._nn.layer import Layer, chain
from skrnn._nn.linear import Shift
from skrnn._persistence.format2 import saved_part
from skrnn.text.tokens import Tokens


@saved_part("label_ngrams", "weights frequencies features n_rows calibration seen is_blended bias")
class LabelNgrams(CharNgrams):
    bias: Floats = field(default_factory=lambda: np.zeros(0, np.float32))
    """Each label's log-odds in the first rows that could have it. It is not trained."""

    rows_per_class = 1500

    def fit_targets(self, column: Tokens, targets: Targets, weights: Floats, n_jobs: Jobs) -> Self:
        assert isinstance(targets, np.ndarray)
        new = label_log_odds(targets[weights > 0, len(self.bias) :]).astype(np.float32)
        with_bias = replace(self, bias=np.append(self.bias, new))
        return CharNgrams.fit_targets(with_bias, column, targets, weights, n_jobs)

    def _link(self, logits: Floats) -> Floats:
        return expit(logits + self.bias)

    @property
    def _effort(self) -> tuple[float, int]:
        return 0.75, 1

    def _linear_model(self) -> Layer:
        return chain(super()._linear_model(), Shift(self.bias))
