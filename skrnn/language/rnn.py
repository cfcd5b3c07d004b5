"""RNNLanguageModel: a recurrent network that predicts the next token."""

from dataclasses import dataclass
from typing import Any, ClassVar, Literal, Self

from skrnn._core.arrays import Array
from skrnn._core.callbacks import with_callbacks
from skrnn._core.docstrings import inherit_docstring
from skrnn._core.estimator import all_or_nothing
from skrnn._core.parameters import Count, Flag, Fraction, Function, NonNegative, Positive, Rate
from skrnn._core.ragged import Ragged, object_array
from skrnn._core.threads import one_blas_thread
from skrnn._input.sequences import Kind
from skrnn._training.base import TrainedRNN, Validation
from skrnn._training.encoders import load_pretrained
from skrnn.language._base import LanguageModel
from skrnn.language._codec import FIRST_TOKEN, Codec, in_canonical_order, without_ends
from skrnn.language._holdout import as_if_unseen, hold_out
from skrnn.language._rnn.model import Network
from skrnn.language._rnn.objective import NextSymbol
from skrnn.text.tokens import Tokenizer
from skrnn.text.vectors import WordVectors

_TOKENS_IN_SENTENCE = 25
"""A book counts as so many rows, where their number decides the batch size or early stopping."""


@inherit_docstring
@dataclass(kw_only=True, repr=False, eq=False)
class RNNLanguageModel(LanguageModel, TrainedRNN):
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
        In training, each token is told from about this many others, drawn anew for each update.
        None uses the whole vocabulary, as scoring always does.
    max_iter : "auto" or int, default=$
        The most epochs. "auto" is 8, or up to 100 where it takes more to make 1,000 updates.
    batch_size : "auto" or int, default=$
        The sequences in an update. "auto" is 32, or less for a short text. A sequence of more
        than 256 to 2,048 tokens, by the size of the text, is cut into stretches to fill them.
    bptt_steps : int or None, default=$
        The most steps in an update. The state is carried from one such window into the next,
        and the gradient is not. None makes one window of each stretch.
    dropout : "auto" or float, default=$
        The share of inputs dropped at each layer and at the softmax. "auto" is 0.25.
    word_dropout : float, default=$
        The share of tokens that read nothing from the embedding.
    embeddings : path, WordVectors or None, default=$
        Pretrained vectors for the words of the vocabulary, which are read beside the learned
        embedding and never changed. A path is read at `fit`, and the model keeps the table.
    early_stopping : "auto" or bool, default=$
        Whether to stop by the score on held-out text, and restore the best epoch. "auto" does if
        `X_val` is given or X has 5,000 tokens. If not, the training loss is watched.
    validation_fraction : "auto" or float, default=$
        The share of tokens held out for that, unless `X_val` is given. "auto" is a tenth, up to
        20,000 tokens.
    scoring : "loss" or callable, default=$
        The held-out score: that of the `score` method, or ``scoring(estimator, X, None)``.

    Attributes
    ----------
    weights_ : dict of str to ndarray
        The network's arrays by name; docs/language-models.md gives their shapes.
    loss_curve_ : list of float
        Each epoch's mean training loss a token. Sampling makes it lower than the exact loss.
    word_vectors_ : WordVectors
        The learned embedding of each known word, if X held text.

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

    analyzer: Literal["word", "char", "whitespace"] | Function = "whitespace"
    lowercase: Flag = False
    max_vocab: Count | None = None

    hidden_size: Count = 256
    embedding_size: Count = 256
    tie_embeddings: Flag = True
    n_sampled: Count | None = 256

    word_dropout: Rate = 0.0
    alpha: NonNegative = 1e-5
    learning_rate: Literal["constant", "linear"] = "linear"
    learning_rate_init: Positive = 0.006
    max_grad_norm: Positive | None = 1.0
    bptt_steps: Count | None = 35
    validation_fraction: Literal["auto"] | Fraction = "auto"  # type: ignore[assignment]
    scoring: Literal["loss"] | Function = "loss"

    _model_class = Network
    _AUTO_EPOCHS: ClassVar[int] = 8
    _TEXT_DROPOUT: ClassVar[float] = 0.25
    _FIXED_ONCE_FITTED = (*TrainedRNN._FIXED_ONCE_FITTED, "tie_embeddings")

    def fit(self, X: Any, y: Any = None, *, X_val: Any = None, y_val: Any = None) -> Self:
        """Train on X: documents, lists of tokens, or sequences of integers.

        `X_val` is the held-out text for early stopping. `y` and `y_val` are ignored.
        """
        self._fit(X, X_val, partial=False)
        return self

    def partial_fit(self, X: Any, y: Any = None) -> Self:
        """Train for one pass over X. The first call fixes the vocabulary: see `vocabulary`."""
        self._fit(X, None, partial=True)
        return self

    def hidden_states(self, X: Any) -> Array:
        """Return the top layer's state after each token.

        Returns
        -------
        ndarray of shape (n_samples,), dtype object
            For each sequence, an array of shape (n_tokens, hidden_size).
        """
        rows: list[Array] = []
        for text in self._texts(X):
            with one_blas_thread():
                states = text.with_values(self._model.hidden_states(text))
            rows += [row[1:] for row in states]  # the first has read only the start marker
        return object_array(rows)

    @property
    def word_vectors_(self) -> WordVectors:
        codec = self._fitted().codec
        if codec.kind is Kind.IDS:
            raise AttributeError("word_vectors_ exists only after a fit on text.")
        return WordVectors(codec.vocabulary.numbers, self._model.weights["embedding"][FIRST_TOKEN:])

    def _stack_inputs(self, X: Any) -> Ragged:
        """What the stack reads for each token of X, for `skrnn.inspection`."""
        tokens = without_ends(self._fitted().codec.text_of(self, X))
        return tokens.with_values(self._model.inputs(tokens.values, None)[0])

    @all_or_nothing
    @with_callbacks
    def _fit(self, X: Any, X_val: Any, partial: bool) -> None:
        network = self._begin(partial)
        if network is None:
            codec, tokens = Codec.first_read(self, X, Tokenizer.from_parameters(self))
            codec = codec.grown(tokens, self)
        else:
            codec = network.codec
            tokens = codec.tokenize(codec.read(self, X))
        text = in_canonical_order(codec.encode(tokens))
        self._learn(network, codec, text, self._validation_text(codec, X_val), partial, X)

    @with_callbacks
    def _fit_text(self, codec: Codec, text: Ragged, held: Ragged | None) -> None:
        """Fit on a text that has been read already, as a member of a mixture."""
        self._learn(self._begin(partial=False), codec, text, held, partial=False, X=None)

    def _learn(
        self,
        network: Network | None,
        codec: Codec,
        text: Ragged,
        held: Ragged | None,
        partial: bool,
        X: Any,
    ) -> None:
        n_rows = len(text.values) // _TOKENS_IN_SENTENCE
        if held is None and not partial and self._should_hold_out(n_rows):
            text, held = self._held_out(text)
        disguise = network is None
        if network is None:
            pretrained = load_pretrained(self.embeddings, codec.kind)
            network = Network(
                codec=codec, stack=self._new_stack(), pretrained=pretrained, weights={}
            )
            network = network.initialised(
                self.embedding_size, self.tie_embeddings, text, self._rng(0)
            )
        objective = NextSymbol(
            text,
            n_symbols=codec.n_symbols,
            disguise=disguise,
            n_sampled=self.n_sampled,
            batch_size=self._batch_size(n_rows),
            bptt_steps=self.bptt_steps,
        )
        validation = None if held is None else self._validation(codec, held)
        self._train(network, objective, validation, partial, X=X, y=None)

    def _held_out(self, text: Ragged) -> tuple[Ragged, Ragged]:
        kept, held = hold_out(text, self.validation_fraction, self._rng(0))
        if held is None:
            raise ValueError(
                "X is too short to hold any of it out. Pass X_val, or early_stopping=False."
            )
        return kept, as_if_unseen(held, kept)

    def _validation(self, codec: Codec, held: Ragged) -> Validation:
        if isinstance(self.scoring, str):
            return lambda network: float(network.log_probs(held).mean())
        scorer, X = self.scoring, codec.decode(without_ends(held))
        return lambda network: float(scorer(self._with_network(network), X, None))
