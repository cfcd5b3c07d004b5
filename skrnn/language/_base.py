"""What every language model can do, derived from the `Model` that each supplies."""

from collections.abc import Iterator
from functools import partial
from typing import Annotated, Any, ClassVar, Literal, TypeVar

import numpy as np
from sklearn.utils import Tags, check_random_state

from skrnn._core.arrays import Array, Floats, Ints, Ragged, object_array
from skrnn._core.estimator import Estimator, fitted_model
from skrnn._core.parallel import in_parallel
from skrnn._core.parameters import check_value
from skrnn._core.rules import Count, Finite, Flag, Index, NonNegative, Rule, Seed, is_real
from skrnn._core.threads import one_blas_thread
from skrnn._input.rows import errors_in
from skrnn._input.sequences import Kind, Sequences
from skrnn.language._codec import Codec
from skrnn.language._model import Model
from skrnn.language._sampling import Sampler
from skrnn.language._stepping import check_state, step_by_tokens
from skrnn.language._symbols import FIRST_TOKEN, UNKNOWN, without_ends
from skrnn.language.state import State

_CHUNK = 1 << 18
"""About how many tokens of X are scored at a time."""
_MAX_PROBABILITIES = 1 << 21
"""The most that are computed at once, with a whole distribution for each row."""

Share = Annotated[float, Rule("a number in (0, 1]", lambda v: is_real(v) and 0 < v <= 1)]


ModelType = TypeVar("ModelType", bound=Model)


class LanguageModel(Estimator[ModelType]):
    """
    Attributes
    ----------
    classes_ : ndarray of shape (2 + n_tokens,), dtype object
        What can come next: "</s>" (the end), "<unk>" (any unknown token), then the vocabulary.
    vocabulary_ : dict
        Each known token's place in `classes_`.
    n_features_in_ : int
        The width of X, if it was a 2-D array of integers.
    feature_names_in_ : ndarray of str
        The names of that array's columns, if it had any.
    """

    _PREFERRED_WORKERS: ClassVar[Literal["threads"] | None] = None

    @property
    def classes_(self) -> Array:
        return object_array(fitted_model(self).codec.symbols)

    @property
    def vocabulary_(self) -> dict[Any, int]:
        numbers = fitted_model(self).codec.vocabulary.numbers
        return {token: FIRST_TOKEN + number for token, number in numbers.items()}

    def token_log_probs(self, X: Any) -> Array:
        """Return the natural log of each token's probability, given the tokens before it.

        Returns
        -------
        ndarray of shape (n_samples,), dtype object
            For each sequence, an array with a value for each token and one for the end.
        """
        return object_array([row for _, scored in self._scored(X) for row in scored])

    def score_samples(self, X: Any) -> Floats:
        """Return the natural log of each sequence's probability, its end included."""
        return np.concatenate([_row_sums(scored) for _, scored in self._scored(X)])

    def score(self, X: Any, y: Any = None) -> float:
        """Return the mean log-probability of a token, counting each sequence's end as one.

        A smaller vocabulary scores higher, since "some unknown word" is easy to predict. Compare
        only models with the same vocabulary, and do not search `min_count` or `max_vocab`.
        """
        totals = [(scored.values.sum(), len(scored.values)) for _, scored in self._scored(X)]
        log_prob, n_events = np.sum(totals, axis=0)
        return float(log_prob / n_events)

    def perplexity(self, X: Any) -> float:
        """Return ``exp(-score(X))``. Unknown tokens are scored, as "<unk>"."""
        with np.errstate(over="ignore"):
            return float(np.exp(-self.score(X)))

    def count_unknown(self, X: Any) -> int:
        """Return how many of the tokens in X are scored as "<unk>"."""
        return sum(int(np.count_nonzero(text.values == UNKNOWN)) for text in self._texts(X))

    def predict_proba(self, X: Any) -> Floats:
        """Return the distribution of the token that follows each sequence.

        Returns
        -------
        ndarray of shape (n_samples, len(classes_))
        """
        return np.concatenate([p / p.sum(axis=1, keepdims=True) for p in self._next_probs(X)])

    def predict(self, X: Any) -> Array:
        """Return the likeliest token to follow each sequence: never "</s>" or "<unk>"."""
        best = np.concatenate([p[:, FIRST_TOKEN:].argmax(axis=1) for p in self._next_probs(X)])
        tokens = self.classes_[FIRST_TOKEN + best]
        return tokens.astype(np.int64) if fitted_model(self).codec.kind is Kind.IDS else tokens

    def start(self, prompts: Any, *, bos: bool = True) -> State:
        """Return the state after each prompt, from which `step` goes on a token at a time.

        Parameters
        ----------
        prompts : list
            Sequences of the kind that `fit` saw. An empty one stands at the start.
        bos : bool, default=True
            Whether each prompt begins a sentence. If not, what precedes it is unknown.

        Returns
        -------
        skrnn.language.State
            With a row for each prompt.

        Examples
        --------
        >>> from skrnn import NGramLanguageModel
        >>> model = NGramLanguageModel().fit(["we are here", "we do sing"])
        >>> len(model.start(["", "we", "we are"]))
        3
        """
        model = fitted_model(self)
        check_value("bos", bos, Flag)
        with one_blas_thread(), errors_in("prompts, read as X"):
            texts = self._texts(prompts)
            return State.concatenate(model.start(without_ends(text), bos) for text in texts)

    def step(self, state: State, tokens: Any) -> tuple[Floats, State]:
        """Score one more token for each row of a state, without rereading those before it.

        Parameters
        ----------
        state : skrnn.language.State
            From this model's `start` or `step`. It is not changed, so it can be used again.
        tokens : list of shape (len(state),)
            Strings or ids, such as those of `classes_`. "</s>" scores the end, after which the
            row is at the start of a new sentence. A stop word scores 0 and changes nothing.

        Returns
        -------
        log_probs : ndarray of shape (len(state),)
            What `token_log_probs` gives for each token.
        state : skrnn.language.State
            The state after them.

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
        model = fitted_model(self)
        check_state(model, state)
        with one_blas_thread():
            return step_by_tokens(model, state, tokens)

    def next_log_probs(self, state: State) -> Floats:
        """Return what `step` would give for each of `classes_`, for each row of a state.

        Returns
        -------
        ndarray of shape (len(state), len(classes_))

        Examples
        --------
        >>> from skrnn import NGramLanguageModel
        >>> model = NGramLanguageModel().fit(["we are here", "we do sing"])
        >>> log_probs = model.next_log_probs(model.start(["we do", "we do sing"]))
        >>> model.classes_[log_probs.argmax(axis=1)]
        array(['sing', '</s>'], dtype=object)
        """
        model = fitted_model(self)
        check_state(model, state)
        with one_blas_thread():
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
        """Generate sequences, each until the model ends it. "<unk>" is never drawn.

        Parameters
        ----------
        n_samples : int, default=1
            How many sequences.
        prompt : str, list or None, default=None
            How each begins: one sequence, of the kind that `fit` saw.
        temperature : float, default=1.0
            Probabilities are raised to the power ``1 / temperature``; 0 takes the likeliest token.
        top_k : int or None, default=None
            Then only this many of the likeliest tokens are kept.
        top_p : float or None, default=None
            Then only the fewest of the likeliest that hold this share of the probability.
        max_length : int, default=100
            The most tokens added to the prompt.
        random_state : int, RandomState or None, default=None
            Seeds the draws.

        Returns
        -------
        list
            Strings, lists of tokens or arrays of ids, as `fit` saw. Each starts with the prompt.
        """
        model = fitted_model(self)
        check_value("n_samples", n_samples, Count)
        check_value("temperature", temperature, NonNegative)
        check_value("top_k", top_k, Count | None)
        check_value("top_p", top_p, Share | None)
        check_value("max_length", max_length, Index)
        check_value("random_state", random_state, Seed)
        sampler = Sampler(temperature, top_k, top_p, check_random_state(random_state))
        prefix = self._prefix(prompt)
        samples = []
        with one_blas_thread():
            after_prompt = model.start(prefix)
            for rows in self._blocks(n_samples):
                generated = sampler.generate(model, after_prompt, len(rows), max_length)
                samples += model.codec.decode(generated, prompt)
        return samples

    def rerank(
        self,
        candidates: Any,
        scores: Any = None,
        *,
        lm_weight: float = 1.0,
        length_bonus: float = 0.0,
        unknown_penalty: float = 16.0,
    ) -> Ints:
        """Order candidate sequences, such as the translations of one sentence, by ::

            scores + lm_weight * (log P - unknown_penalty * n_unknown) + length_bonus * n_tokens

        Parameters
        ----------
        candidates : list
            The sequences.
        scores : array-like of shape (n_candidates,) or None, default=None
            What the system that proposed them thinks of each. Higher is better.
        lm_weight : float, default=1.0
            The weight of this model's log-probability.
        length_bonus : float, default=0.0
            Added for each token, to offset a language model's bias towards short sequences.
        unknown_penalty : float, default=16.0
            P("<unk>") belongs to all unknown words together. This is the natural log of how many
            share it: by default about nine million.

        Returns
        -------
        ndarray of shape (n_candidates,)
            Indices into `candidates`, best first. Ties keep their order.
        """
        check_value("lm_weight", lm_weight, NonNegative)
        check_value("length_bonus", length_bonus, Finite)
        check_value("unknown_penalty", unknown_penalty, Finite)
        totals = []
        for text, scored in self._scored(candidates):
            penalised = scored.values - unknown_penalty * (text.values == UNKNOWN)
            # With no weight, even an impossible sequence is judged by the other terms.
            lm_score = lm_weight * _row_sums(text.with_values(penalised)) if lm_weight else 0.0
            totals.append(lm_score + length_bonus * (text.lengths - 1))
        total = np.concatenate(totals)
        if scores is not None:
            total = total + _checked_scores(scores, len(total))
        return np.argsort(-total, kind="stable")

    def _texts(self, X: Any) -> Iterator[Ragged]:
        codec = fitted_model(self).codec
        return map(codec.text, codec.read(self, X).chunks(_CHUNK))

    def _scored(self, X: Any) -> Iterator[tuple[Ragged, Ragged]]:
        """Consecutive parts of X, as text and as the log-probabilities of its symbols."""
        model = fitted_model(self)
        chunks = model.codec.read(self, X).chunks(_CHUNK)
        pieces = (partial(_score, model, chunk) for chunk in chunks)
        return in_parallel(pieces, getattr(self, "n_jobs", None), self._PREFERRED_WORKERS)

    def _next_probs(self, X: Any) -> Iterator[Floats]:
        model = fitted_model(self)
        for prefixes in map(without_ends, self._texts(X)):
            for rows in self._blocks(len(prefixes)):
                with one_blas_thread():
                    log_probs = model.next_log_probs(model.start(prefixes[rows]))
                yield np.exp(log_probs, out=log_probs)

    def _blocks(self, n_rows: int) -> list[Ints]:
        size = max(_MAX_PROBABILITIES // fitted_model(self).codec.n_symbols, 1)
        return np.split(np.arange(n_rows), range(size, n_rows, size))

    def _prefix(self, prompt: Any) -> Ragged:
        if prompt is None:
            return Ragged.from_lengths(np.zeros(0, np.int32), [0])
        with errors_in("the prompt, read as X = [prompt]"):
            return without_ends(next(self._texts([prompt])))

    def _validation_text(self, codec: Codec, X_val: Any) -> Ragged | None:
        with errors_in("X_val"):
            return None if X_val is None else codec.text(codec.read(self, X_val))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        tags.input_tags.categorical = True
        tags.input_tags.positive_only = True
        return tags


def _score(model: Model, sequences: Sequences) -> tuple[Ragged, Ragged]:
    text = model.codec.text(sequences)
    return text, text.with_values(model.log_probs(text))


def _row_sums(rows: Ragged) -> Floats:
    """No row of a text is empty, which `reduceat` would get wrong."""
    return np.add.reduceat(rows.values, rows.offsets[:-1])


def _checked_scores(scores: Any, n_candidates: int) -> Floats:
    scores = np.asarray(scores, float)
    if scores.shape != (n_candidates,):
        raise ValueError(
            f"There are {n_candidates} candidates, but scores has shape {scores.shape}."
        )
    if not np.all(scores < np.inf):
        raise ValueError("scores contains NaN or positive infinity.")
    return scores
