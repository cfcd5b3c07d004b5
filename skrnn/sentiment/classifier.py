"""RNNSentimentClassifier: a label for each text or sequence."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from scipy.special import log_softmax, softmax
from sklearn.base import ClassifierMixin
from sklearn.utils.class_weight import compute_class_weight

from skrnn._core.arrays import Array, Floats, Ints
from skrnn._core.docstrings import inherit_docstring
from skrnn._core.limits import check_size
from skrnn._core.parameters import Flag, Rule, is_real
from skrnn._input.labels import checked_labels, label_numbers
from skrnn._input.sequences import Kind, Sequences
from skrnn._training.encoders import TextEncoder, require_words
from skrnn._training.examples import Examples, checked_weights, require_one_each
from skrnn._training.pooled import PooledRNN
from skrnn.sentiment._lexicon import MAX_CLASSES, LearnedLexicon
from skrnn.sentiment._network import ClassifierNetwork
from skrnn.text.vectors import WordVectors


def _is_word_scores(value: object) -> bool:
    pairs = value.items() if isinstance(value, Mapping) else []
    return bool(pairs) and all(isinstance(word, str) and is_real(score) for word, score in pairs)


WordScores = Annotated[Mapping[str, float], Rule("a dict of words to numbers", _is_word_scores)]


@inherit_docstring
@dataclass(kw_only=True, repr=False, eq=False)
class RNNSentimentClassifier(ClassifierMixin, PooledRNN):
    """A recurrent network that gives each text or sequence one of two or more labels.

    By default a bidirectional LSTM reads each token's embedding and its entries in a lexicon
    counted from the training labels; its states are max-pooled into a softmax.

    Parameters
    ----------
    learned_lexicon : bool, default=$
        Whether each token also reads how strongly it, and the n-grams that end at it, point to
        each class. Without this, a small RNN loses to a linear model. Text and ids only.
    lexicon : dict or None, default=$
        Scores that you already have for words, such as `skrnn.io.read_lexicon` gives: above zero
        for positive ones. Training learns what they mean for the classes. Text only.
    class_weight : dict, "balanced" or None, default=$
        Each class's weight. "balanced" gives every class the same in total.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels, in the order of the columns of `predict_proba`.

    Examples
    --------
    >>> from skrnn import RNNSentimentClassifier
    >>> texts = ["a fine film", "a dull film", "fine acting", "dull acting", "so fine", "so dull"]
    >>> labels = ["pos", "neg", "pos", "neg", "pos", "neg"]
    >>> model = RNNSentimentClassifier(random_state=0).fit(texts, labels)
    >>> model.predict(["a dull plot", "the plot is fine"]).tolist()
    ['neg', 'pos']
    """

    learned_lexicon: Flag = True
    lexicon: WordScores | None = None
    class_weight: Literal["balanced"] | Mapping[Any, float] | None = None

    _model_class = ClassifierNetwork
    _FIXED_ONCE_FITTED: ClassVar[tuple[str, ...]] = (
        *PooledRNN._FIXED_ONCE_FITTED,
        "learned_lexicon",
    )

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, *, X_val: Any = None, y_val: Any = None
    ) -> Self:
        """Train on X, in any form that docs/input.md lists, and its labels y.

        A `sample_weight` of n counts as n copies. `X_val` and `y_val`, if given, take the place
        of a held-out part of X.
        """
        self._learn(X, y, partial=False, sample_weight=sample_weight, X_val=X_val, y_val=y_val)
        return self

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Train for one pass over X and y. The first call must list all the `classes`."""
        self._learn(X, y, partial=True, sample_weight=sample_weight, classes=classes)
        return self

    def predict(self, X: Any) -> Array:
        """Return the likeliest label of each sample."""
        likeliest = self._scores(self._read(X)).argmax(axis=1)
        return self.classes_[likeliest]

    def predict_proba(self, X: Any) -> Floats:
        """Return the probability of each class: shape (n_samples, n_classes)."""
        return softmax(self._scores(self._read(X)), axis=1)

    def predict_log_proba(self, X: Any) -> Floats:
        """Return the logarithm of `predict_proba`, which is finite however sure the model is."""
        return log_softmax(self._scores(self._read(X)), axis=1)

    def decision_function(self, X: Any) -> Floats:
        """Return the log-odds of ``classes_[1]`` or, for more classes, `predict_log_proba`."""
        logits = self._scores(self._read(X))
        return logits[:, 1] - logits[:, 0] if logits.shape[1] == 2 else log_softmax(logits, axis=1)

    def _checked_y(self, y: Any, sequences: Sequences) -> Array:
        return checked_labels(require_one_each(self, y, sequences))

    def _note_targets(self, y: Array, classes: Any, is_first: bool, partial: bool) -> None:
        if classes is not None:
            classes = np.unique(checked_labels(classes))
        if is_first and partial and classes is None:
            raise ValueError("classes must be passed on the first call to partial_fit.")
        if is_first:
            self.classes_: Array = np.unique(y) if classes is None else classes
        elif classes is not None and not np.array_equal(classes, self.classes_):
            raise ValueError(f"classes={classes} is not the same as before: {self.classes_}.")
        if len(self.classes_) < 2:
            raise ValueError(f"There is only one class, {self.classes_.tolist()}; two are needed.")

    def _targets(self, y: Array) -> Ints:
        return label_numbers(y, self.classes_)

    def _row_weights(self, y: Array, sample_weight: Any, partial: bool) -> Floats:
        if partial and self.class_weight == "balanced":
            raise ValueError(
                "class_weight='balanced' needs all of y, which partial_fit does not see. Pass a "
                "dict, made by sklearn.utils.class_weight.compute_class_weight."
            )
        weights, labels = checked_weights(sample_weight, len(y)), self._targets(y)
        self._class_weights = np.ones(len(self.classes_))
        if self.class_weight == "balanced":
            totals = np.bincount(labels, weights, minlength=len(self.classes_))
            np.divide(totals.mean(), totals, out=self._class_weights, where=totals > 0)
        elif self.class_weight:
            given = dict(self.class_weight)
            self._class_weights = compute_class_weight(given, classes=self.classes_, y=y)
            if not np.all((self._class_weights >= 0) & np.isfinite(self._class_weights)):
                raise ValueError(f"Every class_weight must be a number >= 0; got {given}.")
        return weights * self._class_weights[labels]

    def _validation_weights(self, y: Array) -> Floats:
        return self._class_weights[self._targets(y)]

    def _strata(self, examples: Examples) -> Ints:
        return examples.targets

    def _new_network(self, examples: Examples, **parts: Any) -> ClassifierNetwork:
        n_classes = len(self.classes_)
        has_lexicon = self.learned_lexicon and isinstance(parts["encoder"], TextEncoder)
        if has_lexicon:
            reason = "each token reads a score for each, unless learned_lexicon=False"
            check_size(n_classes, MAX_CLASSES, "classes", reason)
        return ClassifierNetwork(
            pooling=self.pooling,
            n_outputs=n_classes,
            learned=LearnedLexicon.empty(n_classes) if has_lexicon else None,
            given=self._given_lexicon(parts["reader"].kind),
            **parts,
        )

    def _given_lexicon(self, kind: Kind) -> WordVectors | None:
        if self.lexicon is None:
            return None
        require_words("lexicon", kind)
        scores = np.array(list(self.lexicon.values()), float)
        return WordVectors(self.lexicon, np.maximum(np.column_stack([scores, -scores]), 0))
