"""RNNLanguageModel: a recurrent network that predicts the next token."""

from dataclasses import replace
from typing import Any, Literal, Self

from skrnn._core.arrays import Array, Ragged, object_array
from skrnn._core.callbacks import reported_fit, with_callbacks
from skrnn._core.docstrings import estimator_class
from skrnn._core.estimator import fitted_model
from skrnn._core.parameters import check_value
from skrnn._core.reporting import progress_bar
from skrnn._core.rules import Count, Fixed, Flag, Fraction, Function, NonNegative, Positive, Rate
from skrnn._core.threads import one_blas_thread
from skrnn._features.text.rare_tokens import count_with_rare
from skrnn._features.text.vectors import Pretrained
from skrnn._input.streams import without_line_ends
from skrnn._preprocessing.rows import Rows
from skrnn._training.base import TrainedRNN, Validation
from skrnn._training.recipes import RECIPES, Problem, Recipe
from skrnn._training.trainer import epoch_rng
from skrnn.language._base import LanguageModel
from skrnn.language._codec import Codec, tokenizer_of
from skrnn.language._holdout import hold_out_text
from skrnn.language._model import SymbolModel
from skrnn.language._rnn.cache import DEFAULT_SETTINGS, CachedModel, CacheSize
from skrnn.language._rnn.model import RecurrentModel
from skrnn.language._rnn.objective import NextSymbol
from skrnn.language._rnn.windows import training_windows
from skrnn.language._symbols import in_canonical_order, without_ends
from skrnn.text.contextual import ContextualVectors
from skrnn.text.parameters import Analyzer

_TOKENS_PER_SENTENCE = 25
"""Converts tokens to a nominal number of rows, for choosing the batch size and early stopping."""


@estimator_class()
class RNNLanguageModel(LanguageModel[RecurrentModel], TrainedRNN[RecurrentModel]):
    """A recurrent language model over words or characters.

    Each sequence starts from the initial hidden state, and the state is carried along the whole
    sequence. To carry the state across sentences, join them into one sequence. A whole book trains
    as fast as its separate sentences would, and in bounded memory.

    Parameters
    ----------
    tie_embeddings : bool, default=$
        Whether the softmax layer shares its weights with the embedding. If `hidden_size` and
        `embedding_size` differ, a learned projection maps one to the other.
    n_sampled : int or None, default=$
        The approximate number of negative samples in the sampled softmax, drawn anew for each
        update. None trains with the full softmax. Scoring always uses the full softmax.
    cache_size : int, default=$
        The number of recent hidden states in the continuous cache (Grave, Joulin & Usunier, 2017),
        which raises the probability of tokens that followed similar states earlier in the sequence.
        0 disables the cache; 500 suits whole documents, in which words recur. The cache is not used
        in training, so its size can be changed after `fit`.
    max_iter : "auto" or int, default=$
        The maximum number of epochs. ``"auto"`` is 8, or more (up to 100) if that is needed to
        reach 1,000 updates.
    batch_size : "auto" or int, default=$
        The number of sequences per mini-batch. ``"auto"`` is 32, but smaller for a short text, and
        up to 96 for a text of over 240,000 tokens. To fill the mini-batches, long sequences are
        split into segments of at most 256 to 2,048 tokens, depending on the size of the text.
    learning_rate_init : "auto" or float, default=$
        The initial learning rate. ``"auto"`` is 0.006, rising to 0.0104 as the automatic batch size
        for a large text rises to 96.
    bptt_steps : int or None, default=$
        The maximum number of time steps in a window of truncated backpropagation through time. The
        hidden state is carried from one window to the next, but the gradient is not. None treats
        each segment (see `batch_size`) as one window.
    dropout : "auto" or float, default=$
        The dropout rate on the input of each layer and of the softmax. ``"auto"`` is 0.25, falling
        to 0.2 if `X` has at least 50 tokens per vocabulary entry, and to 0.1 if it has at least
        1,000, as is usual for characters.
    word_dropout : float, default=$
        The fraction of input tokens whose embedding is dropped during training.
    embeddings : path, WordVectors or None, default=$
        Pretrained vectors for the words in the vocabulary. They are frozen, and concatenated with
        the learned embedding. A path is loaded during `fit`, and the model stores the vectors.
    early_stopping : "auto" or bool, default=$
        Whether to stop when the validation score stops improving, and restore the best epoch.
        ``"auto"`` does so if `X_val` is given or `X` has at least 5,000 tokens. From 720,000
        tokens, ``"auto"`` trains on all of `X` instead, unless you use a cache. Without early
        stopping, the training loss is monitored.
    validation_fraction : "auto" or float, default=$
        The fraction of tokens held out for early stopping, unless `X_val` is given. ``"auto"`` is a
        tenth, up to 20,000 tokens.
    scoring : "loss" or callable, default=$
        The validation score. ``"loss"`` is the negative log of `perplexity`. A callable is called
        as ``scoring(estimator, X, None)``.

    Attributes
    ----------
    weights_ : dict of str to ndarray
        The network's weights by name. Their shapes are listed in docs/training.md.
    cache_sharpness_ : float
        How strongly the cache favours the most similar states. It is tuned on the validation set if
        `fit` has both a cache and a validation set, and is 8 otherwise.
    cache_weight_ : float
        The cache's weight in the predicted probability. It is tuned together with
        `cache_sharpness_`, and is 0.1 if it was not tuned.
    loss_curve_ : list of float
        Each epoch's mean training loss per token. A sampled softmax's is below the exact loss.

    See Also
    --------
    NGramLanguageModel : Fits in seconds, scores far faster, and reads and writes ARPA files.

    Examples
    --------
    >>> from skrnn import RNNLanguageModel
    >>> lines = ["we are here", "here we are", "we do not sing old songs"]
    >>> model = RNNLanguageModel(hidden_size=32, embedding_size=32, random_state=0).fit(lines)
    >>> model.predict(["we do not"])
    array(['sing'], dtype=object)
    >>> model.sample(prompt="we do", temperature=0)
    ['we do not sing old songs']
    """

    analyzer: Fixed[Analyzer] = "whitespace"
    lowercase: Fixed[Flag] = False
    max_vocab: Count | None = None

    hidden_size: Fixed[Count] = 256
    embedding_size: Fixed[Count] = 256
    tie_embeddings: Fixed[Flag] = True
    n_sampled: Count | None = 640
    cache_size: CacheSize = 0

    word_dropout: Rate = 0.0
    alpha: NonNegative = 3e-5
    learning_rate: Literal["constant", "linear"] = "linear"
    learning_rate_init: Literal["auto"] | Positive = "auto"  # type: ignore[assignment]
    max_grad_norm: Positive | None = 1.0
    bptt_steps: Count | None = 35
    validation_fraction: Literal["auto"] | Fraction = "auto"  # type: ignore[assignment]
    scoring: Literal["loss"] | Function = "loss"

    _cache_settings = DEFAULT_SETTINGS
    _rare = None  # the occurrences of tokens that have yet to reach `min_count`

    @property
    def cache_sharpness_(self) -> float:
        return self._with_cache().sharpness

    @property
    def cache_weight_(self) -> float:
        return self._with_cache().weight

    def _recipe(self, model: RecurrentModel, data: Problem) -> Recipe:
        return RECIPES["language model with a cache" if self.cache_size else "language model"]

    def fit(self, X: Any, y: Any = None, *, X_val: Any = None, y_val: Any = None) -> Self:
        """Train the network on `X`.

        Parameters
        ----------
        X : list, array-like, iterable or open text file
            The training sequences: strings, lists of tokens or sequences of integers.
        """
        X, X_val = map(self._incremental_rows if self.warm_start else without_line_ends, (X, X_val))
        return self._fit(X, y, partial=False, X_val=X_val, y_val=y_val)

    def partial_fit(self, X: Any, y: Any = None) -> Self:
        """Train the network for one epoch on `X`.

        A new word joins the vocabulary when it reaches `min_count` over all calls, until there are
        `max_vocab` words. A warm start adds words in the same way.
        """
        return self._fit(self._incremental_rows(X), y, partial=True)

    def hidden_states(self, X: Any) -> Array:
        """Return an object array of each sequence's top-layer states: (n_tokens, hidden_size)."""
        with one_blas_thread():
            states = map(fitted_model(self).hidden_states, self._texts(X))
            return object_array([row for chunk in states for row in chunk])

    @reported_fit
    def _fit(self, X: Any, y: Any, partial: bool, **validation: Any) -> Self:
        if model := self._begin(partial):
            tokens = model.codec.tokenize(model.read(self, X))
        else:
            codec, tokens = Codec.first_read(self, X, tokenizer_of(self))
            model = self._new_model(codec)
        rows, known = Rows(tokens), model.codec.vocabulary
        counts, self._rare = count_with_rare(tokens, rows, self._rare, known, self.min_count)
        model = replace(model, codec=model.codec.with_vocabulary(counts, self))
        text = in_canonical_order(model.codec.encode(tokens))
        held = self._validation_text(model.codec, validation.get("X_val"))
        self._learn(model, text, held, partial, X=X, y=y, **validation)
        return self

    @with_callbacks
    def _fit_text(self, codec: Codec, text: Ragged, held: Ragged | None) -> None:
        """Fit on already encoded text, as a member of a mixture."""
        self._begin(partial=False)
        with progress_bar(self.verbose):
            self._learn(self._new_model(codec), text, held, partial=False, X=None, y=None)

    def _new_model(self, codec: Codec) -> RecurrentModel:
        if isinstance(self.embeddings, ContextualVectors):
            raise ValueError(
                "A language model cannot use ContextualVectors, which would show it the words "
                "that it has to predict. Pass WordVectors, or leave embeddings=None."
            )
        vectors = next((f.vectors for f in Pretrained.of(self.embeddings, codec.kind)), None)
        self._cache_settings, self._rare = DEFAULT_SETTINGS, None
        stack = self._stack(bidirectional=False)
        return RecurrentModel(codec, stack, self.embedding_size, self.tie_embeddings, vectors, {})

    def _learn(
        self, model: RecurrentModel, text: Ragged, held: Ragged | None, partial: bool, **data: Any
    ) -> None:
        problem, seed = self._problem(model, text), self._history.seed
        config = self._plan(model, problem, partial, held is not None)
        if config.early_stopping and held is None:
            fraction = config.validation_fraction
            text, held = hold_out_text(text, fraction, epoch_rng(seed), model.n_trained)
            if held is None:
                raise ValueError(
                    "X is too short to hold out a validation set. Pass X_val, or set "
                    "early_stopping=False."
                )
        n_sampled = self.n_sampled or model.codec.n_symbols
        objective = NextSymbol(model, text, n_sampled, self.bptt_steps)
        n_earlier = self._history.n_rows * _TOKENS_PER_SENTENCE
        model = model.initialised(text, n_earlier, epoch_rng(seed, self.n_iter_))
        validation = None if held is None else self._validation(model.codec, held)
        self._train(model, objective, config, problem.n_rows, validation, **data)
        if self.cache_size and held is not None:
            with one_blas_thread():
                self._cache_settings = self._with_cache().tuned_settings(held)

    def _problem(self, model: RecurrentModel, text: Ragged) -> Problem:
        n_rows, steps = max(len(text.values) // _TOKENS_PER_SENTENCE, 1), type(self).bptt_steps
        return Problem(
            n_rows,
            len(text.values),
            model.codec.n_symbols,
            lambda size: len(training_windows(text.offsets, size, steps, epoch_rng(0))),
            self.n_shards,
            has_embedding=True,
            has_pretrained_vectors=self.embeddings is not None,
        )

    def _predictor(self) -> SymbolModel:
        check_value("cache_size", self.cache_size, CacheSize)
        return self._with_cache() if self.cache_size else fitted_model(self)

    def _with_cache(self) -> CachedModel:
        return CachedModel(fitted_model(self), self.cache_size, *self._cache_settings)

    def _validation(self, codec: Codec, held: Ragged) -> Validation:
        if isinstance(self.scoring, str):
            return lambda estimator: fitted_model(estimator).mean_log_prob(held, self.n_jobs)
        scorer, X = self.scoring, codec.decode(without_ends(held))
        return lambda estimator: float(scorer(estimator, X, None))
