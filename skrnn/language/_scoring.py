"""The methods of a language model that score whole sequences."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any, ClassVar, Literal, TypeVar

import numpy as np

from skrnn._core.arrays import Array, Floats, Ints, Ragged, object_array
from skrnn._core.estimator import Estimator, fitted_model
from skrnn._core.parallel import in_parallel
from skrnn._core.parameters import check_value
from skrnn._core.rules import Finite, Flag, NonNegative
from skrnn._input.sequences import Sequences
from skrnn.language._model import Model
from skrnn.language._symbols import BOUNDARY, UNKNOWN

_CHUNK = 1 << 18
"""About how many tokens of X are scored at a time."""
_UNKNOWN_PENALTY = 16.0

ModelType = TypeVar("ModelType", bound=Model)


class Scorer(Estimator[ModelType]):
    _PREFERRED_WORKERS: ClassVar[Literal["threads"] | None] = None

    def token_log_probs(self, X: Any, *, bos: bool = True, eos: bool = True) -> Array:
        """Return the natural log of each token's probability, given the tokens before it.

        Parameters
        ----------
        X : list
            Sequences of the kind that `fit` saw.
        bos : bool, default=True
            Whether each begins a sentence. If not, what precedes it is unknown.
        eos : bool, default=True
            Whether each ends a sentence, so that the end is scored too.

        Returns
        -------
        ndarray of shape (n_samples,), dtype object
            For each sequence, an array with a value for each token and, with `eos`, for the end.

        Examples
        --------
        >>> import numpy as np
        >>> from skrnn import NGramLanguageModel
        >>> model = NGramLanguageModel(smoothing="mle").fit(["we are here", "we do sing"])
        >>> np.exp(model.token_log_probs(["we do sing"])[0])
        array([1. , 0.5, 1. , 1. ])
        >>> np.exp(model.token_log_probs(["we do"], bos=False, eos=False)[0])
        array([0.25, 0.5 ])
        """
        return object_array([row for _, scored in self._scored(X, bos, eos) for row in scored])

    def score_samples(self, X: Any, *, bos: bool = True, eos: bool = True) -> Floats:
        """Return the natural log of each sequence's probability: the sum of `token_log_probs`."""
        return np.concatenate([_row_sums(scored) for _, scored in self._scored(X, bos, eos)])

    def score(self, X: Any, y: Any = None, *, bos: bool = True, eos: bool = True) -> float:
        """Return the mean of all the `token_log_probs`.

        A smaller vocabulary scores higher, since "some unknown word" is easy to predict. Compare
        only models with the same vocabulary, and do not search `min_count` or `max_vocab`.
        """
        parts = (scored.values for _, scored in self._scored(X, bos, eos))
        log_prob, n_events = np.sum([(part.sum(), len(part)) for part in parts], axis=0)
        if not n_events:
            raise ValueError("X has no tokens, so with eos=False there is nothing to score.")
        return float(log_prob / n_events)

    def perplexity(self, X: Any, *, bos: bool = True, eos: bool = True) -> float:
        """Return ``exp(-score(X))``. Unknown tokens are scored, as "<unk>".

        This compares models on one text. To compare texts, use `perplexity_samples`.
        """
        with np.errstate(over="ignore"):
            return float(np.exp(-self.score(X, bos=bos, eos=eos)))

    def perplexity_samples(
        self,
        X: Any,
        *,
        unknown_penalty: float = _UNKNOWN_PENALTY,
        bos: bool = True,
        eos: bool = True,
    ) -> Floats:
        """Return each sequence's perplexity, with a charge for its unknown tokens ::

            exp(-(log P - unknown_penalty * n_unknown) / n_events)

        "Some unknown word" is easy to predict, so without the charge gibberish would look fluent.

        Parameters
        ----------
        X : list
            Sequences of the kind that `fit` saw.
        unknown_penalty : float, default=16.0
            As in `rerank`. A written "<unk>" is charged too. 0 gives each row's `perplexity`.
        bos, eos : bool, default=True
            As in `token_log_probs`.

        Returns
        -------
        ndarray of shape (n_samples,)
            Lower is more like the training text. Without `eos`, an empty row has NaN.

        Examples
        --------
        >>> from skrnn import NGramLanguageModel
        >>> model = NGramLanguageModel().fit(["we are here", "we do sing"])
        >>> model.perplexity_samples(["we are here", "here are we", "asdf qwer"]) < 100
        array([ True,  True, False])
        """
        parts = self._charged(X, unknown_penalty, bos, eos)
        with np.errstate(over="ignore", invalid="ignore"):
            return np.concatenate([np.exp(-_row_sums(part) / part.lengths) for part in parts])

    def count_unknown(self, X: Any) -> int:
        """Return how many of the tokens in X are scored as "<unk>"."""
        return sum(int(np.count_nonzero(text.values == UNKNOWN)) for text in self._texts(X))

    def rerank(
        self,
        candidates: Any,
        scores: Any = None,
        *,
        lm_weight: float = 1.0,
        length_bonus: float = 0.0,
        unknown_penalty: float = _UNKNOWN_PENALTY,
        bos: bool = True,
        eos: bool = True,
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
        bos, eos : bool, default=True
            As in `token_log_probs`.

        Returns
        -------
        ndarray of shape (n_candidates,)
            Indices into `candidates`, best first. Ties keep their order.
        """
        check_value("lm_weight", lm_weight, NonNegative)
        check_value("length_bonus", length_bonus, Finite)
        totals = []
        for charged in self._charged(candidates, unknown_penalty, bos, eos):
            # With no weight, even an impossible sequence is judged by the other terms.
            lm_score = lm_weight * _row_sums(charged) if lm_weight else 0.0
            totals.append(lm_score + length_bonus * charged.lengths)
        total = np.concatenate(totals)
        if scores is not None:
            total = total + _checked_scores(scores, len(total))
        return np.argsort(-total, kind="stable")

    def _predictor(self) -> Model:
        """The fitted model, with whatever the parameters add to it after training."""
        return fitted_model(self)

    def _texts(self, X: Any) -> Iterator[Ragged]:
        codec = fitted_model(self).codec
        return map(codec.text, codec.read(self, X).chunks(_CHUNK))

    def _scored(self, X: Any, bos: bool, eos: bool) -> Iterable[tuple[Ints, Ragged]]:
        """Consecutive parts of X: the symbols that are scored, and their log-probabilities."""
        model = self._predictor()
        if not (bos is True and eos is True):
            check_value("bos", bos, Flag)
            check_value("eos", eos, Flag)
        sequences = model.codec.read(self, X)
        if len(sequences) == 1:  # Sharing out the work would take a third of a sentence's time.
            with model.thread_limit:
                return [_score(model, sequences, bos, eos)]
        pieces = (partial(_score, model, chunk, bos, eos) for chunk in sequences.chunks(_CHUNK))
        return in_parallel(pieces, getattr(self, "n_jobs", None), self._PREFERRED_WORKERS)

    def _charged(self, X: Any, unknown_penalty: float, bos: bool, eos: bool) -> Iterator[Ragged]:
        """The log-probabilities, less the penalty at each unknown token."""
        check_value("unknown_penalty", unknown_penalty, Finite)
        for symbols, scored in self._scored(X, bos, eos):
            yield scored.with_values(scored.values - unknown_penalty * (symbols == UNKNOWN))


def _score(model: Model, sequences: Sequences, bos: bool, eos: bool) -> tuple[Ints, Ragged]:
    text = model.codec.text(sequences)
    scored = text.with_values(model.log_probs(text, bos))
    if eos:
        return text.values, scored
    is_token = text.values != BOUNDARY
    return text.values[is_token], scored.where(is_token)


def _row_sums(rows: Ragged) -> Floats:
    if np.count_nonzero(lengths := rows.lengths) == len(lengths):
        return np.add.reduceat(rows.values, rows.offsets[:-1])
    sums, filled = np.zeros(len(rows)), lengths > 0  # `reduceat` gets an empty row wrong
    sums[filled] = np.add.reduceat(rows.values, rows.offsets[:-1][filled])
    return sums


def _checked_scores(scores: Any, n_candidates: int) -> Floats:
    scores = np.asarray(scores, float)
    if scores.shape != (n_candidates,):
        raise ValueError(
            f"There are {n_candidates} candidates, but scores has shape {scores.shape}."
        )
    if not np.all(scores < np.inf):
        raise ValueError("scores contains NaN or positive infinity.")
    return scores
