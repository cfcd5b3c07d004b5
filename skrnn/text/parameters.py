"""The parameters shared by all estimators that take text."""

from collections.abc import Callable, Collection, Set
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from skrnn._core.rules import Count, Fixed, Flag, Function, Rule
from skrnn.text.vocabulary import Vocabulary


def _is_collection(value: object) -> bool:
    return isinstance(value, Collection) and not isinstance(value, str | bytes)


Analyzer = Literal["word", "char", "whitespace"] | Function
Words = Annotated[
    Collection[str],
    Rule("a list of strings", lambda v: _is_collection(v) and all(isinstance(w, str) for w in v)),
]
TokenList = Annotated[
    Collection[Any],
    Rule("a non-empty list or mapping of tokens", lambda v: _is_collection(v) and len(v) > 0),
]


@dataclass(kw_only=True, repr=False, eq=False)
class TextParameters:
    """
    Parameters
    ----------
    analyzer : {"word", "char", "whitespace"} or callable, default=$
        How a document is split into tokens. ``"word"`` uses `skrnn.text.tokenize`. A callable must
        map a string to a list of tokens. Input that is already tokenised is not split again.
    lowercase : bool, default=$
        Whether to convert tokens to lower case, so that a word has one key in any case.
    stop_words : "english", list of str or None, default=$
        Tokens to remove. ``"english"`` is scikit-learn's list without the negations.
    min_count : int, default=$
        Tokens that occur fewer times than this are left out of the vocabulary.
    max_vocab : int or None, default=$
        The maximum size of the vocabulary. The most frequent tokens are kept.
    vocabulary : list, mapping or None, default=$
        A fixed vocabulary, used instead of learning one with `min_count` and `max_vocab`. The
        values of a mapping give the order of its tokens.
    """

    analyzer: Fixed[Analyzer] = "word"
    lowercase: Fixed[Flag] = True
    stop_words: Fixed[Literal["english"] | Words | None] = None
    min_count: Count = 1
    max_vocab: Count | None = 100_000
    vocabulary: Fixed[TokenList | None] = None


def grow_vocabulary(
    known: Vocabulary,
    counts: dict[Any, int],
    p: TextParameters,
    key: Callable[[str], str],
    private: Set[str] = frozenset(),
) -> Vocabulary:
    """The vocabulary that the parameters call for, after training on tokens with these counts."""
    if not len(known) and not counts:
        raise ValueError("X has no tokens: every row is empty or holds only stop words.")
    if p.vocabulary is None:
        return known.with_new_tokens(counts, p.min_count, p.max_vocab, private)
    of_strings = isinstance(next(iter(counts), ""), str)
    return known if len(known) else Vocabulary.from_user(p.vocabulary, of_strings, key)
