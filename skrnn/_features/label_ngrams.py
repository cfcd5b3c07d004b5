"""The linear model of character n-grams, with a sigmoid for each label."""

from dataclasses import replace
from typing import Self

import numpy as np
from scipy.special import expit

from skrnn._core.arrays import Floats, Ints, Targets
from skrnn._core.rules import Jobs
from skrnn._features.char_ngrams import CharNgrams
from skrnn._input.label_matrix import label_log_odds
from skrnn._nn.layer import Layer, chain
from skrnn._nn.linear import Shift
from skrnn._persistence.parts import saved_part
from skrnn.text.tokens import Tokens


@saved_part("label_ngrams", "weights frequencies features n_rows calibration seen is_blended bias")
class LabelNgrams(CharNgrams):
    bias: Floats | None = None
    """Each label's log-odds in the first rows that could have it. It is not trained."""

    rows_per_class = 1500

    def fit_targets(self, column: Tokens, targets: Targets, weights: Floats, n_jobs: Jobs) -> Self:
        assert isinstance(targets, np.ndarray)
        new = label_log_odds(targets[weights > 0]).astype(np.float32)
        bias = new if self.bias is None else np.where(np.isnan(self.bias), new, self.bias)
        with_bias = replace(self, bias=bias)
        return CharNgrams.fit_targets(with_bias, column, targets, weights, n_jobs)

    def with_outputs(self, places: Ints, n_outputs: int) -> Self:
        bias = np.full(n_outputs, np.nan, np.float32)  # until the next rows are seen
        bias[places] = self.bias
        return replace(super().with_outputs(places, n_outputs), bias=bias)

    def _link(self, logits: Floats) -> Floats:
        assert self.bias is not None
        return expit(logits + self.bias)

    @property
    def _effort(self) -> tuple[float, int]:
        return 0.75, 1

    def _linear_model(self) -> Layer:
        assert self.bias is not None
        return chain(super()._linear_model(), Shift(self.bias))
