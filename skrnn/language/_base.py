"""The base class of the language models, which adds prediction and generation to scoring."""

from collections.abc import Iterator
from typing import Annotated, Any

import numpy as np
from sklearn.utils import Tags, check_random_state

from skrnn._core.arrays import Array, Floats, Ints, Ragged, object_array
from skrnn._core.docstrings import shared_parameters
from skrnn._core.estimator import fitted_model
from skrnn._core.parameters import check_value
from skrnn._core.rules import Count, Flag, Index, NonNegative, Rule, Seed, is_real
from skrnn._input.rows import errors_in
from skrnn._input.sequences import Kind
from skrnn.language._codec import Codec, rows_for
from skrnn.language._completion import completions
from skrnn.language._sampling import Sampler
from skrnn.language._scoring import ModelType, SequenceScorer
from skrnn.language._stepping import check_state, step_by_tokens
from skrnn.language._symbols import FIRST_TOKEN, without_ends
from skrnn.language.state import State

_MAX_BLOCK_VALUES = 1 << 21
"""The maximum number of values per block of rows, counting each row's state and distribution."""

TopP = Annotated[float, Rule("a number in (0, 1]", lambda v: is_real(v) and 0 < v <= 1)]


@shared_parameters("""
    state : skrnn.language.State
        A state from this model's `start` or `step`. It is not modified, so it can be reused.
""")
class LanguageModel(SequenceScorer[ModelType]):
    """
    Attributes
    ----------
    classes_ : ndarray of shape (2 + n_tokens,), dtype object
        The possible next tokens: ``"</s>"`` (the end marker), ``"<unk>"`` (any out-of-vocabulary
        token), then the vocabulary.
    vocabulary_ : dict
        Maps each token in the vocabulary to its index in `classes_`.
    n_features_in_ : int
        The number of columns of `X`. Defined only if `X` was a 2-D array of integers.
    feature_names_in_ : ndarray of str
        The column names of `X`. Defined only if `X` had column names.
    """

    @property
    def classes_(self) -> Array:
        return object_array(fitted_model(self).codec.symbols)

    @property
    def vocabulary_(self) -> dict[Any, int]:
        numbers = fitted_model(self).codec.vocabulary.numbers
        return {token: FIRST_TOKEN + number for token, number in numbers.items()}

    def predict_proba(self, X: Any) -> Floats:
        """Predict the next token's probabilities after each sequence. Columns follow `classes_`."""
        return np.concatenate([p / p.sum(axis=1, keepdims=True) for p in self._next_probs(X)])

    def predict(self, X: Any) -> Array:
        """Predict each sequence's most likely next token, other than ``"</s>"`` or ``"<unk>"``."""
        best = np.concatenate([p[:, FIRST_TOKEN:].argmax(axis=1) for p in self._next_probs(X)])
        tokens = self.classes_[FIRST_TOKEN + best]
        return tokens.astype(np.int64) if fitted_model(self).codec.kind is Kind.IDS else tokens

    def complete(self, prefixes: Any, k: int = 5) -> list[list[Any]]:
        """Return a list of completions for each prefix, most likely first.

        Each is the prefix as typed, with its last word finished or with one token added. The list
        is empty if no word matches. docs/language-models.md gives the rule for each kind of prefix.

        Parameters
        ----------
        prefixes : list
            The beginnings of sequences, of the same type as in `fit`.
        k : int, default=5
            The maximum number of completions per prefix.
        """
        model = self._predictor()
        check_value("k", k, Count)
        with errors_in("prefixes (called X here)"):
            sequences = model.codec.read(self, prefixes)
        with model.thread_limit:
            blocks = (sequences[rows] for rows in self._blocks(len(sequences)))
            return [found for block in blocks for found in completions(model, block, k)]

    def start(self, prompts: Any, *, bos: bool = True) -> State:
        """Return a `skrnn.language.State` with one row per prompt, to be continued with `step`.

        Parameters
        ----------
        prompts : list
            The sequences so far, of the same type as in `fit`. An empty prompt gives the state at
            the start of a sentence.
        bos : bool, default=True
            Whether each prompt begins a sentence. If False, the preceding context is unknown.
        """
        model = self._predictor()
        check_value("bos", bos, Flag)
        with model.thread_limit, errors_in("prompts (called X here)"):
            texts = self._texts(prompts)
            return State.concatenate(model.start(without_ends(text), bos) for text in texts)

    def step(self, state: State, tokens: Any) -> tuple[Floats, State]:
        """Score one more token for each row of a state, and advance the state.

        Earlier tokens are not processed again.

        Parameters
        ----------
        tokens : list of shape (len(state),)
            One string or id per row, such as the values in `classes_`. ``"</s>"`` scores the end of
            the sentence and moves the row to the start of a new one. A stop word has a
            log-probability of 0 and leaves its row unchanged.

        Returns
        -------
        log_probs : ndarray of shape (len(state),)
            The log-probability of each token, as in `token_log_probs`.
        state : skrnn.language.State
            The state after the tokens.

        Examples
        --------
        >>> import numpy as np
        >>> from skrnn import NGramLanguageModel
        >>> model = NGramLanguageModel(smoothing="mle").fit(["we are here", "we do sing"])
        >>> log_probs, state = model.step(model.start(["we"])[[0, 0]], ["are", "do"])
        >>> np.exp(log_probs)
        array([0.5, 0.5])
        >>> np.exp(model.step(state, ["here", "here"])[0])
        array([1., 0.])
        """
        model = self._predictor()
        check_state(model, state)
        with model.thread_limit:
            return step_by_tokens(model, state, tokens)

    def next_log_probs(self, state: State) -> Floats:
        """Return every next token's log-probability: (len(state), n_classes), as in `classes_`."""
        model = self._predictor()
        check_state(model, state)
        with model.thread_limit:
            return model.next_log_probs(state)

    def sample(
        self,
        n_samples: int = 1,
        *,
        prompt: Any = None,
        temperature: float = 1.0,
        top_k: int | None = None,
        top_p: float | None = None,
        max_length: int = 100,
        random_state: int | np.random.RandomState | None = None,
    ) -> list[Any]:
        """Generate a list of random sequences: strings, token lists or id arrays, as in `fit`.

        A sequence stops at the end marker or after `max_length` new tokens. ``"<unk>"`` is never
        drawn. `temperature`, `top_k` and `top_p` are applied in that order.

        Parameters
        ----------
        n_samples : int, default=1
            The number of sequences to generate.
        prompt : str, list or None, default=None
            The beginning of every generated sequence, of the same type as one row in `fit`.
        temperature : float, default=1.0
            Probabilities are raised to the power ``1 / temperature``. 0 is greedy decoding.
        top_k : int or None, default=None
            Sample only from this many of the most likely tokens.
        top_p : float or None, default=None
            Sample only from the smallest set of most likely tokens whose total probability reaches
            this fraction (nucleus sampling).
        max_length : int, default=100
            The maximum number of tokens added to the prompt.
        random_state : int, RandomState or None, default=None
            Controls the random sampling.
        """
        model = self._predictor()
        check_value("n_samples", n_samples, Count)
        check_value("temperature", temperature, NonNegative)
        check_value("top_k", top_k, Count | None)
        check_value("top_p", top_p, TopP | None)
        check_value("max_length", max_length, Index)
        check_value("random_state", random_state, Seed)
        sampler = Sampler(temperature, top_k, top_p, check_random_state(random_state))
        samples = []
        with model.thread_limit:
            after_prompt = model.initial_state
            if prompt is not None:
                with errors_in("the prompt (called X[0] here)"):
                    after_prompt = model.start(without_ends(next(self._texts([prompt]))))
            for rows in self._blocks(n_samples):
                generated = sampler.generate(model, after_prompt, len(rows), max_length)
                samples += model.codec.decode(generated, prompt)
        return samples

    def _next_probs(self, X: Any) -> Iterator[Floats]:
        model = self._predictor()
        for prefixes in map(without_ends, self._texts(X)):
            for rows in self._blocks(len(prefixes)):
                with model.thread_limit:
                    log_probs = model.next_log_probs(model.start(prefixes[rows]))
                yield np.exp(log_probs, out=log_probs)

    def _blocks(self, n_rows: int) -> list[Ints]:
        model = self._predictor()
        state_size = sum(array.size for array in model.initial_state.arrays.values())
        size = max(_MAX_BLOCK_VALUES // (model.codec.n_symbols + state_size), 1)
        return np.split(np.arange(n_rows), range(size, n_rows, size))

    def _incremental_rows(self, X: Any) -> Any:
        """Prepare X for incremental training, treating line endings as the fitted model does."""
        return rows_for(X, self._model.codec) if hasattr(self, "_model") else rows_for(X)

    def _validation_text(self, codec: Codec, X_val: Any) -> Ragged | None:
        with errors_in("X_val"):
            return None if X_val is None else codec.text(codec.read(self, X_val))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.categorical = tags.input_tags.positive_only = True
        return tags
