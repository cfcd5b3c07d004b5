"""RNNSentimentClassifier: a label for each text or sequence."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

import numpy as np
from scipy.special import expit, logit
from sklearn.base import ClassifierMixin
from sklearn.utils import Tags

from skrnn._core.arrays import Array, Floats
from skrnn._core.docstrings import estimator_class, shared_parameters
from skrnn._core.estimator import fitted_model
from skrnn._core.parameters import check_value
from skrnn._core.rules import Fixed, Fraction, Rule, is_real
from skrnn._features.base import Featurizer
from skrnn._features.series.numbers import Numbers
from skrnn._features.text.learned_lexicon import LabelLexicon, LearnedLexicon
from skrnn._features.text.vectors import UserLexicon
from skrnn._features.text.words import Words
from skrnn._heads.base import Head
from skrnn._heads.sigmoid import SigmoidHead
from skrnn._heads.softmax import SoftmaxHead, read_labels
from skrnn._input.label_matrix import LabelMatrix, has_several_labels, read_label_matrix
from skrnn._input.reader import Reader
from skrnn._input.rows import unmasked
from skrnn._input.sequences import Kind, Sequences
from skrnn._input.targets import without_string_dtype
from skrnn._linear.blend import HeldOutScores
from skrnn._nn.stack import Stack
from skrnn._preprocessing.base import Preprocessor
from skrnn._preprocessing.patches import PatchPreprocessor
from skrnn._training.model import Model
from skrnn._training.networks import LabelwiseNetwork, PooledNetwork
from skrnn._training.pooled import PooledRNN
from skrnn._training.recipes import FEW_SERIES, RECIPES, Problem, Recipe
from skrnn._training.samples import TrainingSet
from skrnn.text.tokens import Tokenizer


def _is_word_scores(value: object) -> bool:
    pairs = value.items() if isinstance(value, Mapping) else []
    return bool(pairs) and all(isinstance(word, str) and is_real(score) for word, score in pairs)


WordScores = Annotated[Mapping[str, float], Rule("a dict of words to numbers", _is_word_scores)]
Output = SoftmaxHead | SigmoidHead
Threshold = Literal["f1"] | Fraction
UNFITTED = 0.5


@shared_parameters()
class Classifier(ClassifierMixin):
    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the accuracy. For a multi-label model, every label of a sample must be correct.

        Parameters
        ----------
        y : array-like of shape (n_samples,) or (n_samples, n_classes)
            The true labels.
        """
        return super().score(X, without_string_dtype(unmasked(y)), unmasked(sample_weight))


@estimator_class()
class RNNSentimentClassifier(Classifier, PooledRNN[Output]):
    """A general recurrent network classifier of text, tables and sequences.

    Despite its name, it is not limited to sentiment: use it for topics, intents, spam or time
    series, with two classes, many classes or several labels per sample.

    By default, a bidirectional LSTM reads each token's embedding and naive Bayes scores (the
    "learned lexicon"), and is blended with a logistic regression: see docs/classification.md.

    Parameters
    ----------
    lexicon : dict or None, default=$
        Your own scores for words and phrases, above zero for positive ones, such as
        `skrnn.io.read_lexicon` returns. The network learns how they relate to the classes. Applies
        only to text.
    class_weight : dict, "balanced" or None, default=$
        The weight of each class. ``"balanced"`` gives every class the same total weight. For
        multi-label y, it weights the samples that have a label, and those without it have weight 1.
    threshold : float or "f1", default=$
        The probability above which `predict` assigns a label (multi-label) or ``classes_[1]``
        (binary). A number can be changed after `fit`. ``"f1"``, for multi-label y only, fits a
        threshold for each label to maximise its F1, on the same held-out rows as the blend.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The class labels, in the order of the columns of `predict_proba`. For multi-label y, these
        are its column names, or its column indices if it has no names.
    out_activation_ : {"softmax", "logistic"}
        The output activation: ``"logistic"``, a sigmoid for each label, if y was multi-label.
    thresholds_ : ndarray of shape (n_classes,)
        The fitted threshold of each label. Defined only with ``threshold="f1"``.

    Examples
    --------
    >>> from skrnn import RNNSentimentClassifier
    >>> texts = ["a fine film", "a dull film", "fine acting", "dull acting", "so fine", "so dull"]
    >>> labels = ["pos", "neg", "pos", "neg", "pos", "neg"]
    >>> model = RNNSentimentClassifier(random_state=0).fit(texts, labels)
    >>> model.predict(["a dull plot", "the plot is fine"]).tolist()
    ['neg', 'pos']
    """

    lexicon: Fixed[WordScores | None] = None
    threshold: Threshold = 0.5
    class_weight: Literal["balanced"] | Mapping[Any, float] | None = None

    _read_y = staticmethod(read_labels)

    def _head(self, y: Array, weights: Floats, classes: Any, earlier: Output | None) -> Output:
        if isinstance(earlier, SigmoidHead):
            head: Output = earlier
        elif isinstance(y, LabelMatrix) and not earlier:
            head = SigmoidHead.of(y)
        else:
            head = SoftmaxHead.of(y, classes, earlier)
        check_threshold(self.threshold, head)
        fitted = self.__dict__.pop("thresholds_", [])
        if self.threshold == "f1":  # a scorer may call `predict` before the rest are fitted
            known = dict(zip(self.classes_, fitted, strict=False)) if earlier else {}
            self.thresholds_ = np.array([known.get(label, UNFITTED) for label in head.classes])
        self.classes_: Array = head.classes
        self.out_activation_ = head.activation
        return head.weighted(self.class_weight, y, weights)

    def _network(self, stack: Stack, head: Output) -> PooledNetwork:
        kind = LabelwiseNetwork if isinstance(head, SigmoidHead) else PooledNetwork
        return kind(stack, self.pooling)

    def _preprocessor(self, reader: Reader, sequences: Sequences) -> Preprocessor:
        usual, is_series = super()._preprocessor(reader, sequences), sequences.kind is Kind.NUMERIC
        return (is_series and PatchPreprocessor.for_series(sequences.rows)) or usual

    def _featurizers(self, model: Model[Output], sequences: Sequences) -> list[Featurizer]:
        kind, preprocessor = sequences.kind, model.preprocessor
        vectors = self._vectors(kind, scales_by_rows=bool(self.learned_lexicon))
        if self.lexicon is not None:
            tokenizer = Tokenizer.from_parameters(self)
            vectors.append(UserLexicon.from_scores(self.lexicon, tokenizer, kind))
        if isinstance(preprocessor, PatchPreprocessor):
            return [Numbers.empty(1, preprocessor.dtype)]  # which takes its width from the patches
        if not preprocessor.has_tokens:
            return super()._featurizers(model, sequences)
        lexicon = LabelLexicon if isinstance(model.head, SigmoidHead) else LearnedLexicon
        learned = [lexicon.empty(model.head.n_outputs)] if self.learned_lexicon else []
        return [Words(model.tokenizer, self.embedding_size), *vectors, *learned]

    def _recipe(self, model: Model[Output], data: Problem) -> Recipe:
        if not model.featurizer(LearnedLexicon):
            are_few_series = model.reader.kind is Kind.NUMERIC and data.n_rows < FEW_SERIES
            return RECIPES["few series" if are_few_series else "default"]
        if data.is_rehearsed:
            return self._text_recipe("rehearsal")
        has_labels = isinstance(model.head, SigmoidHead)
        return self._text_recipe("text with several labels" if has_labels else "text")

    def _needs_held_out_scores(self, model: Model[Output]) -> bool:
        return self.threshold == "f1" or super()._needs_held_out_scores(model)

    def _measured(self, model: Model, data: TrainingSet, held: HeldOutScores) -> dict[str, Any]:
        attributes = super()._measured(model, data, held)
        if self.threshold == "f1":
            intercept = model.head.intercept(data.targets, data.weights)
            log_odds = held.blended(attributes["_model"].blend, intercept)
            new = f1_thresholds(log_odds, held.weights, model.head.class_weights)
            old = np.where(self.thresholds_ == UNFITTED, new, self.thresholds_)
            fraction = min(len(data.weights) / max(self._history.n_rows, 1), 1)
            attributes["thresholds_"] = old + fraction * (new - old)
        return attributes

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Train for one epoch on X and y, continuing from any earlier training.

        Parameters
        ----------
        y : array-like of shape (n_samples,) or (n_samples, n_classes)
            The labels, as in `fit`.
        classes : array-like of shape (n_classes,), default=None
            All the classes that can occur. Required on the first call, unless y is a multi-label
            indicator matrix.
        """
        if classes is None and not (hasattr(self, "classes_") or has_several_labels(y)):
            raise ValueError("classes must be passed on the first call to partial_fit.")
        if self.class_weight == "balanced":
            raise ValueError(
                "class_weight='balanced' needs all of y, which partial_fit does not see. Pass a "
                "dict of weights instead; sklearn.utils.class_weight.compute_class_weight "
                "computes them."
            )
        if self.threshold == "f1" and not hasattr(self, "thresholds_"):
            raise ValueError(
                "partial_fit does not fit thresholds, which threshold='f1' needs. Call fit first, "
                "or set threshold to a number."
            )
        return self._fit(X, y, sample_weight, classes=classes, partial=True)

    def predict(self, X: Any) -> Array:
        """Predict each sample's class or, for a multi-label model, its row of a 0/1 matrix."""
        return fitted_model(self).head.labels(self._scores(X), self._threshold())

    def _threshold(self) -> Floats | float:
        check_threshold(self.threshold, self._model.head)
        if self.threshold == "f1" and not hasattr(self, "thresholds_"):
            raise ValueError(
                "threshold='f1' was set after fit, so no thresholds were fitted. Call fit again."
            )
        return self.thresholds_ if self.threshold == "f1" else self.threshold

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        if isinstance(head := fitted_model(self).head, SigmoidHead) and has_several_labels(y):
            y = head.encode(read_label_matrix(y))[0]
        return super().score(X, y, sample_weight)

    score.__doc__ = Classifier.score.__doc__

    def predict_proba(self, X: Any) -> Floats:
        """Predict probabilities, with shape (n_samples, n_classes), in the order of `classes_`.

        Each row sums to 1, unless the model is multi-label.
        """
        return fitted_model(self).head.probabilities(self._scores(X))

    def predict_log_proba(self, X: Any) -> Floats:
        """Return the natural log of `predict_proba`. It is finite even where that rounds to 0."""
        return fitted_model(self).head.log_probabilities(self._scores(X))

    def decision_function(self, X: Any) -> Floats:
        """Return confidence scores: `predict_log_proba` or, if multi-label, each label's log-odds.

        For two classes, they are the log-odds of ``classes_[1]``, with shape (n_samples,).
        """
        return fitted_model(self).head.decisions(self._scores(X))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags


def check_threshold(threshold: Threshold, head: Head) -> None:
    check_value("threshold", threshold, Threshold)
    suits_one_label = threshold == 0.5 or (threshold != "f1" and head.n_outputs == 2)
    if not (suits_one_label or isinstance(head, SigmoidHead)):
        raise ValueError(
            f"threshold={threshold!r} is for multi-label classification, but y has one of "
            f"{head.n_outputs} classes per sample. Leave threshold=0.5 or, for two classes, pass a "
            "number or use TunedThresholdClassifierCV."
        )


def f1_thresholds(log_odds: Floats, weights: Floats, class_weights: Floats) -> Floats:
    """Each label's threshold for the best F1, allowing for class weights, which multiply the odds.

    For calibrated probabilities that is half of the best F1 (Lipton, Elkan & Naryanaswamy, 2014),
    and the expected F1 can be computed from the probabilities alone. So a rare label's threshold
    does not depend on its few held-out positives. The rows must be unseen, because the model is
    overconfident on its training data.
    """
    shifts = np.log(np.where(class_weights > 0, class_weights, 1))
    best = [_best_f1(expit(column), weights) for column in (log_odds - shifts).T]
    return expit(logit(np.array(best) / 2) + shifts)


def _best_f1(probabilities: Floats, weights: Floats) -> float:
    """The best expected F1 over all cut-offs: 2 * true positives / (predicted + actual)."""
    order = np.argsort(-probabilities)
    chosen, right = weights[order].cumsum(), (weights * probabilities)[order].cumsum()
    return float((2 * right / (chosen + right[-1])).max())
