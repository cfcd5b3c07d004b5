"""NGramLanguageModel: count n-grams and smooth the counts."""

from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Annotated, Any, Literal, Self

from skrnn._core.arrays import Floats, Ints, Ragged
from skrnn._core.caching import cached_property
from skrnn._core.callbacks import CallbackSupportMixin, streaming_fit
from skrnn._core.docstrings import estimator_class
from skrnn._core.estimator import fitted_model
from skrnn._core.parameters import check_parameters, require_unchanged
from skrnn._core.rules import Count, Flag, Index, Jobs, Positive, Rule, is_whole
from skrnn._input.streams import without_line_ends
from skrnn._input.text import is_2d_array
from skrnn._persistence.parts import saved_part
from skrnn.io._files import FilePath, file_parameters
from skrnn.language._base import LanguageModel
from skrnn.language._codec import VERSION, Codec, settings_of, tokenizer_of
from skrnn.language._model import SymbolModel
from skrnn.language._ngram import arpa, smoothing
from skrnn.language._ngram.backoff import BackoffTable
from skrnn.language._ngram.corpus import CorpusCounter
from skrnn.language._ngram.counts import Counts
from skrnn.language._ngram.estimation import estimate
from skrnn.language._ngram.tally import Tally
from skrnn.language.state import State
from skrnn.text.parameters import Analyzer, TextParameters


def _are_thresholds(value: object) -> bool:
    return (
        isinstance(value, list | tuple)
        and all(map(is_whole, value))
        and list(value[:1]) == [0]
        and all(lower <= higher for lower, higher in pairwise(value))
    )


Thresholds = Annotated[
    list[int] | tuple[int, ...],
    Rule("a non-decreasing list of integers that starts at 0 (see min_count)", _are_thresholds),
]


@saved_part("ngrams", "codec table tally")
class _NGrams(SymbolModel):
    codec: Codec
    table: BackoffTable
    tally: Tally | None
    """None for a model that was read from a file."""

    thread_limit = nullcontext()  # it multiplies no matrices

    def log_probs(self, text: Ragged, bos: bool = True) -> Floats:
        return self.table.score(text.values, bos)

    def start(self, prefixes: Ragged, bos: bool = True) -> State:
        return State(**{self._name: self.table.start(prefixes, bos)})

    def next_log_probs(self, state: State) -> Floats:
        return self.table.next_log_probs(state.arrays[self._name])

    def step(self, state: State, symbols: Ints) -> tuple[Floats, State]:
        scores, history = self.table.step(state.arrays[self._name], symbols)
        return scores, State(**{self._name: history})

    def advance(self, state: State, symbols: Ints) -> State:
        return State(**{self._name: self.table.advance(state.arrays[self._name], symbols)})

    @cached_property
    def _name(self) -> str:
        """The state array's name. It includes the table's size, to detect stale states."""
        return f"history_in_{sum(map(len, self.table.keys))}_ngrams"


@estimator_class("""
    X : list, array, iterable, open text file or dask.bag.Bag
        The training sequences: strings, lists of tokens or sequences of integers. An iterable or a
        file is read in chunks; each line of a file is one sequence, without its line ending. A bag
        is counted on Dask's workers. All these forms give the same model.
""")
class NGramLanguageModel(TextParameters, CallbackSupportMixin, LanguageModel[_NGrams]):
    """An n-gram language model over words or characters.

    With the default smoothing, it estimates KenLM's model. It reads and writes ARPA files.

    Parameters
    ----------
    order : int, default=$
        The length of the longest n-gram. Each token is predicted from the ``order - 1`` before it.
    smoothing : {"kneser_ney", "witten_bell", "additive", "mle"}, default=$
        How unseen n-grams get a probability. ``"kneser_ney"`` is modified, interpolated Kneser-Ney;
        if the text is too small to estimate the discounts, 0.5, 1 and 1.5 are used. ``"additive"``
        adds `alpha` to every count. ``"mle"`` gives unseen n-grams zero probability, and shortens
        an unseen context until it matches a seen one.
    alpha : float, default=$
        The pseudo-count for additive smoothing. The other methods ignore it.
    prune : int or list of int, default=$
        Drop the n-grams of two or more tokens that occur at most this many times. A list, such as
        ``[0, 0, 1]``, gives one threshold per order, starting with 0 for unigrams. Its last value
        also applies to all higher orders.
    n_jobs : int or None, default=$
        The number of workers that count n-grams and score a large `X`. They are threads, unless
        joblib is configured otherwise. The result does not depend on `n_jobs`.

    Attributes
    ----------
    n_ngrams_ : list of int
        The number of n-grams of each order in the model. The unigrams are the `classes_`.

    See Also
    --------
    RNNLanguageModel : Slower to fit, but has a lower perplexity on a large text.

    Examples
    --------
    >>> from skrnn import NGramLanguageModel
    >>> lines = ["we are here", "here we are", "we do not sing old songs"]
    >>> model = NGramLanguageModel(order=2).fit(lines)
    >>> model.predict(["here we"])
    array(['are'], dtype=object)
    >>> model.rerank(["here are we", "we are here"])
    array([1, 0])
    """

    order: Count = 3
    smoothing: Literal["kneser_ney", "witten_bell", "additive", "mle"] = "kneser_ney"
    alpha: Positive = 1.0
    prune: Index | Thresholds = 0
    n_jobs: Jobs = None

    analyzer: Analyzer = "whitespace"
    lowercase: Flag = False
    max_vocab: Count | None = None

    _PREFERRED_WORKERS = "threads"

    def fit(self, X: Any, y: Any = None) -> Self:
        """Count the n-grams in `X` and estimate the model."""
        return self._fit(without_line_ends(X), y, earlier=None)

    def partial_fit(self, X: Any, y: Any = None) -> Self:
        """Add the n-grams in `X` to the counts, and re-estimate the model.

        The result is the same as one `fit` on all the text. Each call re-estimates the whole model,
        so a few large calls are faster than many small ones.
        """
        return self._fit(self._incremental_rows(X), y, earlier=getattr(self, "_model", None))

    def to_arpa(self, path: FilePath) -> None:
        """Write the model to an ARPA file. docs/language-models.md lists the tokens it refuses.

        Parameters
        ----------
        path : str or path-like
            The file to write. It is compressed if its name ends in ``.gz``, ``.bz2`` or ``.xz``.
        """
        arpa.save(path, fitted_model(self).codec, self._model.table)

    @classmethod
    @file_parameters
    def from_arpa(cls, path: FilePath, *, encoding: str = "utf-8", **params: Any) -> Self:
        """Load a fitted model from an ARPA file, which may be compressed.

        The model accepts strings or lists of tokens. Cloning or fitting it discards the loaded
        n-grams, so wrap it in `sklearn.frozen.FrozenEstimator` wherever either would happen.

        Parameters
        ----------
        **params : dict
            Any of `analyzer`, `lowercase` and `stop_words`, which control how the text to be scored
            is tokenised. A file written by `to_arpa` records these, except for a callable analyzer.
        """
        if others := sorted(params.keys() - {"analyzer", "lowercase", "stop_words"}):
            raise ValueError(
                f"from_arpa cannot set {', '.join(others)}, because the file determines the "
                "model. It accepts only analyzer, lowercase and stop_words."
            )
        vocabulary, table, settings = arpa.load(path, encoding)
        version = settings.pop("version", 1 if settings.get("analyzer") == "word" else VERSION)
        if version not in range(1, VERSION + 1):
            raise ValueError(f"{path} uses a newer tokenizer. Upgrade skrnn to read it.")
        model = cls(order=table.order, **settings | params)
        check_parameters(model)
        normalises = version > 1  # skrnn 0.1.0, which wrote version 1, did not
        codec = Codec(tokenizer_of(model, version, normalises), vocabulary=vocabulary)
        model._model = _NGrams(codec, table, tally=None)
        return model

    @property
    def n_ngrams_(self) -> list[int]:
        return [len(keys) for keys in fitted_model(self).table.keys]

    @streaming_fit
    def _fit(self, X: Any, y: Any, *, earlier: _NGrams | None) -> Self:
        if earlier:
            self._require_same_counting(earlier)
        codec = earlier.codec if earlier else Codec(tokenizer_of(self))
        counter = CorpusCounter(self, codec, self.order, self.n_jobs)
        kind, tally = counter.count(X, earlier.tally if earlier else None)
        codec = Codec(codec.tokenizer, kind, codec.from_table if earlier else is_2d_array(X))
        codec = codec.with_vocabulary(tally.token_counts(), self)
        if codec.vocabulary.numbers == tally.seen.numbers:  # then it need not be stored twice
            codec = replace(codec, vocabulary=tally.seen)
        self._estimate(codec, tally)
        return self

    def _fit_text(self, codec: Codec, text: Ragged, val: Ragged | None) -> None:
        """Fit on already encoded text, as a member of a mixture."""
        counts = Counts.of(text.values, codec.n_symbols, self.order, self.n_jobs)
        self._estimate(codec, Tally(codec.vocabulary, counts))

    def _estimate(self, codec: Codec, tally: Tally) -> None:
        smoothings: dict[str, smoothing.Smoothing] = {
            "kneser_ney": smoothing.kneser_ney,
            "witten_bell": smoothing.witten_bell,
            "additive": partial(smoothing.additive, alpha=self.alpha),
            "mle": smoothing.maximum_likelihood,
        }
        limits = list(self.prune) if isinstance(self.prune, list | tuple) else [0, self.prune]
        limits = (limits + limits[-1:] * self.order)[: self.order]
        counts = tally.counts_under(codec.vocabulary, self.n_jobs)
        table = estimate(counts, smoothings[self.smoothing], limits)
        self._model = _NGrams(codec, table, tally)

    def _require_same_counting(self, earlier: _NGrams) -> None:
        if earlier.tally is None:
            raise ValueError(
                "partial_fit needs raw counts, but a model loaded with from_arpa has none. To "
                "adapt it to new text, wrap it in FrozenEstimator and mix it with a new model in "
                "an InterpolatedLanguageModel."
            )
        fitted = earlier.codec.tokenizer
        now = tokenizer_of(self, fitted.version, fitted.normalises)
        require_unchanged(settings_of(fitted), settings_of(now), "fit")
        require_unchanged({"order": earlier.table.order}, {"order": self.order}, "fit")
