"""SequenceVectorizer: text to sequences of token ids."""

from typing import Any, Self

import numpy as np
from sklearn.base import OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags

from skrnn._core.arrays import Array, object_array
from skrnn._core.callbacks import CallbackSupportMixin, single_task_fit
from skrnn._core.docstrings import estimator_class
from skrnn._core.estimator import Estimator, fitted_model
from skrnn._input.reader import Reader
from skrnn._input.sequences import Kind
from skrnn._input.text import as_text
from skrnn._persistence.parts import saved_part
from skrnn.text.parameters import TextParameters, grow_vocabulary
from skrnn.text.tokens import Tokenizer, Tokens
from skrnn.text.vocabulary import Vocabulary

UNKNOWN_TOKEN = "<unk>"


@saved_part("token_ids", "reader tokenizer vocabulary")
class _TokenIds:
    reader: Reader
    tokenizer: Tokenizer
    vocabulary: Vocabulary


@estimator_class("""
    X : list of str, list of lists of str, or list of integer sequences
        The documents, raw or tokenised. After `fit`, they must be in the form that it was given.
""")
class SequenceVectorizer(
    TextParameters, CallbackSupportMixin, TransformerMixin, Estimator[_TokenIds]
):
    """Turn documents or lists of tokens into sequences of token ids, keeping their order.

    Ids start at 1, in order of decreasing frequency, and 0 stands for any out-of-vocabulary token.
    The RNN estimators accept text directly, and are more accurate when given the words. Use this
    transformer only if an intermediate step needs a numeric column, or to share one tokenisation
    between estimators.

    Attributes
    ----------
    vocabulary_ : dict
        The id of each token in the vocabulary.
    n_features_in_ : int
        The number of columns of ``X``, if it was a table of integers.
    feature_names_in_ : ndarray of str
        The names of that table's columns, if it had any.

    Examples
    --------
    >>> from skrnn import SequenceVectorizer
    >>> vectorizer = SequenceVectorizer().fit(["A good film", "a bad film"])
    >>> ids = vectorizer.transform(["a dull film"])
    >>> ids.shape, ids[0, 0]
    ((1, 1), array([1, 0, 2], dtype=int32))
    >>> vectorizer.inverse_transform(ids)
    [['a', '<unk>', 'film']]
    """

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the vocabulary."""
        self._fit(X, y)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Array:
        """Learn the vocabulary and `transform` the documents, tokenising them only once."""
        return self._ids(self._fit(X, y))

    def transform(self, X: Any) -> Array:
        """Convert documents to int32 arrays of token ids, in an (n_samples, 1) object array.

        If `X` is a 2-D table of integers, the result is a 2-D table of ids.
        """
        sequences = fitted_model(self).reader.read(self, X)
        return self._ids(self._model.tokenizer(as_text(self, sequences)))

    def inverse_transform(self, X: Any) -> list[list[Any]]:
        """Convert sequences of token ids back to lists of tokens, with ``"<unk>"`` for the id 0.

        Parameters
        ----------
        X : ndarray of shape (n_samples, 1), or list of integer sequences
            Token ids, as returned by `transform`.
        """
        tokens = [UNKNOWN_TOKEN, *fitted_model(self).vocabulary.numbers]
        rows = Reader("tokens", kind=Kind.IDS).read(self, X).rows
        for i, ids in enumerate(rows):
            if np.any((ids < 0) | (ids >= len(tokens))):
                raise ValueError(f"X[{i}] holds an id outside 0 to {len(tokens) - 1}.")
        return [[tokens[number] for number in ids] for ids in rows]

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Return the array ``["token_ids"]`` or, for a table of integers, its columns' names.

        Parameters
        ----------
        input_features : array-like of str or None, default=None
            The names of the input columns. Used only if `fit` was given a table of integers.
        """
        if fitted_model(self).reader.kind is Kind.TABLE:
            return OneToOneFeatureMixin.get_feature_names_out(self, input_features)
        return object_array(["token_ids"])

    @property
    def vocabulary_(self) -> dict[Any, int]:
        return {token: number + 1 for token, number in self._model.vocabulary.numbers.items()}

    @single_task_fit
    def _fit(self, X: Any, y: Any) -> Tokens:
        sequences, tokenizer = Reader().read(self, X), Tokenizer.from_parameters(self)
        tokens = tokenizer(as_text(self, sequences))
        vocabulary = grow_vocabulary(Vocabulary(), tokens.counts(), self, tokenizer.key)
        self._model = _TokenIds(Reader().fitted_to(sequences), tokenizer, vocabulary)
        return tokens

    def _ids(self, tokens: Tokens) -> Array:
        numbers = self._model.vocabulary.encode(tokens)
        ids = numbers.with_values(numbers.values + 1)
        if self._model.reader.kind is Kind.TABLE:
            return ids.values.reshape(len(ids), -1)
        return object_array(list(ids))[:, None]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.categorical = tags.input_tags.positive_only = True
        tags.transformer_tags.preserves_dtype = []
        return tags
