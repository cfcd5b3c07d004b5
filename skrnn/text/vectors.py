"""WordVectors: an immutable table of pretrained vectors."""

from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from skrnn._core.arrays import Floats
from skrnn._core.caching import cached_property
from skrnn._core.mapped import in_memory
from skrnn._core.search import ABSENT
from skrnn._persistence.parts import FORMAT_VERSION, SavedState, check_format
from skrnn.text.vocabulary import Vocabulary

_INPUT_SCALE = 0.7


class WordVectors:
    """A table of pretrained word vectors, for the ``embeddings`` parameter of the RNN estimators.

    The table is immutable, so ``clone`` shares it and a grid search holds only one copy. Use
    `skrnn.io.read_word_vectors` to load one from a file.

    Parameters
    ----------
    words : iterable of str
        The words. If a word is repeated, its first vector is kept.
    vectors : array-like of shape (n_words, n_dimensions)
        One vector per word. The vectors are copied as float32.

    Attributes
    ----------
    words : tuple of str
        The distinct words, in the order of the rows of `vectors`.
    vectors : ndarray of shape (n_words, n_dimensions)
        The vectors, as a read-only array.

    Examples
    --------
    >>> from skrnn.text import WordVectors
    >>> vectors = WordVectors(["good", "bad"], [[1, 0], [-1, 0.5]])
    >>> vectors["bad"]
    array([-1. ,  0.5], dtype=float32)
    >>> "dull" in vectors, len(vectors)
    (False, 2)
    """

    def __init__(self, words: Iterable[str], vectors: ArrayLike) -> None:
        words = list(words)
        table = np.array(vectors, np.float32)
        if not all(isinstance(word, str) for word in words):
            raise ValueError("Every word must be a string.")
        if table.ndim != 2 or len(table) != len(words) or not table.size:
            raise ValueError(
                "vectors must be a non-empty 2-D array with a row of numbers for each of the "
                f"{len(words)} words; its shape is {table.shape}."
            )
        finite = np.isfinite(table).all(axis=1)
        if not finite.all():
            raise ValueError(f"The vector of {words[finite.argmin()]!r} contains NaN or infinity.")
        vocabulary = Vocabulary(dict.fromkeys(map(str, words)))
        if len(vocabulary) < len(words):
            table = table[np.unique(vocabulary.look_up(words), return_index=True)[1]]
        self._set_table(vocabulary, table)

    def _set_table(self, vocabulary: Vocabulary, table: Floats) -> None:
        self._vocabulary, self._words = vocabulary, tuple(vocabulary.numbers)
        self._table = table.view()
        self._table.flags.writeable = False

    @property
    def words(self) -> tuple[str, ...]:
        return self._words

    @property
    def vectors(self) -> Floats:
        return self._table

    def __len__(self) -> int:
        return len(self._table)

    def __iter__(self) -> Any:
        return iter(self._vocabulary.numbers)

    def __contains__(self, word: object) -> bool:
        return word in self._vocabulary.numbers

    def __getitem__(self, word: str) -> Floats:
        return self._table[self._vocabulary.numbers[word]]

    def __eq__(self, other: object) -> bool:
        return self is other or (
            isinstance(other, WordVectors)
            and self.words == other.words
            and np.array_equal(self._table, other._table)
        )

    def __hash__(self) -> int:
        return hash(self._table.shape)

    def __repr__(self) -> str:
        return f"WordVectors({len(self)} words, {self._table.shape[1]} dimensions)"

    @cached_property
    def _rows_by_lower_case(self) -> dict[str, int]:
        numbers = self._vocabulary.numbers
        return {word.lower(): numbers[word] for word in reversed(numbers) if not word.islower()}

    @cached_property
    def _root_mean_square(self) -> float:
        squares = np.einsum("ij,ij->i", self._table, self._table, dtype=float)
        return float(np.sqrt(squares.mean() / self._table.shape[1])) or 1.0

    def _standardised(self, words: list[str]) -> Floats:
        """Each word's vector, or that of another case, or zeros; on one scale for every table."""
        rows = self._vocabulary.look_up(words)
        for i in np.flatnonzero(rows == ABSENT):
            lower = words[i].lower()
            other_case = self._rows_by_lower_case.get(lower, ABSENT)
            rows[i] = self._vocabulary.numbers.get(lower, other_case)
        vectors = self._table[rows] * (_INPUT_SCALE / self._root_mean_square)
        vectors[rows == ABSENT] = 0
        return vectors

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self

    def __getstate__(self) -> SavedState:
        words = self._vocabulary.to_state()
        return {"_format_version": FORMAT_VERSION, "words": words, "vectors": self._table}

    def __setstate__(self, state: SavedState) -> None:
        check_format(state["_format_version"], type(self))
        self._set_table(Vocabulary.from_state(**state["words"]), in_memory(state["vectors"]))
