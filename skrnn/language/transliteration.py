"""Transliterator: spell words in another script."""

import math
import unicodedata
from collections import Counter, defaultdict
from typing import Any, Self

import numpy as np
from sklearn.utils import Tags

from skrnn._core.arrays import Array, object_array
from skrnn._core.docstrings import estimator_class
from skrnn._core.estimator import Estimator, all_or_nothing, fitted_model
from skrnn._core.parameters import check_parameters, check_size, check_value
from skrnn._core.rules import Count
from skrnn._input.text import read_strings
from skrnn.language._transliteration.alignment import align
from skrnn.language._transliteration.beam_search import Speller

_LONGEST_WORD = 200
"""Aligning a pair takes time and memory in proportion to the product of its lengths."""


@estimator_class("""
    X : array-like of str of shape (n_samples,)
        The words in the source script. Repeat a word to give it several correct spellings in `y`.
    y : array-like of str of shape (n_samples,)
        A correct spelling of each word, in the target script.
""")
class Transliterator(Estimator[Speller]):
    """Learn from pairs of words to spell new words in another script.

    It fits n-gram models to aligned characters, as docs/language-models.md explains. Text is
    normalised to NFC, and a character that was not seen in training is copied unchanged.

    Parameters
    ----------
    order : int, default=5
        The order of the n-gram model. A character's spelling depends on the ``order - 1`` aligned
        units before it.
    beam_size : int, default=20
        The number of partial spellings per word that the beam search keeps.

    Attributes
    ----------
    n_skipped_ : int
        The number of pairs left out of training, because the word is empty or because the spelling
        has far more letters per source character than in the other pairs.

    Examples
    --------
    >>> from skrnn import Transliterator
    >>> words = ["мама", "нота", "шум", "тишина"]
    >>> model = Transliterator().fit(words, ["mama", "nota", "shum", "tishina"])
    >>> model.predict(["машина"])
    array(['mashina'], dtype=object)
    """

    order: Count = 5
    beam_size: Count = 20

    @all_or_nothing
    def fit(self, X: Any, y: Any) -> Self:
        """Fit the model on words and their spellings in the target script."""
        check_parameters(self)
        pairs = _pairs(X, y)
        reason = "split longer texts into pairs of words or names"
        for i, pair in enumerate(pairs):
            longest = max(map(len, pair))
            check_size(longest, _LONGEST_WORD, f"characters in X[{i}] or y[{i}]", reason)
        longest_run = _max_run_length(pairs)
        usable = Counter((w, s) for w, s in sorted(pairs) if w and len(s) <= longest_run * len(w))
        aligned = zip(align(list(usable), longest_run), usable.values(), strict=True)
        # A pair seen n times counts 1 + log2(n) times: new words resemble the rare ones most.
        alignments = [units for units, n in aligned for _ in range(n.bit_length())]
        self._model = Speller.learned(alignments, self.order)
        self.n_skipped_ = len(pairs) - usable.total()
        return self

    def candidates(self, words: Any, k: int = 5) -> list[list[str]]:
        """Return a list of up to `k` distinct spellings for each word, most likely first.

        Parameters
        ----------
        words : array-like of str of shape (n_samples,)
            The words in the source script.
        k : int, default=5
            The most spellings per word. If `k` is above 1, the beam size is at least ``2 * k``.
        """
        speller = fitted_model(self)
        check_value("k", k, Count)
        check_value("beam_size", self.beam_size, Count)
        beam_size = max(self.beam_size, 2 * k) if k > 1 else self.beam_size
        words = list(map(_normalised, read_strings(words, "X")))
        return [found[:k] for found in speller.spellings(words, beam_size)]

    def predict(self, X: Any) -> Array:
        """Predict each word's most likely spelling in the target script, as an object array."""
        return object_array([best for (best,) in self.candidates(X, 1)])

    def score(self, X: Any, y: Any) -> float:
        """Return the fraction of distinct words predicted as one of their spellings in `y`."""
        accepted = defaultdict(set)
        for word, spelling in _pairs(X, y):
            accepted[word].add(spelling)
        guesses = zip(accepted.values(), self.predict(list(accepted)), strict=True)
        return float(np.mean([_normalised(guess) in right for right, guess in guesses]))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        tags.input_tags.two_d_array = False
        tags.target_tags.required = True
        return tags


def _max_run_length(pairs: list[tuple[str, str]]) -> int:
    """The maximum number of letters per source character: 3, or more if the pairs need it."""
    ratios = [len(spelling) / len(word) for word, spelling in pairs if word]
    if not ratios:
        raise ValueError("Every word in X is empty.")
    return max(3, math.ceil(np.quantile(ratios, 0.99, method="higher")) + 1)


def _pairs(X: Any, y: Any) -> list[tuple[str, str]]:
    if y is None:
        raise ValueError("Transliterator requires y to be passed, but the target y is None.")
    words, spellings = read_strings(X, "X"), read_strings(y, "y")
    if len(words) != len(spellings):
        raise ValueError(f"X has {len(words)} words but y has {len(spellings)} spellings.")
    return list(zip(map(_normalised, words), map(_normalised, spellings), strict=True))


def _normalised(text: str) -> str:
    return unicodedata.normalize("NFC", text)
