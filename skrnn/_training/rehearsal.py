"""Keep a classifier from forgetting the classes of which a later call has too few rows.

The missing rows are drawn from the learned lexicon's counts, and the model so far labels them with
its probabilities. The linear models learn those beside the real rows. A network would learn that
only real text has the new class, so it learns drawn texts alone: those, and others that stand in
for the real rows.
"""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy.special import betainc, logit

from skrnn._core.arrays import Array, Bools, Floats, Ints, scatter
from skrnn._features.text.learned_lexicon import LearnedLexicon
from skrnn._features.text.ngram_counts import N_FOLDS
from skrnn._features.text.synthetic_texts import draw_texts
from skrnn._features.text.words import Words
from skrnn._heads.base import ClassifierHead
from skrnn._input.sequences import Kind, Sequences
from skrnn._input.targets import label_numbers
from skrnn._linear.blend import Blend
from skrnn._preprocessing.text import TextPreprocessor
from skrnn._training.dataset import SupervisedObjective
from skrnn._training.model import Model
from skrnn._training.samples import TrainingSet

_TEXTS_PER_ROW, _MIN_TEXTS, _MAX_FOR_NETWORK = 3, 300, 2000
_MAX_TOKENS, _MAX_TOKENS_TO_ENCODE = 150_000, 20_000
_DRAWN_WEIGHT = 0.7
"""Several light texts are harder to learn by heart than one real row, and so pull harder."""
_LEAST_RATE = 1e-3
TINY = 1e-12
_SIGNIFICANCE, _NEARLY_ALL = 1e-3, 0.9


@dataclass(frozen=True)
class ClassMix:
    """Whether a later call's rows would make a classifier forget, by their mix of classes.

    Where this call has m_c rows of class c, and all calls have T_c, it holds at most a fraction
    f = max(m_c / T_c) of any class. It is then missing f T_c - m_c rows of each.
    """

    classes: Array
    old: Ints
    """Where each of the earlier classes is among them."""
    given: Floats
    """m_c. With several labels per row, one more entry counts all rows."""
    totals: Floats
    """T_c."""

    @classmethod
    def of_labels(
        cls, earlier: ClassifierHead, n_rows: int, head: ClassifierHead, y: Array
    ) -> Self:
        """With no record of the earlier rows, these are taken to be among them where they can."""
        sums = np.bincount(y, None, head.n_outputs) if y.ndim == 1 else [*y.sum(axis=0), len(y)]
        given, old = np.array(sums, float), label_numbers(earlier.classes, head.classes)
        before = scatter(n_rows * earlier.rates, old, len(given))
        before[head.n_outputs :] = n_rows
        return cls(head.classes, old, given, np.maximum(before, given))

    def needs_rehearsal(self, partial: bool) -> bool:
        """In `partial_fit`, a class that is absent by chance will come in a later call."""
        is_uneven = bool((2 * self.missing > self.fraction * self.totals).any())
        is_due = self.is_new.any() or not (partial or self.given.all())
        if self.has_labels:
            is_due = self._is_chosen.any()
        return is_uneven and bool(is_due or self._is_unusual.any())

    def require_every_class(self) -> None:
        """For a model that cannot rehearse."""
        too_few = (3 * self._given_rates < self.rates) & self._is_unusual
        lacking, what = too_few & (self.is_new.any() | (self._given_rates == 0)), "of the classes"
        if self.has_labels:
            lacking, what = self._is_chosen, "without the labels"
        elif self.is_new.any():
            lacking |= self.given == 0
        if lacking.any():
            raise ValueError(
                f"y has too few samples {what} {self.classes[lacking].tolist()!r:.200}, so this "
                "warm start would forget what they are like. Include them in about their usual "
                "proportion. The new samples are enough only if X is text alone, with "
                "learned_lexicon=True."
            )

    @property
    def has_labels(self) -> bool:
        return len(self.given) > len(self.classes)

    @property
    def is_new(self) -> Bools:
        return ~np.isin(np.arange(len(self.classes)), self.old)

    @property
    def fraction(self) -> float:
        return min(float((self.given / self.totals.clip(TINY)).max()), 1)

    @property
    def missing(self) -> Floats:
        return (self.fraction * self.totals - self.given).clip(0)

    @property
    def rates(self) -> Floats:
        return self.totals[: len(self.classes)] / self._n_rows(self.totals)

    @property
    def _given_rates(self) -> Floats:
        return self.given[: len(self.classes)] / self._n_rows(self.given)

    def _n_rows(self, counts: Floats) -> float:
        return float(counts[-1] if self.has_labels else counts.sum())

    @property
    def _is_unusual(self) -> Bools:
        """The earlier classes whose counts are further from their rates than chance explains."""
        counts, rates = self.given[: len(self.classes)], self.rates.clip(TINY, 1 - TINY)
        others = (self._n_rows(self.given) - counts).clip(TINY)
        tails = betainc(counts + TINY, others + 1, rates), betainc(others, counts + 1, 1 - rates)
        return ~self.is_new & (np.minimum(*tails) < _SIGNIFICANCE / len(counts))

    @property
    def _is_chosen(self) -> Bools:
        """The new labels for which these rows were evidently chosen."""
        return self.is_new & (self._given_rates > (0.5 if self._is_unusual.any() else _NEARLY_ALL))


@dataclass(frozen=True)
class Rehearsal:
    teacher: Model
    """The model before this call."""
    mix: ClassMix

    @classmethod
    def of(
        cls, earlier: Model, n_rows: int, model: Model, data: TrainingSet, partial: bool
    ) -> Self | None:
        """None if the rows can be learned as they are. `earlier` has learned `n_rows`."""
        if not isinstance(model.head, ClassifierHead):
            return None
        y, lexicon = np.asarray(data.targets), model.featurizer(LearnedLexicon)
        if lexicon and type(model.preprocessor) is TextPreprocessor:
            classes = model.head.classes
            counts = lexicon.sizes_with(data.rows, y, data.capped_weights(held=False))
            mix = ClassMix(classes, label_numbers(earlier.head.classes, classes), *counts)
            return cls(earlier, mix) if mix.needs_rehearsal(partial) else None
        if not partial:
            ClassMix.of_labels(earlier.head, n_rows, model.head, y).require_every_class()
        return None

    def applied(
        self, before: Model, after: Model, data: TrainingSet, rng: np.random.Generator
    ) -> tuple[Model, SupervisedObjective]:
        """The model that the network is to train in, and on what. `after` has counted `data`."""
        tokens, y, n_outputs = data.rows.tokens, np.asarray(data.targets), after.head.n_outputs
        missing, given = self.mix.missing, self.mix.given
        if self.mix.has_labels:  # any rows, and those of the labels that this call has too many of
            is_all = np.arange(len(given)) == n_outputs
            missing, given = missing * is_all, given * (given > missing) * ~is_all
        limit = _MAX_TOKENS_TO_ENCODE if after.preprocessor.encoder else _MAX_TOKENS
        lexicon, n_rows = _part(after, LearnedLexicon), (missing + given).sum()
        length = max(lexicon.totals[0].sum() / lexicon.sizes.sum(), 1)
        per_row = min(max(_TEXTS_PER_ROW * n_rows, _MIN_TEXTS), limit / length) / n_rows

        words = [*dict.fromkeys([*_part(after, Words).vocabulary.numbers, *tokens.types])]
        old, old_folds, _ = _drawn(before, words, per_row * missing, rng)
        new, new_folds, classes = _drawn(after, words, per_row * given, rng)
        real = [[tokens.types[i] for i in text] for text in tokens.index]
        X = Sequences(Kind.IDS if after.reader.kind is Kind.IDS else Kind.TOKENS, old + new + real)
        rows, n_drawn = after.preprocessor.rows(X), len(old) + len(new)

        targets = self._probabilities(X[np.arange(n_drawn)])
        targets[len(old) :] *= self.mix.has_labels
        targets[len(old) + np.arange(len(new)), classes] = 1
        of_real = y if self.mix.has_labels else y[:, None] == np.arange(n_outputs)
        targets = np.vstack([targets, of_real], dtype=np.float32)
        of_drawn = np.repeat([_DRAWN_WEIGHT / per_row, 0], [len(old), len(new)])
        weights = np.append(of_drawn, data.capped_weights(held=False))
        # To an encoder, drawn texts are too unlike real ones to take the place of the prior.
        fraction = 0 if after.preprocessor.encoder else self.mix.fraction
        linear: list[Any] = after.linear_models
        linear = [
            own.relearned(earlier, fraction, rows, targets, weights, after.head)
            for own, earlier in zip(linear, before.linear_models, strict=True)
        ]
        model = self._with_priors(replace(after, linear_models=linear))

        chosen = rng.permutation(n_drawn)[:_MAX_FOR_NETWORK]
        rows = replace(rows[chosen], folds=np.append(old_folds, new_folds)[chosen])
        inputs = model.out_of_fold().dataset(rows, targets[chosen], np.ones(len(chosen)))
        return model, model.as_trained().objective(rows, inputs)

    def _probabilities(self, X: Sequences) -> Floats:
        """The teacher's, given that a text is one of the missing rows."""
        mix, logits = self.mix, self.teacher.predict(X, n_jobs=1)
        probabilities = scatter(self.teacher.head.probabilities(logits), mix.old, len(mix.classes))
        if mix.has_labels:
            return probabilities
        odds = (probabilities + TINY) * (mix.missing / mix.totals.clip(TINY) + TINY)
        return odds / odds.sum(axis=1, keepdims=True)

    def _with_priors(self, model: Model) -> Model:
        """A network that learns drawn texts earns half its usual weight in the blend. A new label's
        bias is set by its rate among all rows."""
        mix, odds = self.mix, np.add(self.teacher.blend.linear, TINY)
        network = Blend.prior([1.0], int(mix.totals.sum())).network / 2 if odds.size else 1.0
        blend = Blend(network, list((1 - network) * odds / odds.sum()))
        bias = model.weights["output.bias"].copy()
        if mix.has_labels:
            bias[mix.is_new] = logit(mix.rates[mix.is_new].clip(_LEAST_RATE, 1 - _LEAST_RATE))
        weights = model.weights | {"output.bias": bias}
        return replace(model, blend=model.blend.towards(blend, mix.fraction), weights=weights)


def _part(model: Model, kind: type) -> Any:
    return model.featurizer(kind)


def _drawn(
    model: Model, words: list[Any], n_texts: Floats, rng: np.random.Generator
) -> tuple[list[list[Any]], Ints, Ints]:
    """About `n_texts` for each class, and the fold and the class of each."""
    lexicon = _part(model, LearnedLexicon)
    sizes = lexicon.sizes.reshape(N_FOLDS, -1)
    bounds = (sizes * n_texts / sizes.sum(axis=0).clip(TINY)).T.cumsum()
    classes, folds = np.divmod(bounds.searchsorted(np.arange(rng.random(), bounds[-1])), N_FOLDS)
    texts = draw_texts(lexicon, words, folds * len(n_texts) + classes, rng)
    return [[words[i] for i in text.tolist()] for text in texts], folds, classes
