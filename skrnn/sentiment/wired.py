"""LexiconRNNClassifier: a recurrent network whose weights are set by hand.

    h_t = relu(W h_t-1 + U x_t + b)        score_t = h_t[0] - h_t[1]

x_t says whether token t is positive, negative or an inverter. The units of h are

    0  the positive words so far            3  this word is an inverted negative
    1  the negative words so far            4  this word is an inverted positive
    2  this word is an inverter

An inverted word is first counted as it stands. Unit 3 or 4 then moves it to the other count, one
step later. Without inverters, units 0 and 1 are the whole network.
"""

import warnings
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from skrnn._core.arrays import Array, Floats
from skrnn._core.estimator import Estimator, all_or_nothing
from skrnn._core.parameters import Flag, Function, Whole, check_parameters
from skrnn._core.ragged import Ragged, object_array
from skrnn._core.saved import Saved
from skrnn._input.labels import checked_labels
from skrnn._input.reader import OtherKindError, Reader
from skrnn._input.sequences import Kind, Sequences
from skrnn._nn.stack import Stack
from skrnn._nn.types import Weights
from skrnn._training.batches import prediction_batches
from skrnn._training.examples import require_one_each
from skrnn.text.parameters import Words
from skrnn.text.tokens import Tokenizer, Tokens
from skrnn.text.vocabulary import Vocabulary

# fmt: off
_W = np.array([[1, 0, 0,  1, -1],
               [0, 1, 0, -1,  1],
               [0, 0, 0,  0,  0],
               [0, 0, 1,  0,  0],
               [0, 0, 1,  0,  0]], float)
_U = np.array([[1, 0, 0],
               [0, 1, 0],
               [0, 0, 1],
               [0, 1, 0],
               [1, 0, 0]], float)
_B = np.array([0, 0, 0, -1, -1], float)
# fmt: on

_CHUNK = 1 << 19


@dataclass(frozen=True)
class _Wiring(Saved):
    tokenizer: Tokenizer
    words: Vocabulary
    inputs: Floats
    """x for each of the words and, in a last row of zeros, for any other."""
    weights: Weights

    def states(self, tokens: Tokens, extra_steps: int = 0) -> Ragged:
        """Each sequence's states, going on for some neutral steps after its last token."""
        rows = self.words.encode(tokens)
        padded = np.insert(rows.values, np.repeat(rows.offsets[1:], extra_steps), -1)
        x = Ragged.from_lengths(self.inputs[padded], rows.lengths + extra_steps)
        stack = Stack(
            cell="elman",
            activation="relu",
            hidden_size=self.weights["layer0.bias"].size,
            n_layers=1,
            bidirectional=False,
            learn_initial_state=False,
        )
        states = np.empty((len(x.values), stack.width))
        for batch in prediction_batches(x.offsets, np.arange(len(x))):
            states[batch.tokens], _ = stack.run(self.weights, x.values[batch.tokens], batch, None)
        return x.with_values(states)


@dataclass(kw_only=True, repr=False, eq=False)
class LexiconRNNClassifier(ClassifierMixin, Estimator):
    """A ReLU network, wired from word lists, that counts positive and negative words.

    It needs no labelled data, and every state can be read. It is fragile by design: an inverter
    reaches only the very next word, so "never very tasty" is positive.

    Parameters
    ----------
    positive, negative : list of str, default=()
        The words that count for each side. An entry must be one token to be matched.
    inverters : list of str, default=()
        The words that turn the next word's polarity round, such as "not", "n't" and "never".
    pos_label : str, int or None, default=None
        Which of y's two classes is the positive one. By default, the greater.
    analyzer : {"word", "char", "whitespace"} or callable, default="word"
        How a document is split. Lists of tokens are never split again.
    lowercase : bool, default=True
        Whether tokens, and the lists, are lower-cased.
    stop_words : "english", list of str or None, default=None
        Tokens to remove, unless one of the lists has them. An inverter reaches across them.

    Attributes
    ----------
    classes_ : ndarray of shape (2,)
        The classes of y; 0 and 1 if there was none.
    weights_ : dict of str to ndarray
        The network, in the layout of the trained ones.

    Examples
    --------
    >>> from skrnn import LexiconRNNClassifier
    >>> model = LexiconRNNClassifier(positive=["tasty"], negative=["stale"], inverters=["never"])
    >>> model.fit().decision_function(["tasty", "never tasty", "never stale, just tasty"])
    array([ 1., -1.,  2.])
    >>> model.hidden_states(["never tasty ."])[0]
    array([[0., 0., 1., 0., 0.],
           [1., 0., 0., 0., 1.],
           [0., 1., 0., 0., 0.]])
    """

    positive: Words = ()
    negative: Words = ()
    inverters: Words = ()
    pos_label: str | Whole | Flag | None = None
    analyzer: Literal["word", "char", "whitespace"] | Function = "word"
    lowercase: Flag = True
    stop_words: Literal["english"] | Words | None = None

    _model_class = _Wiring

    @all_or_nothing
    def fit(self, X: Any = None, y: Any = None) -> Self:
        """Wire the network. Nothing is learned from X, and of y only the names of its classes."""
        check_parameters(self)
        if not len(self.positive) and not len(self.negative):
            raise ValueError("There are no words to count: pass positive=, negative= or both.")
        if X is not None:
            sequences = self._sequences(X)
            y = None if y is None else require_one_each(self, y, sequences)
        self.classes_ = np.arange(2) if y is None else np.unique(checked_labels(y))
        classes = self.classes_.tolist()
        if len(classes) != 2:
            raise ValueError(f"Only binary classification is supported; y has {classes!r:.200}.")
        if self.pos_label not in (None, *classes):
            raise ValueError(f"pos_label={self.pos_label!r} is not one of the classes, {classes}.")
        self._sign = -1 if self.pos_label == classes[0] else 1
        self._model = self._wire()
        return self

    def _wire(self) -> _Wiring:
        fold = str.lower if self.lowercase else str
        lists = [set(map(fold, words)) for words in (self.positive, self.negative, self.inverters)]
        n_inputs, n_units = (3, 5) if lists[2] else (2, 2)
        words = sorted(set.union(*lists))
        inputs = np.array([[word in each for each in lists] for word in [*words, None]], float)
        weights = {
            "layer0.input": _U[:n_units, :n_inputs].T[None].copy(),
            "layer0.recurrent": _W[:n_units, :n_units].T[None].copy(),
            "layer0.bias": _B[None, :n_units].copy(),
        }
        tokenizer = Tokenizer.from_parameters(self)
        tokenizer = replace(tokenizer, stop_words=tokenizer.stop_words - set(words))
        inverters = sorted(lists[2])
        split = tokenizer.verbatim(Sequences(Kind.DOCUMENTS, inverters)).index.lengths > 1
        if split.any():
            warnings.warn(
                f"The analyzer splits the inverter {inverters[split.argmax()]!r}, so no document "
                'will match it. List the token that negates, such as "n\'t".',
                UserWarning,
                stacklevel=2,
            )
        return _Wiring(tokenizer, Vocabulary(words), inputs[:, :n_inputs], weights)

    def predict(self, X: Any) -> Array:
        """Return the class with the greater count; for a tie, ``classes_[0]``."""
        is_second = self.decision_function(X) > 0
        return self.classes_[is_second.astype(int)]

    def decision_function(self, X: Any) -> Floats:
        """Return the count for ``classes_[1]``, less that for ``classes_[0]``."""
        return self._scores(self._read(X))[:, 0]

    def hidden_states(self, X: Any) -> Array:
        """Return an object array that has, for each text, a row of the units' values a token."""
        sequences = self._read(X)
        return object_array(list(self._model.states(self._model.tokenizer(sequences))))

    @property
    def weights_(self) -> dict[str, Floats]:
        check_is_fitted(self)
        return dict(self._model.weights)

    def _scores(self, sequences: Sequences) -> Floats:
        """One more step is taken, so that a correction for the last token has landed."""
        finals = []
        for chunk in sequences.chunks(_CHUNK):
            states = self._model.states(self._model.tokenizer(chunk), extra_steps=1)
            finals.append(states.values[states.offsets[1:] - 1])
        return self._score_of(np.concatenate(finals))[:, None]

    def _score_of(self, states: Floats) -> Floats:
        return self._sign * (states[:, 0] - states[:, 1]) + 0.0

    def _read(self, X: Any) -> Sequences:
        check_is_fitted(self)
        return self._sequences(X)

    def _sequences(self, X: Any) -> Sequences:
        """With nothing learned from X, documents and tokens may be mixed from call to call."""
        try:
            return Reader(kind=Kind.TOKENS).read(self, X, also=Kind.DOCUMENTS)
        except OtherKindError:
            raise ValueError(
                "LexiconRNNClassifier reads text only: pass documents, or lists of words."
            ) from None

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        tags.input_tags.two_d_array = False
        tags.target_tags.required = False
        tags.classifier_tags.multi_class = False
        return tags
