"""The methods of a language model that score whole sequences."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any, ClassVar, Literal, TypeVar

import numpy as np

from skrnn._core.arrays import Array, Floats, Ints, Ragged, object_array
from skrnn._core.docstrings import shared_parameters
from skrnn._core.estimator import Estimator, fitted_model
from skrnn._core.parallel import in_parallel
from skrnn._core.parameters import check_value
from skrnn._core.rules import Finite, Flag, NonNegative
from skrnn._input.sequences import Sequences
from skrnn.language._model import SymbolModel
from skrnn.language._symbols import BOUNDARY, UNKNOWN, UNKNOWN_PENALTY

_CHUNK = 1 << 18
"""About how many tokens of X are scored at a time."""

ModelType = TypeVar("ModelType", bound=SymbolModel)


@shared_parameters("""
    bos : bool, default=True
        Whether each sequence begins a sentence. If False, the preceding context is unknown.
    eos : bool, default=True
        Whether each sequence ends a sentence. If True, the end marker is also scored.
    unknown_penalty : float, default=16.0
        Subtracted from the log-probability for each out-of-vocabulary token or literal ``"<unk>"``.
        The probability of ``"<unk>"`` is the total for all unknown words, and the penalty is the
        natural log of the number of words that share it: about nine million by default.
""")
class SequenceScorer(Estimator[ModelType]):
    _PREFERRED_WORKERS: ClassVar[Literal["threads"] | None] = None

    def token_log_probs(self, X: Any, *, bos: bool = True, eos: bool = True) -> Array:
        """Return the natural log of each token's probability, given the tokens before it.

        The result is an object array with an array for each sequence: one value per token, and then
        one for the end marker if `eos` is True.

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
        """Return the natural log of each sequence's probability: its `token_log_probs`, summed."""
        return np.concatenate([_row_sums(scored) for _, scored in self._scored(X, bos, eos)])

    def score(self, X: Any, y: Any = None, *, bos: bool = True, eos: bool = True) -> float:
        """Return the mean log-probability per token, with a penalty for out-of-vocabulary tokens.

        This is ``(log P - 16 * n_unknown) / n_scored``, over all of `X`. The penalty, as in
        `rerank`, makes models with different vocabularies comparable, so `min_count` and
        `max_vocab` can be tuned on this score.
        """
        return _mean(self._penalised(X, UNKNOWN_PENALTY, bos, eos))

    def perplexity(self, X: Any, *, bos: bool = True, eos: bool = True) -> float:
        """Return ``exp(-mean)`` of all the `token_log_probs`, as in KenLM. Lower is better.

        Out-of-vocabulary tokens are scored as ``"<unk>"``, with no penalty. That favours a small
        vocabulary, so use `score` to compare models whose vocabularies differ.
        """
        with np.errstate(over="ignore"):
            return float(np.exp(-_mean(scored for _, scored in self._scored(X, bos, eos))))

    def perplexity_samples(
        self,
        X: Any,
        *,
        unknown_penalty: float = UNKNOWN_PENALTY,
        bos: bool = True,
        eos: bool = True,
    ) -> Floats:
        """Return each sequence's perplexity, with a penalty for out-of-vocabulary tokens.

        ``"<unk>"`` is easy to predict, so without the penalty gibberish would look fluent. With
        ``n_scored`` counting the tokens and, if `eos` is True, the end marker, the result is::

            exp(-(log P - unknown_penalty * n_unknown) / n_scored)

        Lower values mean text that is more like the training text. With ``unknown_penalty=0``, each
        is the plain `perplexity`. With ``eos=False``, an empty sequence gives NaN.
        """
        parts = self._penalised(X, unknown_penalty, bos, eos)
        with np.errstate(over="ignore", invalid="ignore"):
            return np.concatenate([np.exp(-_row_sums(part) / part.lengths) for part in parts])

    def count_unknown(self, X: Any) -> int:
        """Count all the out-of-vocabulary tokens in `X`, which are scored as ``"<unk>"``."""
        return sum(int(np.count_nonzero(text.values == UNKNOWN)) for text in self._texts(X))

    def rerank(
        self,
        candidates: Any,
        scores: Any = None,
        *,
        lm_weight: float = 1.0,
        length_bonus: float = 0.0,
        unknown_penalty: float = UNKNOWN_PENALTY,
        bos: bool = True,
        eos: bool = True,
    ) -> Ints:
        """Return the indices of candidate sequences, such as a sentence's translations, best first.

        Ties keep their order. The candidates are sorted by::

            scores + lm_weight * (log P - unknown_penalty * n_unknown) + length_bonus * n_tokens

        Parameters
        ----------
        candidates : list of length n_candidates
            The sequences to rank, of the same type as in `fit`.
        scores : array-like of shape (n_candidates,) or None, default=None
            The scores from the system that proposed the candidates. Higher is better.
        lm_weight : float, default=1.0
            The weight of this model's log-probability.
        length_bonus : float, default=0.0
            Added for each token, to offset a language model's bias towards short sequences.
        """
        check_value("lm_weight", lm_weight, NonNegative)
        check_value("length_bonus", length_bonus, Finite)
        totals = []
        for penalised in self._penalised(candidates, unknown_penalty, bos, eos):
            # With lm_weight=0, even a zero-probability sequence is ranked by the other terms.
            lm_score = lm_weight * _row_sums(penalised) if lm_weight else 0.0
            totals.append(lm_score + length_bonus * penalised.lengths)
        total = np.concatenate(totals)
        if scores is not None:
            total = total + _checked_scores(scores, len(total))
        return np.argsort(-total, kind="stable")

    def _predictor(self) -> SymbolModel:
        """The fitted model, plus anything that is added after training, such as a cache."""
        return fitted_model(self)

    def _texts(self, X: Any) -> Iterator[Ragged]:
        codec = fitted_model(self).codec
        return map(codec.text, codec.read(self, X).chunks(_CHUNK))

    def _scored(self, X: Any, bos: bool, eos: bool) -> Iterable[tuple[Ints, Ragged]]:
        """For each chunk of X, the scored symbols and their log-probabilities."""
        model = self._predictor()
        if not (bos is True and eos is True):
            check_value("bos", bos, Flag)
            check_value("eos", eos, Flag)
        sequences = model.codec.read(self, X)
        if len(sequences) == 1:  # Dispatching would take a third of the time for one sentence.
            with model.thread_limit:
                return [_score(model, sequences, bos, eos)]
        pieces = (partial(_score, model, chunk, bos, eos) for chunk in sequences.chunks(_CHUNK))
        return in_parallel(pieces, getattr(self, "n_jobs", None), self._PREFERRED_WORKERS)

    def _penalised(self, X: Any, unknown_penalty: float, bos: bool, eos: bool) -> Iterator[Ragged]:
        """The log-probabilities, minus the penalty at each unknown token."""
        check_value("unknown_penalty", unknown_penalty, Finite)
        for symbols, scored in self._scored(X, bos, eos):
            yield scored.with_values(scored.values - unknown_penalty * (symbols == UNKNOWN))


def _score(model: SymbolModel, sequences: Sequences, bos: bool, eos: bool) -> tuple[Ints, Ragged]:
    text = model.codec.text(sequences)
    scored = text.with_values(model.log_probs(text, bos))
    if eos:
        return text.values, scored
    is_token = text.values != BOUNDARY
    return text.values[is_token], scored.where(is_token)


def _mean(parts: Iterable[Ragged]) -> float:
    log_prob, n_events = np.sum([(part.values.sum(), len(part.values)) for part in parts], axis=0)
    if not n_events:
        raise ValueError("X has no tokens, so with eos=False there is nothing to score.")
    return float(log_prob / n_events)


def _row_sums(rows: Ragged) -> Floats:
    sums, filled = np.zeros(len(rows)), rows.lengths > 0  # `reduceat` gets an empty row wrong
    sums[filled] = np.add.reduceat(rows.values, rows.offsets[:-1][filled])
    return sums


def _checked_scores(scores: Any, n_candidates: int) -> Floats:
    scores = np.asarray(scores, float)
    if scores.shape != (n_candidates,):
        raise ValueError(
            f"There are {n_candidates} candidates, but scores has shape {scores.shape}. Pass one "
            "score per candidate."
        )
    if not np.all(scores < np.inf):
        raise ValueError("scores contains NaN or positive infinity.")
    return scores
