"""RNNSentimentClassifier: a label for each text or sequence."""

import copy
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal, Self

import numpy as np
from scipy.special import expit, log_expit, log_softmax, logit, softmax
from sklearn.utils import Tags

from skrnn._core.arrays import Array, Floats
from skrnn._core.callbacks import listed
from skrnn._core.docstrings import inherit_docstring
from skrnn._core.estimator import all_or_nothing, fitted_model
from skrnn._core.rules import Count, Fixed, Flag, Positive, Rate, Rule, is_real
from skrnn._features.base import Featurizers
from skrnn._features.char_ngrams import CharNgrams
from skrnn._features.contextual import Contextual
from skrnn._features.label_lexicon import LabelLexicon
from skrnn._features.label_ngrams import LabelNgrams
from skrnn._features.learned_lexicon import LearnedLexicon
from skrnn._features.mean_vector import MeanVector
from skrnn._features.vectors import UserLexicon
from skrnn._features.words import Words
from skrnn._heads.sigmoid import SigmoidHead
from skrnn._heads.softmax import SoftmaxHead, read_labels
from skrnn._input.label_matrix import LabelMatrix, has_several_labels, read_label_matrix
from skrnn._input.sequences import Kind, Sequences
from skrnn._nn.stack import Stack
from skrnn._training.auto import Auto
from skrnn._training.call import Call
from skrnn._training.labelwise import LabelwiseNetwork
from skrnn._training.model import Model
from skrnn._training.networks import PooledNetwork
from skrnn._training.pooled import PooledRNN
from skrnn.sentiment._auto import auto_for_labels, auto_with_lexicon
from skrnn.sentiment._scoring import Classifier
from skrnn.sentiment._series import auto_for_series, series_featurizers
from skrnn.sentiment._thresholds import (
    UNFITTED,
    Threshold,
    check_threshold,
    fit_thresholds,
    thresholds_of,
)
from skrnn.text.contextual import ContextualVectors
from skrnn.text.tokens import Tokenizer


def _is_word_scores(value: object) -> bool:
    pairs = value.items() if isinstance(value, Mapping) else []
    return bool(pairs) and all(isinstance(word, str) and is_real(score) for word, score in pairs)


WordScores = Annotated[Mapping[str, float], Rule("a dict of words to numbers", _is_word_scores)]
Output = SoftmaxHead | SigmoidHead


@inherit_docstring
@dataclass(kw_only=True, repr=False, eq=False)
class RNNSentimentClassifier(Classifier, PooledRNN[Output]):
    """A recurrent network that gives each text, sequence or table row a label, or several.

    By default a bidirectional LSTM reads each token's embedding and its entries in a lexicon
    counted from the training labels; its states are max-pooled into a softmax, and averaged with a
    linear model of character n-grams. It trains for a few epochs, planned from the size of X.

    With an encoder as `embeddings`, the linear model reads the text's mean vector instead.

    Parameters
    ----------
    learned_lexicon : bool, default=$
        Whether each token also reads how strongly it, and the n-grams that end at it, point to
        each class, and whether the character n-grams have a say. Without these, a small RNN trains
        more slowly and loses to an SVM. Text and ids only.
    max_iter : "auto" or int, default=$
        The most epochs. With the learned lexicon, "auto" plans a short run of 1 to 12, unless
        early stopping is asked for or tuned, or `X_val` is given. Otherwise it is 100.
    early_stopping : "auto" or bool, default=$
        Whether to stop by the score on held-out data, and restore the best epoch. "auto" does if
        `X_val` is given or, outside a short run, if there are 200 distinct rows.
    learning_rate : {"auto", "constant", "linear"}, default=$
        The rate's schedule: "linear" falls to zero over the epochs. "auto" is that in a short
        run, and otherwise constant, as it always is in `partial_fit`.
    learning_rate_init : "auto" or float, default=$
        The first learning rate. "auto" is 0.015 in a short run, and otherwise 0.006.
    average : "auto" or bool, default=$
        Whether to predict with a running average of the weights. "auto" does at a constant rate.
    dropout : "auto" or float, default=$
        The share of inputs dropped at each layer. "auto" is 0.2 in a short run. Otherwise it is 0
        for numeric input, 0.25 with `embeddings` and 0.5 without.
    word_dropout : "auto" or float, default=$
        The share of tokens that read nothing from the embedding, as unknown ones do. "auto" is
        0.1 in a short run without `embeddings`, and otherwise 0.3. Past 500 rows, an encoder's
        vectors are dropped too, at up to about half of this rate.
    min_count : "auto" or int, default=$
        A rarer token has no embedding, and is not in `vocabulary_`. With the learned lexicon,
        which still knows it, "auto" is 1 more for each 4,000 tokens of X, up to 10. Otherwise 1.
    lexicon : dict or None, default=$
        Scores that you already have for words and phrases, as `skrnn.io.read_lexicon` gives: above
        zero for positive ones. Training learns what they mean for the classes. Text only.
    class_weight : dict, "balanced" or None, default=$
        Each class's weight. "balanced" gives every class the same in total. For several labels
        it is that of a label's presence, where its absence weighs 1.
    threshold : float or "f1", default=$
        The probability above which `predict` gives a label or, of two classes, ``classes_[1]``.
        A number can be set after `fit`. "f1" fits one for each of several labels, to its best F1:
        on `X_val`, or else by training a second network on four fifths of X.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels, in the order of the columns of `predict_proba`. For a 0/1 matrix they are the
        names of its columns, or their numbers.
    out_activation_ : {"softmax", "logistic"}
        The output: "logistic" is a sigmoid for each label.
    thresholds_ : ndarray
        With ``threshold="f1"``: one for each label.

    Examples
    --------
    >>> from skrnn import RNNSentimentClassifier
    >>> texts = ["a fine film", "a dull film", "fine acting", "dull acting", "so fine", "so dull"]
    >>> labels = ["pos", "neg", "pos", "neg", "pos", "neg"]
    >>> model = RNNSentimentClassifier(random_state=0).fit(texts, labels)
    >>> model.predict(["a dull plot", "the plot is fine"]).tolist()
    ['neg', 'pos']
    """

    min_count: Literal["auto"] | Count = "auto"  # type: ignore[assignment]
    hidden_size: Fixed[Count] = 32
    embedding_size: Fixed[Count] = 32
    word_dropout: Literal["auto"] | Rate = "auto"  # type: ignore[assignment]
    learning_rate: Literal["auto", "constant", "linear"] = "auto"  # type: ignore[assignment]
    learning_rate_init: Literal["auto"] | Positive = "auto"  # type: ignore[assignment]
    average: Literal["auto"] | Flag = "auto"  # type: ignore[assignment]
    learned_lexicon: Fixed[Flag] = True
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
        self.out_activation_ = "logistic" if isinstance(head, SigmoidHead) else "softmax"
        return head.weighted(self.class_weight, y, weights)

    def _network(self, stack: Stack) -> PooledNetwork:
        several = self.out_activation_ == "logistic"
        return (LabelwiseNetwork if several else PooledNetwork)(stack, self.pooling)

    def _featurizers(self, sequences: Sequences) -> Featurizers:
        main, *others = super()._featurizers(sequences)
        n_classes, several = len(self.classes_), self.out_activation_ == "logistic"
        if sequences.kind is Kind.NUMERIC and self.lexicon is None:
            return series_featurizers((main, *others), sequences)
        if self.lexicon is not None:
            tokenizer = Tokenizer.from_parameters(self)
            others.append(UserLexicon.from_scores(self.lexicon, tokenizer, sequences.kind))
        has_lexicon = self.learned_lexicon and isinstance(main, Words)
        if others and isinstance(encoder := others[0], Contextual):
            others[0] = replace(encoder, scales_by_rows=has_lexicon)
            others.append((MeanVector.for_labels if several else MeanVector.for_classes)(n_classes))
        if has_lexicon and (several or not isinstance(self.embeddings, ContextualVectors)):
            others.append((LabelNgrams if several else CharNgrams).empty(n_classes))
        if has_lexicon:
            others.append((LabelLexicon if several else LearnedLexicon).empty(n_classes))
        return main, *others

    def _auto(self, model: Model[Output], call: Call) -> Auto:
        if model.reader.kind is Kind.NUMERIC:
            return auto_for_series(self, call)
        if not any(isinstance(each, LearnedLexicon) for each in model.featurizers):
            return Auto()
        cuts_long_texts = self.pooling != "last"
        if isinstance(model.head, SigmoidHead):
            return auto_for_labels(auto_with_lexicon(self, call, 2, cuts_long_texts))
        return auto_with_lexicon(self, call, model.head.n_outputs, cuts_long_texts)

    @all_or_nothing
    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, *, X_val: Any = None, y_val: Any = None
    ) -> Self:
        """Train on X, in any form that docs/input.md lists, and its labels y.

        y has a label for each sample, or is a 0/1 matrix with a column for each label. A
        `sample_weight` of n counts as n copies. `X_val` and `y_val`, if given, take the place of a
        held-out part of X.
        """
        X, y, X_val = map(listed, (X, y, X_val))
        twin = copy.copy(self)
        self._fit(X, y, sample_weight, X_val, y_val)
        if self.threshold == "f1":
            self.thresholds_ = fit_thresholds(self, twin, X, y, sample_weight, X_val)
        return self

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Train for one pass. Unless y is a matrix, the first call must list all the `classes`."""
        if classes is None and not (hasattr(self, "classes_") or has_several_labels(y)):
            raise ValueError("classes must be passed on the first call to partial_fit.")
        if self.class_weight == "balanced":
            raise ValueError(
                "class_weight='balanced' needs all of y, which partial_fit does not see. Pass a "
                "dict, made by sklearn.utils.class_weight.compute_class_weight."
            )
        if self.threshold == "f1" and not hasattr(self, "thresholds_"):
            raise ValueError(
                "partial_fit does not fit thresholds. Call fit first, or pass a number."
            )
        return self._fit(X, y, sample_weight, classes=classes, partial=True)

    def predict(self, X: Any) -> Array:
        """Return each sample's label or, for several labels, a 0/1 matrix."""
        scores, head = self._scores(X), self._model.head
        check_threshold(self.threshold, head)
        least_log_odds = logit(thresholds_of(self))
        if self._has_several_labels:
            return (scores > least_log_odds).astype(int)
        if head.n_outputs == 2:
            return self.classes_[1 * (scores[:, 1] - scores[:, 0] > least_log_odds)]
        return self.classes_[scores.argmax(axis=1)]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the accuracy: for several labels, the share of samples that have all right."""
        if isinstance(head := fitted_model(self).head, SigmoidHead) and has_several_labels(y):
            y = head.encode(read_label_matrix(y))[0]
        return super().score(X, y, sample_weight)

    def predict_proba(self, X: Any) -> Floats:
        """Return the probability of each class or label: shape (n_samples, n_classes)."""
        scores = self._scores(X)
        return expit(scores) if self._has_several_labels else softmax(scores, axis=1)

    def predict_log_proba(self, X: Any) -> Floats:
        """Return the logarithm of `predict_proba`, which is finite however sure the model is."""
        scores = self._scores(X)
        return log_expit(scores) if self._has_several_labels else log_softmax(scores, axis=1)

    def decision_function(self, X: Any) -> Floats:
        """Return the log-odds of each label or of ``classes_[1]``; or else `predict_log_proba`."""
        logits = self._scores(X)
        if self._has_several_labels:
            return logits
        return logits[:, 1] - logits[:, 0] if logits.shape[1] == 2 else log_softmax(logits, axis=1)

    @property
    def _has_several_labels(self) -> bool:
        return isinstance(self._model.head, SigmoidHead)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags
