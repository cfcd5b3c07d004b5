"""LexiconRNNClassifier: a recurrent network whose weights are set by hand.

    h_t = relu(W h_t-1 + U x_t + b)        score_t = h_t[0] - h_t[1]

x_t says whether token t is positive, negative or an inverter. The units of h are

    0  the positive words so far            3  this word is an inverted negative
    1  the negative words so far            4  this word is an inverted positive
    2  this word is an inverter

An inverted word is first counted with its own polarity. Unit 3 or 4 then moves it to the other
count, one step later. Without inverters, units 0 and 1 are the whole network.
"""

from dataclasses import replace
from typing import Any, Literal, Self

import numpy as np
from sklearn.utils import Tags

from skrnn._core.arrays import Array, Bools, Floats, Ragged, object_array
from skrnn._core.caching import cached_property
from skrnn._core.docstrings import estimator_class
from skrnn._core.estimator import Estimator, all_or_nothing, fitted_model
from skrnn._core.parameters import check_parameters
from skrnn._core.rules import Flag, Whole
from skrnn._core.search import ABSENT
from skrnn._input.reader import OtherKindError, Reader
from skrnn._input.sequences import Kind, Sequences
from skrnn._input.targets import checked_labels, one_per_sample
from skrnn._nn.layer import Context
from skrnn._nn.stack import Stack
from skrnn._nn.types import Weights
from skrnn._persistence.parts import saved_part
from skrnn._training.batches import packed_batches
from skrnn.sentiment.classifier import Classifier
from skrnn.text.parameters import Analyzer, Words
from skrnn.text.phrases import Phrases, entry_keys
from skrnn.text.tokens import NEGATIONS, Tokenizer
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

_CONTRACTED = "ai are ca could did do does had has have is must should was were wo would"
_ENGLISH = {*NEGATIONS, "n't", "hardly", "barely", "scarcely"}.union(
    verb + ending for verb in _CONTRACTED.split() for ending in ("n't", "n’t", "nt")
)


@saved_part("wiring", "tokenizer words inputs weights sign")
class Wiring:
    tokenizer: Tokenizer
    words: Vocabulary
    inputs: Floats
    """x for each of the words and, in a last row of zeros, for any other."""
    weights: Weights
    sign: int
    """1 if the positive class is the second, and otherwise -1."""

    @staticmethod
    def read(estimator: object, X: Any) -> Sequences:
        """With nothing learned from X, documents and tokens may be mixed from call to call."""
        try:
            return Reader(kind=Kind.TOKENS).read(estimator, X, also=Kind.DOCUMENTS)
        except OtherKindError:
            raise ValueError(
                "LexiconRNNClassifier takes text only: strings, or lists of tokens."
            ) from None

    def states(self, sequences: Sequences, extra_steps: int = 0) -> Ragged:
        """Each sequence's states, continued for some neutral steps after its last token."""
        x, takes_a_step = self._read_tokens(sequences)
        x = x.where(takes_a_step)
        padded = np.insert(x.values, np.repeat(x.offsets[1:], extra_steps), 0, axis=0)
        x = Ragged.from_lengths(padded, x.lengths + extra_steps)
        stack = Stack("elman", "relu", hidden_size=self.weights["layer0.bias"].size)
        rnn, states = stack.layers(), np.empty((len(x.values), stack.width))
        for batch in packed_batches(x.offsets):
            states[batch.tokens], _ = rnn(x.values[batch.tokens], Context(self.weights, batch))
        return x.with_values(states)

    def predict(self, sequences: Sequences, n_jobs: None = None) -> Floats:
        """(sequences, 1). One more step is taken, so that the last token's correction is made."""
        chunks = (self.states(chunk, extra_steps=1) for chunk in sequences.chunks(_CHUNK))
        return self._score(np.concatenate([each.values[each.offsets[1:] - 1] for each in chunks]))

    def running_scores(self, tokens: list[str]) -> Floats:
        """The score in the state after each token, and once more for the last."""
        text = Sequences(Kind.TOKENS, [tokens])
        n_steps = np.cumsum([*self._read_tokens(text)[1], 0])
        return np.vstack([[0.0], self._score(self.states(text).values)])[n_steps]

    def _read_tokens(self, sequences: Sequences) -> tuple[Ragged, Bools]:
        """Each token's x, and whether it takes a step: a stop word does only if it is listed.

        A phrase counts at its first token, so that an inverter before it applies. An inverting
        phrase acts from its last token.
        """
        tokens = self.tokenizer.verbatim(sequences).mapped(self.tokenizer.key)
        words, phrases = self.words.encode(tokens).values, self._phrases.find(tokens)
        x = self.inputs[words]
        x[phrases.tokens] = 0
        x[phrases.firsts, :2] = self.inputs[phrases.keys, :2]
        x[phrases.lasts, 2:] = self.inputs[phrases.keys, 2:]
        is_read = self.tokenizer.keeps(tokens) | (words != ABSENT)
        is_read[phrases.tokens] = True
        return tokens.index.with_values(x), is_read

    @cached_property
    def _phrases(self) -> Phrases:
        return Phrases(self.words.numbers)

    def _score(self, states: Floats) -> Floats:
        return self.sign * (states[:, :1] - states[:, 1:2]) + 0.0


@estimator_class("""
    X : array-like of length n_samples
        The texts, as strings or lists of tokens.
""")
class LexiconRNNClassifier(Classifier, Estimator[Wiring]):
    """A sentiment classifier that counts positive and negative words from your word lists.

    It is a ReLU Elman network with fixed weights, so it needs no labelled data and every hidden
    unit has a known meaning. It is deliberately simple: an inverter affects only the very next
    word, so "never very tasty" is positive.

    Parameters
    ----------
    positive, negative : list of str, default=()
        The positive and the negative words and phrases. Where several match, the longest counts.
    inverters : "english" or list of str, default="english"
        The negation words that flip the polarity of the next word. ``"english"`` is "not", "n't",
        "no", "never", "without", "hardly" and the like. Pass ``[]`` only to count.
    pos_label : str, int or None, default=None
        Which of the two classes in y is the positive one. By default, the one that sorts last.
    analyzer : {"word", "char", "whitespace"} or callable, default="word"
        How a document is split into tokens. Input that is already tokenised is not split again.
    lowercase : bool, default=True
        Whether to lower-case the tokens and the word lists.
    stop_words : "english", list of str or None, default=None
        Tokens to remove, unless they are in one of the word lists. An inverter skips over them to
        the next word.

    Attributes
    ----------
    classes_ : ndarray of shape (2,)
        The classes in y, or 0 and 1 if `fit` was called without y.
    weights_ : dict of str to ndarray
        The network's weights, named and shaped as in the trained estimators.

    Examples
    --------
    >>> from skrnn import LexiconRNNClassifier
    >>> model = LexiconRNNClassifier(positive=["tasty"], negative=["stale"])
    >>> model.fit().decision_function(["tasty", "never tasty", "never stale, just tasty"])
    array([ 1., -1.,  2.])
    >>> model.hidden_states(["never tasty ."])[0]
    array([[0., 0., 1., 0., 0.],
           [1., 0., 0., 0., 1.],
           [0., 1., 0., 0., 0.]])
    """

    positive: Words = ()
    negative: Words = ()
    inverters: Literal["english"] | Words = "english"
    pos_label: str | Whole | Flag | None = None
    analyzer: Analyzer = "word"
    lowercase: Flag = True
    stop_words: Literal["english"] | Words | None = None

    @all_or_nothing
    def fit(self, X: Any = None, y: Any = None) -> Self:
        """Build the network from the word lists.

        Parameters
        ----------
        X : array-like of length n_samples, default=None
            Texts, as strings or lists of tokens. They are only validated.
        y : array-like of shape (n_samples,), default=None
            Labels of two classes, used only to set `classes_`.
        """
        check_parameters(self)
        if not len(self.positive) and not len(self.negative):
            raise ValueError("There are no words to count: pass positive=, negative= or both.")
        if X is not None:
            sequences = Wiring.read(self, X)
            y = None if y is None else one_per_sample(y, sequences)
        self.classes_ = np.arange(2) if y is None else np.unique(checked_labels(y))
        classes = self.classes_.tolist()
        if len(classes) != 2:
            raise ValueError(f"Only binary classification is supported; y has {classes!r:.200}.")
        if self.pos_label not in (None, *classes):
            raise ValueError(f"pos_label={self.pos_label!r} is not one of the classes, {classes}.")
        self._model = self._wire(sign=-1 if self.pos_label == classes[0] else 1)
        return self

    def _wire(self, sign: int) -> Wiring:
        tokenizer = Tokenizer.from_parameters(self)
        whole = replace(tokenizer, stop_words=frozenset())
        english = [case(word) for word in _ENGLISH for case in (str.lower, str.capitalize)]
        inverters = english if isinstance(self.inverters, str) else self.inverters
        listed = self.positive, self.negative, inverters
        lists = [set(entry_keys(entries, whole)) for entries in listed]
        n_inputs, n_units = (3, 5) if lists[2] else (2, 2)
        words = sorted(set.union(*lists))
        inputs = np.array([[word in each for each in lists] for word in [*words, None]], float)
        weights = {
            "layer0.input": _U[:n_units, :n_inputs].T[None].copy(),
            "layer0.recurrent": _W[:n_units, :n_units].T[None].copy(),
            "layer0.bias": _B[None, :n_units].copy(),
        }
        return Wiring(tokenizer, Vocabulary(words), inputs[:, :n_inputs], weights, sign)

    def predict(self, X: Any) -> Array:
        """Predict each text's class: the one with the higher count, or ``classes_[0]`` in a tie."""
        is_second = self.decision_function(X) > 0
        return self.classes_[is_second.astype(int)]

    def decision_function(self, X: Any) -> Floats:
        """Return each text's word count for ``classes_[1]`` minus that for ``classes_[0]``."""
        return fitted_model(self).predict(Wiring.read(self, X))[:, 0]

    def hidden_states(self, X: Any) -> Array:
        """Return an object array of each text's hidden states, with shape (n_tokens, n_units).

        Units 0 and 1 count the positive and the negative words so far. With `inverters` there are
        three more, which flag an inverter, an inverted negative word and an inverted positive word.
        """
        return object_array(list(fitted_model(self).states(Wiring.read(self, X))))

    @property
    def weights_(self) -> dict[str, Floats]:
        return dict(fitted_model(self).weights)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        tags.input_tags.two_d_array = tags.target_tags.required = False
        tags.classifier_tags.multi_class = False
        return tags
