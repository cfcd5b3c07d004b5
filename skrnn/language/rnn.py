"""RNNLanguageModel: a recurrent network that predicts the next token."""

from dataclasses import dataclass
from typing import Any, Literal, Self

from skrnn._core.arrays import Array, Ragged, object_array
from skrnn._core.callbacks import reported_fit, with_callbacks
from skrnn._core.docstrings import inherit_docstring
from skrnn._core.estimator import fitted_model
from skrnn._core.parameters import check_value
from skrnn._core.rules import Count, Fixed, Flag, Fraction, Function, NonNegative, Positive, Rate
from skrnn._core.threads import one_blas_thread
from skrnn._features.vectors import Pretrained
from skrnn._input.streams import without_line_ends
from skrnn._training.auto import Auto
from skrnn._training.base import TrainedRNN, Validation, with_model
from skrnn._training.call import Call
from skrnn._training.trainer import epoch_rng
from skrnn.language._base import LanguageModel
from skrnn.language._codec import Codec, tokenizer_of
from skrnn.language._holdout import as_if_unseen, hold_out
from skrnn.language._model import Model
from skrnn.language._rnn.auto import auto_for
from skrnn.language._rnn.cache import DEFAULT_SETTINGS, CachedModel, CacheSize
from skrnn.language._rnn.model import RecurrentModel
from skrnn.language._rnn.objective import NextSymbol
from skrnn.language._symbols import in_canonical_order, without_ends
from skrnn.text.contextual import ContextualVectors
from skrnn.text.parameters import Analyzer

_TOKENS_PER_SENTENCE = 25
"""A book counts as so many rows, where their number decides the batch size or early stopping."""


@inherit_docstring
@dataclass(kw_only=True, repr=False, eq=False)
class RNNLanguageModel(LanguageModel[RecurrentModel], TrainedRNN[RecurrentModel]):
    """A recurrent language model over words or characters.

    Each sequence of X starts from a fresh state, which is then carried along all of it. To carry
    the state across sentences, pass them as one sequence: a whole book trains as fast as its
    sentences would, and in bounded memory.

    Parameters
    ----------
    tie_embeddings : bool, default=$
        Whether the softmax uses the embedding as its weights. If `hidden_size` and
        `embedding_size` differ, a learned projection joins them.
    n_sampled : int or None, default=$
        In training, each token is set against about this many negative samples, drawn anew for
        each update. None uses the whole vocabulary, as scoring always does.
    cache_size : int, default=$
        Mix in what followed like states in the last so many steps of the sequence (Grave, Joulin &
        Usunier, 2017). 500 suits documents, where words recur. It takes no part in training, so
        it can be changed after `fit`.
    max_iter : "auto" or int, default=$
        The most epochs. "auto" is 8, or up to 100 where it takes more to make 1,000 updates.
    batch_size : "auto" or int, default=$
        The sequences in an update. "auto" is 32: less for a short text, and up to 96 for one of
        over 240,000 tokens. A sequence of more than 256 to 2,048 tokens, by the size of the text,
        is cut into stretches to fill them.
    learning_rate_init : "auto" or float, default=$
        The first learning rate. "auto" is 0.006, and up to 0.0104 with those larger batches.
    bptt_steps : int or None, default=$
        The most steps in an update. The state is carried from one such window into the next,
        and the gradient is not. None makes one window of each stretch.
    dropout : "auto" or float, default=$
        The share of inputs dropped at each layer and at the softmax. "auto" is 0.25; 0.2 if X has
        50 tokens for each in the vocabulary; and 0.1 if it has 1,000, as characters soon do.
    word_dropout : float, default=$
        The share of tokens that read nothing from the embedding.
    embeddings : path, WordVectors or None, default=$
        Pretrained vectors for the words of the vocabulary, which are read beside the learned
        embedding and never changed. A path is read at `fit`, and the model keeps the table.
    early_stopping : "auto" or bool, default=$
        Whether to stop by the score on held-out text, and restore the best epoch. "auto" does if
        `X_val` is given or X has 5,000 tokens. From 720,000 it trains on all of X instead, unless
        there is a cache or a parameter says when to stop. Then the training loss is watched.
    validation_fraction : "auto" or float, default=$
        The share of tokens held out for that, unless `X_val` is given. "auto" is a tenth, up to
        20,000 tokens.
    scoring : "loss" or callable, default=$
        The held-out score: that of the `score` method, or ``scoring(estimator, X, None)``.

    Attributes
    ----------
    weights_ : dict of str to ndarray
        The network's arrays by name; docs/language-models.md gives their shapes.
    cache_sharpness_, cache_weight_ : float
        How much the cache prefers the most like states, and its share of the probability. With a
        cache, `fit` chooses them on the held-out text. Otherwise they are 8 and 0.1.
    loss_curve_ : list of float
        Each epoch's mean training loss per token. Sampling makes it lower than the exact loss.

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
    min_count: Fixed[Count] = 1
    max_vocab: Fixed[Count | None] = None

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

    @property
    def cache_sharpness_(self) -> float:
        return self._with_cache().sharpness

    @property
    def cache_weight_(self) -> float:
        return self._with_cache().weight

    def _auto(self, model: RecurrentModel, call: Call) -> Auto:
        return auto_for(self, model.codec.n_symbols, call, has_cache=self.cache_size > 0)

    def fit(self, X: Any, y: Any = None, *, X_val: Any = None, y_val: Any = None) -> Self:
        """Train on X: documents, lists of tokens, or sequences of integers.

        `X_val` is the held-out text for early stopping. `y` and `y_val` are ignored.
        """
        X, X_val = map(self._further_rows if self.warm_start else without_line_ends, (X, X_val))
        return self._fit(X, y, partial=False, X_val=X_val, y_val=y_val)

    def partial_fit(self, X: Any, y: Any = None) -> Self:
        """Train for one pass over X. The first call fixes the vocabulary: see `vocabulary`."""
        return self._fit(self._further_rows(X), y, partial=True)

    def hidden_states(self, X: Any) -> Array:
        """Return the top layer's state after each token.

        Returns
        -------
        ndarray of shape (n_samples,), dtype object
            For each sequence, an array of shape (n_tokens, hidden_size).
        """
        with one_blas_thread():
            states = map(fitted_model(self).hidden_states, self._texts(X))
            return object_array([row for chunk in states for row in chunk])

    @reported_fit
    def _fit(self, X: Any, y: Any, partial: bool, **validation: Any) -> Self:
        if model := self._begin(partial):
            tokens = model.codec.tokenize(model.read(self, X))
        else:
            codec, tokens = Codec.first_read(self, X, tokenizer_of(self))
            model = self._new_model(codec.with_vocabulary(tokens.counts(), self))
        text = in_canonical_order(model.codec.encode(tokens))
        held = self._validation_text(model.codec, validation.get("X_val"))
        self._learn(model, text, held, partial, X=X, y=y, **validation)
        return self

    @with_callbacks
    def _fit_text(self, codec: Codec, text: Ragged, held: Ragged | None) -> None:
        """Fit on a text that has been read already, as a member of a mixture."""
        self._begin(partial=False)
        self._learn(self._new_model(codec), text, held, partial=False, X=None, y=None)

    def _new_model(self, codec: Codec) -> RecurrentModel:
        if isinstance(self.embeddings, ContextualVectors):
            raise ValueError(
                "A language model cannot read ContextualVectors, which would show it the words "
                "that it has to predict. Pass WordVectors, or leave embeddings=None."
            )
        vectors = next((f.vectors for f in Pretrained.of(self.embeddings, codec.kind)), None)
        stack = self._stack(bidirectional=False)
        return RecurrentModel(codec, stack, self.embedding_size, self.tie_embeddings, vectors, {})

    def _learn(
        self, model: RecurrentModel, text: Ragged, held: Ragged | None, partial: bool, **data: Any
    ) -> None:
        n_rows, seed = len(text.values) // _TOKENS_PER_SENTENCE, self._run.seed
        call = self._count_call(partial, held is not None, max(n_rows, 1), len(text.values))
        if self._auto(model, call).holds_out(self, call):
            text, held = hold_out(text, self.validation_fraction, epoch_rng(seed))
            if held is None:
                raise ValueError(
                    "X is too short to hold any of it out. Pass X_val, or early_stopping=False."
                )
            held = as_if_unseen(held, text)
        n_sampled = self.n_sampled or model.codec.n_symbols
        objective = NextSymbol(model, text, n_rows, n_sampled, self.bptt_steps)
        if not model.weights:
            model, self._cache_settings = model.initialised(text, epoch_rng(seed)), DEFAULT_SETTINGS
        validation = None if held is None else self._validation(model.codec, held)
        self._train(model, objective, validation, call, **data)
        if self.cache_size and held is not None:
            with one_blas_thread():
                self._cache_settings = self._with_cache().likeliest_settings(held)

    def _predictor(self) -> Model:
        check_value("cache_size", self.cache_size, CacheSize)
        return self._with_cache() if self.cache_size else fitted_model(self)

    def _with_cache(self) -> CachedModel:
        return CachedModel(fitted_model(self), self.cache_size, *self._cache_settings)

    def _validation(self, codec: Codec, held: Ragged) -> Validation[RecurrentModel]:
        if isinstance(self.scoring, str):
            return lambda model: model.mean_log_prob(held, self.n_jobs)
        scorer, X = self.scoring, codec.decode(without_ends(held))
        return lambda model: float(scorer(with_model(self, model), X, None))
