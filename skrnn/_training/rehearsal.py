"""Keep a classifier from forgetting the classes of which a later call has too few rows.

Where this call has m_c rows of class c, and all calls have T_c, it holds at most a fraction
f = max(m_c / T_c) of any class. The missing f T_c - m_c rows of each class are drawn from the
learned lexicon's counts, and the model so far labels them with its probabilities. The linear models
learn those beside the real rows. A network would learn that only real text has the new class, so it
learns drawn texts alone: those, and others that stand in for the real rows.
"""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy.special import betainc, logit

from skrnn._core.arrays import Bools, Floats, Ints
from skrnn._features.text.learned_lexicon import LearnedLexicon
from skrnn._features.text.ngram_counts import N_FOLDS
from skrnn._features.text.synthetic_texts import draw_texts
from skrnn._features.text.words import Words
from skrnn._heads.base import ClassifierHead
from skrnn._input.sequences import Kind, Sequences
from skrnn._linear.blend import Blend
from skrnn._preprocessing.text import TextPreprocessor
from skrnn._training.dataset import SupervisedObjective
from skrnn._training.model import Model
from skrnn._training.samples import TrainingSet

_TEXTS_PER_ROW, _MIN_TEXTS, _MAX_FOR_NETWORK = 3, 300, 2000
_MAX_TOKENS, _MAX_TOKENS_TO_ENCODE = 150_000, 20_000
_SIGNIFICANCE, _NEARLY_ALL, _TINY = 1e-3, 0.9, 1e-12


@dataclass(frozen=True)
class Rehearsal:
    teacher: Model
    """The model before this call."""
    given: Floats
    """m_c for each class; or for each label, and then the weight of all this call's rows."""
    totals: Floats
    """T_c."""

    @classmethod
    def of(cls, earlier: Model, model: Model, data: TrainingSet, partial: bool) -> Self | None:
        """None if the rows can be learned as they are. `model` has any new outputs."""
        head, lexicon = model.head, model.featurizer(LearnedLexicon)
        if not isinstance(head, ClassifierHead):
            return None
        y, is_old = np.asarray(data.targets), _is_old(earlier, model)
        if y.ndim == 1:
            lacking, what = np.bincount(y, minlength=len(is_old)) == 0, "of the classes"
        else:
            lacking, what = ~is_old & (y.mean(axis=0) >= _NEARLY_ALL), "without the labels"
        if not lexicon or type(model.preprocessor) is not TextPreprocessor:
            if lacking.any() and not partial:
                raise ValueError(
                    f"y lacks samples {what} {head.classes[lacking].tolist()!r:.200}, so this warm "
                    "start would forget what they are like. Include some. Only with text alone and "
                    "learned_lexicon=True are the new samples enough. For a random part of the "
                    "data, call partial_fit."
                )
            return None
        new = cls(earlier, *lexicon.sizes_with(data.rows, y, data.capped_weights(held=False)))
        if y.ndim > 1:  # the earlier rows say nothing of a new label's rate
            is_unusual = _differ(new.given[:-1][is_old], new.given[-1], new._rates[:-1][is_old])
        else:
            is_unusual = not is_old.all() or _differ(new.given, new.given.sum(), new._rates)
        is_uneven = (2 * new._missing > new._fraction * new.totals).any()
        return new if is_uneven and (is_unusual or (lacking.any() and not partial)) else None

    def applied(
        self, before: Model, after: Model, data: TrainingSet, rng: np.random.Generator
    ) -> tuple[Model, SupervisedObjective]:
        """The model that the network is to train in, and on what. `after` has counted `data`."""
        tokens, y, n_outputs = data.rows.tokens, np.asarray(data.targets), after.head.n_outputs
        missing, given = self._missing, self.given
        if y.ndim > 1:  # any rows, and those of the labels that this call has too many of
            is_all = np.arange(len(given)) == n_outputs
            missing, given = missing * is_all, given * (given > missing) * ~is_all
        limit = _MAX_TOKENS_TO_ENCODE if after.preprocessor.encoder else _MAX_TOKENS
        n_rows, length = (missing + given).sum(), max(data.rows.lengths.mean(), 1)
        per_row = min(max(_TEXTS_PER_ROW * n_rows, _MIN_TEXTS), limit / length) / n_rows

        words = [*dict.fromkeys([*_part(after, Words).vocabulary.numbers, *tokens.types])]
        old, old_folds, _ = _drawn(before, words, per_row * missing, rng)
        new, new_folds, classes = _drawn(after, words, per_row * given, rng)
        real = [[tokens.types[i] for i in text] for text in tokens.index]
        X = Sequences(Kind.IDS if after.reader.kind is Kind.IDS else Kind.TOKENS, old + new + real)
        rows, n_drawn = after.preprocessor.rows(X), len(old) + len(new)

        targets = self._probabilities(X[np.arange(n_drawn)], after)
        targets[len(old) :] *= y.ndim > 1
        targets[len(old) + np.arange(len(new)), classes] = 1
        of_real = y if y.ndim > 1 else y[:, None] == np.arange(n_outputs)
        targets = np.vstack([targets, of_real], dtype=np.float32)
        of_drawn = np.repeat([1 / per_row, 0], [len(old), len(new)])
        weights = np.append(of_drawn, data.capped_weights(held=False))
        linear: list[Any] = after.linear_models
        linear = [
            own.relearned(earlier, rows, targets, weights, after.head)
            for own, earlier in zip(linear, before.linear_models, strict=True)
        ]
        model = self._with_priors(replace(after, linear_models=linear), y.ndim > 1)

        chosen = rng.permutation(n_drawn)[:_MAX_FOR_NETWORK]
        rows = replace(rows[chosen], folds=np.append(old_folds, new_folds)[chosen])
        inputs = model.out_of_fold().dataset(rows, targets[chosen], np.ones(len(chosen)))
        return model, model.as_trained().objective(rows, inputs, np.arange(len(chosen)))

    def _probabilities(self, X: Sequences, model: Model) -> Floats:
        """The teacher's, given that a text is one of the missing rows."""
        outputs = _indices(self.teacher, model)
        probabilities = np.zeros((len(X), model.head.n_outputs))
        probabilities[:, outputs] = self.teacher.head.probabilities(self.teacher.predict(X, 1))
        if len(self.given) > model.head.n_outputs:
            return probabilities
        odds = (probabilities + _TINY) * self._missing / self.totals.clip(_TINY)
        return odds / odds.sum(axis=1, keepdims=True)

    def _with_priors(self, model: Model, has_labels: bool) -> Model:
        """A network that learns drawn texts earns half its usual weight in the blend. A new label's
        bias is set by its rate among all rows."""
        usual = Blend.prior(model.prior_odds, self.totals.sum())
        halved = usual.towards(Blend(0.0, list(np.divide(usual.linear, sum(usual.linear)))), 0.5)
        bias = model.weights["output.bias"].copy()
        if has_labels:
            is_new = ~_is_old(self.teacher, model)
            bias[is_new] = logit(self._rates[:-1][is_new].clip(_SIGNIFICANCE, _NEARLY_ALL))
        weights = model.weights | {"output.bias": bias}
        return replace(model, blend=model.blend.towards(halved, self._fraction), weights=weights)

    @property
    def _fraction(self) -> float:
        return float((self.given / self.totals.clip(_TINY)).max().clip(max=1))

    @property
    def _missing(self) -> Floats:
        return (self._fraction * self.totals - self.given).clip(0)

    @property
    def _rates(self) -> Floats:
        has_labels = self.teacher.head.activation == "logistic"
        return self.totals / (self.totals[-1] if has_labels else self.totals.sum())


def _part(model: Model, kind: type) -> Any:
    return model.featurizer(kind)


def _indices(earlier: Model, model: Model) -> list[int]:
    """Where each of the earlier outputs is now."""
    return list(map(model.head.classes.tolist().index, earlier.head.classes.tolist()))


def _is_old(earlier: Model, model: Model) -> Bools:
    return np.isin(np.arange(model.head.n_outputs), _indices(earlier, model))


def _differ(counts: Floats, n: float, rates: Floats) -> bool:
    """Whether any count among n rows is further from its rate than chance explains."""
    at_least = betainc(counts + _TINY, n - counts + 1, rates)
    at_most = betainc((n - counts).clip(_TINY), counts + 1, 1 - rates)
    return bool((np.minimum(at_least, at_most)[rates % 1 > 0] < _SIGNIFICANCE / len(counts)).any())


def _drawn(
    model: Model, words: list[Any], n_texts: Floats, rng: np.random.Generator
) -> tuple[list[list[Any]], Ints, Ints]:
    """About `n_texts` for each class, and the fold and the class of each."""
    lexicon = _part(model, LearnedLexicon)
    sizes = lexicon.sizes.reshape(N_FOLDS, -1)
    bounds = (sizes * n_texts / sizes.sum(axis=0).clip(_TINY)).T.cumsum()
    classes, folds = np.divmod(bounds.searchsorted(np.arange(rng.random(), bounds[-1])), N_FOLDS)
    texts = draw_texts(lexicon, words, folds * len(n_texts) + classes, rng)
    return [[words[i] for i in text.tolist()] for text in texts], folds, classes
