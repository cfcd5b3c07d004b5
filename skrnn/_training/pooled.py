"""One output for a whole sequence: what the classifier and the regressor share."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal, Self

from sklearn.utils import Tags

from skrnn._core.arrays import Floats
from skrnn._core.docstrings import shared_parameters
from skrnn._core.estimator import fitted_model
from skrnn._core.rules import Count, Fixed, Flag, Positive, Rate, Rule, one_of
from skrnn._features.tables.tabular import SharedTokens, TabularFeatures
from skrnn._features.text.learned_lexicon import LearnedLexicon
from skrnn._input.columns import ColumnType
from skrnn._input.reader import Reader
from skrnn._input.records import RecordReader
from skrnn._input.rows import is_sequence
from skrnn._input.sequences import Kind, Sequences
from skrnn._linear.base import HeadType, LinearModel
from skrnn._linear.blend import HeldOutScores
from skrnn._linear.mean_vector import MeanVector
from skrnn._linear.ngrams import Ngrams
from skrnn._linear.regression import Regression, RowFeatures
from skrnn._linear.tables import Columns, Similarities
from skrnn._nn.layer import chain
from skrnn._nn.stack import Stack
from skrnn._preprocessing.tables import TablePreprocessor
from skrnn._training.dataset import require_finite
from skrnn._training.model import Model
from skrnn._training.networks import POOLINGS, PooledNetwork
from skrnn._training.recipes import RECIPES, Recipe
from skrnn._training.samples import TrainingSet
from skrnn._training.supervised import SupervisedRNN

ColumnNames = Annotated[Collection[Any], Rule("a list of column names", is_sequence)]


@shared_parameters()
@dataclass(kw_only=True, repr=False, eq=False)
class PooledRNN(SupervisedRNN[HeadType]):
    """
    Parameters
    ----------
    pooling : {"max", "mean", "last", "attention"}, default=$
        How the hidden states of a sequence are combined into one vector. ``"last"`` takes the final
        state of each direction, and ``"attention"`` a mean with learned weights.
    text_columns : "auto" or list, default=$
        If X is a data frame, the names of its text columns; its other strings are then categories,
        numerals or dates. ``"auto"`` infers each column's type, by the rules in docs/tables.md.
    learned_lexicon : bool, default=$
        Whether to give the network what each token, and the n-grams that end at it, say about y in
        the training set, and to blend it with a linear model of n-grams. Without these, a small RNN
        trains more slowly and is less accurate than an SVM. Applies only to text and token ids.
    max_iter : "auto" or int, default=$
        The maximum number of epochs. ``"auto"`` is 100, except in a "short run": 1 to 3 with the
        learned lexicon (more on small data), or 50 to classify few series. See docs/training.md.
    early_stopping : "auto" or bool, default=$
        Whether to stop when the validation score stops improving, and restore the best epoch's
        weights. ``"auto"`` does so if `X_val` is given or, outside a short run (see `max_iter`), if
        there are at least 200 distinct samples (40 to forecast a slowly varying series).
    learning_rate : {"auto", "constant", "linear"}, default=$
        The learning rate schedule. ``"linear"`` decays to zero over the epochs, as ``"auto"`` does
        in a short run. Otherwise, and always in `partial_fit`, the rate is constant.
    learning_rate_init : "auto" or float, default=$
        The initial learning rate. ``"auto"`` is 0.012 in a short run on text, 0.015 in one on
        numeric sequences, and 0.006 otherwise.
    average : "auto" or bool, default=$
        Whether to predict with a running average of the weights over training. ``"auto"`` does so
        outside a short run.
    batch_size : "auto" or int, default=$
        The number of sequences in a mini-batch. A mini-batch has fewer if it would exceed 16,384
        tokens. ``"auto"`` is 32, less for a small data set, and up to 128 for a large multi-label
        one with the learned lexicon.
    dropout : "auto" or float, default=$
        The dropout probability for the inputs of each layer. ``"auto"`` is 0 for numeric input.
        Otherwise it is 0.15 in a short run, and outside one 0.25 with `embeddings` or 0.5 without.
    word_dropout : "auto" or float, default=$
        The probability that, in training, a token's embedding is replaced by zeros, as for an
        out-of-vocabulary token. ``"auto"`` is 0.1 in a short run without `embeddings`, and 0.3
        otherwise. With more than 500 samples, a pretrained encoder's vectors are dropped too, with
        up to about half this probability.
    min_count : "auto" or int, default=$
        A token that occurs fewer times than this gets no embedding. ``"auto"`` is 1 or, with the
        learned lexicon, which still uses such tokens, 1 more for every 4,000 tokens in X, up to 10.
        Unless you pass 1, a word or category of only one sample is kept as a hash, and not as text.

    Attributes
    ----------
    blend_ : dict
        The weights of the ``"network"`` and the ``"linear"`` model in the scores. On text, `fit`
        measures them on held-out rows. They need not sum to 1: a smaller sum moves the predictions
        towards the mean of y. In a forecast the network learns the linear model's residuals, and
        its weight is their size: an array, if there are several outputs.
    column_types_ : dict
        Maps each column's name to its type: ``"text"``, ``"category"``, ``"number"`` or, for a row
        number, ``"ignored"``. Defined only if X was a data frame with several columns.
    """

    pooling: Fixed[Annotated[str, one_of(POOLINGS)]] = "max"
    text_columns: Fixed[Literal["auto"] | ColumnNames] = "auto"
    hidden_size: Fixed[Count] = 32
    embedding_size: Fixed[Count] = 32
    learned_lexicon: Fixed[Flag] = True
    word_dropout: Literal["auto"] | Rate = "auto"  # type: ignore[assignment]
    learning_rate: Literal["auto", "constant", "linear"] = "auto"  # type: ignore[assignment]
    learning_rate_init: Literal["auto"] | Positive = "auto"  # type: ignore[assignment]
    average: Literal["auto"] | Flag = "auto"  # type: ignore[assignment]

    def _reader(self, X: Any) -> Reader:
        listed = None if isinstance(self.text_columns, str) else list(self.text_columns)
        may_be_records = self.input_type in ("auto", "features") or listed is not None
        return (may_be_records and RecordReader.of(X, listed)) or super()._reader(X)

    @property
    def column_types_(self) -> dict[Any, ColumnType]:
        reader = fitted_model(self).reader
        if isinstance(reader, RecordReader):
            return reader.types
        if reader.kind is Kind.TABLE and hasattr(self, "feature_names_in_"):
            return dict.fromkeys(self.feature_names_in_.tolist(), "number")
        raise AttributeError("column_types_ needs a fit on a data frame with several columns.")

    def _network(self, stack: Stack, head: HeadType) -> PooledNetwork:
        return PooledNetwork(stack, self.pooling)

    def _linear_models(self, model: Model, sequences: Sequences) -> list[LinearModel]:
        preprocessor, features = model.preprocessor, list[RowFeatures]()
        if not (preprocessor.has_tokens and self.pooling):
            return []
        features += [MeanVector()] * bool(preprocessor.encoder)
        if model.featurizer(LearnedLexicon):
            features.append(Ngrams(model.head.n_outputs))
            features += [Similarities()] * bool(model.featurizer(SharedTokens))
            if isinstance(preprocessor, TablePreprocessor) and (
                preprocessor.numbers or preprocessor.categories
            ):
                features.append(Columns(TabularFeatures.of(preprocessor, self.embedding_size)))
        return [Regression.of(each, model.head.n_outputs) for each in features]

    def _needs_held_out_scores(self, model: Model[HeadType]) -> bool:
        """A warm start keeps its blend: the model may have seen the rows that would measure it."""
        return bool(model.linear_models) and not (model.baseline or self._history.n_rows)

    def _measured(self, model: Model, data: TrainingSet, held: HeldOutScores) -> dict[str, Any]:
        if not PooledRNN._needs_held_out_scores(self, model):
            return {"_model": model}
        intercept = model.head.intercept(data.targets, data.weights)
        blend = held.best_blend(model.head, intercept, model.prior_odds)
        return {"_model": replace(model, blend=blend)}

    def _text_recipe(self, name: str) -> Recipe:
        """With `pooling="last"`, the last state must come from the whole text."""
        return replace(RECIPES[name], max_steps=None) if self.pooling == "last" else RECIPES[name]

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, *, X_val: Any = None, y_val: Any = None
    ) -> Self:
        """Train the network on X and y.

        Parameters
        ----------
        X : array-like of length n_samples
            The training samples: strings, lists of tokens or token ids, numeric sequences, a table
            of features, or a data frame of text, categories and numbers. docs/input.md lists the
            accepted forms.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
            The targets. The classifier takes the class of each sample or, for multi-label
            classification, a 0/1 indicator matrix (dense, sparse or a data frame) with one column
            per label. The regressor takes numbers or, with ``pooling=None``, one array of shape
            (n_steps,) or (n_steps, n_outputs) per sample, with NaN for unknown targets.
        sample_weight : array-like of shape (n_samples,), default=None
            The weight of each sample. A weight of n is equivalent to n copies.
        y_val : array-like, default=None
            The targets of `X_val`. Pass both or neither.
        """
        return self._fit(X, y, sample_weight, X_val, y_val)

    def embed(self, X: Any) -> Floats:
        """Return the top layer's pooled states, of shape (n_samples, n_directions * hidden_size).

        For a regressor with ``pooling=None``, use `hidden_states` instead.
        """
        model = fitted_model(self)
        if not isinstance(model.network, PooledNetwork):
            raise ValueError("embed is not available with pooling=None. Use hidden_states.")
        pooled = chain(model.inputs, model.stack.layers(), model.network.pool())
        return require_finite(model.run(model.read(self, X), pooled, "rows", self.n_jobs).values)

    def _scores(self, X: Any) -> Floats:
        return fitted_model(self).predict(self._model.read(self, X), self.n_jobs)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
