"""The results of the inspection functions, and how a notebook displays them."""

from collections.abc import Iterable, Sequence
from html import escape
from itertools import groupby
from typing import Any, NamedTuple, Self

import numpy as np

from skrnn._core.arrays import Floats
from skrnn.inspection._colours import Palette
from skrnn.inspection._spans import name_of
from skrnn.text.highlighting import mark, paragraph

_STRONGEST_TINT = 0.6
"""The fraction of a colour, mixed with white, on which black text is still easy to read."""


class _Pair(NamedTuple):
    token: Any
    score: float


class TokenScore(_Pair):
    """A token and its score, with the token's position in the input.

    It unpacks and compares as the pair ``(token, score)``.

    Parameters
    ----------
    token : object
        A word, a token id, a category or number from a table, or the index of a series' step.
    score : float
        The token's score. Its meaning depends on the function that returned it.
    start_char, end_char : int or None, default=None
        Character offsets, such that the token is ``text[start_char:end_char]``. They are set only
        if the text or table cell was a string.
    column : object or None, default=None
        The name of the token's column, if the input was a table.
    """

    start_char: int | None = None
    end_char: int | None = None
    column: Any = None

    def __new__(
        cls,
        token: Any,
        score: float,
        start_char: int | None = None,
        end_char: int | None = None,
        column: Any = None,
    ) -> Self:
        self = super().__new__(cls, token, score)
        self.start_char, self.end_char, self.column = start_char, end_char, column
        return self


class Explanation(list[TokenScore]):
    """The scores of one sample's tokens, as a list of `TokenScore` records.

    It can be passed directly to a ``DataFrame`` constructor. A notebook displays it as highlighted
    text, in the same colours as `skrnn.plot.plot_tokens`.

    Parameters
    ----------
    records : iterable of TokenScore, default=()
        One record per token.
    target : object, default=None
        The class, label, regression output or span that the scores refer to.
    text : str or None, default=None
        The string that the offsets refer to. In a ``Pipeline``, this is the text after any earlier
        steps have transformed it.
    classes : sequence, default=()
        All the model's classes or labels, in order, which determines the colour of each.
    is_binary : bool, default=False
        Whether there are just two exclusive classes, so that a negative score favours the other.

    Attributes
    ----------
    tokens : list
        The token of each record.
    scores : ndarray of shape (n_tokens,)
        The score of each record.
    offsets : list of (tuple or None)
        The character offsets ``(start, end)`` of each token, or ``None`` if it has none.
    """

    def __init__(
        self,
        records: Iterable[TokenScore] = (),
        target: Any = None,
        text: str | None = None,
        *,
        classes: Sequence[Any] = (),
        is_binary: bool = False,
    ) -> None:
        super().__init__(records)
        self.target, self.text = target, text
        self.classes, self.is_binary = classes, is_binary

    @property
    def tokens(self) -> list[Any]:
        return [record.token for record in self]

    @property
    def scores(self) -> Floats:
        return np.array([record.score for record in self])

    @property
    def offsets(self) -> list[tuple[Any, Any] | None]:
        return [None if r.start_char is None else (r.start_char, r.end_char) for r in self]

    def to_dict(self) -> dict[str, list[Any]]:
        """Return a dict of columns for a ``DataFrame``, one for each attribute of `TokenScore`.

        Tokens of mixed types, such as words and numbers, are all converted to strings.
        """
        names = "token", "score", "start_char", "end_char", "column"
        columns = {name: [getattr(record, name) for record in self] for name in names}
        return columns | ({"token": self.words()} if len(set(map(type, self.tokens))) > 1 else {})

    def words(self) -> list[str]:
        """Return the tokens as strings: as written in `text` if that is known, even for ids."""
        if self.text is None:
            return [f"{t:.12g}" if isinstance(t, float) else str(t) for t, _ in self]
        pairs = zip(self.tokens, self.offsets, strict=True)
        return [self.text[slice(*bounds)] if bounds else str(token) for token, bounds in pairs]

    def _repr_html_(self) -> str:
        return _as_html(self)


class TopFeatures(dict[Any, Explanation]):
    """The result of `top_features`: a dict from each class to its top phrases.

    Each value is an `Explanation` of phrases and their scores, strongest first. A notebook displays
    one line per class.
    """

    def _repr_html_(self) -> str:
        return "".join(map(_as_html, self.values()))


def _as_html(explanation: Explanation) -> str:
    largest, parts = np.abs(explanation.scores).max(initial=0) or 1, []
    negative, positive = Palette.of(explanation).colours(explanation.target)
    shown = zip(explanation, explanation.words(), strict=True)
    for column, pairs in groupby(shown, lambda pair: pair[0].column):
        if column is not None:
            parts.append(f"<i>{escape(str(column))}:</i>")
        for (_, score), word in pairs:
            full = np.array(positive if score > 0 else negative)
            strength = _STRONGEST_TINT * abs(score) / largest
            red, green, blue = np.rint(255 * (1 + (full - 1) * strength)).astype(int)
            parts.append(mark(word, f"rgb({red},{green},{blue})", f"{score:+.3g}"))
    title = "" if explanation.target is None else f"<b>{escape(name_of(explanation.target))}:</b> "
    return paragraph(title + " ".join(parts))
