"""Split a text into words, in any script."""

import functools
import re
import unicodedata
from itertools import chain, groupby
from typing import Literal, overload

# Scripts that are written without spaces, and in which one character is a useful token.
_HAN_AND_KANA = (
    "\u3041-\u3096\u30a1-\u30fa\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
)
_JOINERS = "\u00ad\u200c\u200d\u2060"  # soft hyphen, non-joiner, joiner, word joiner
_INVISIBLE = "\u200b\u200e\u200f\ufeff"  # zero-width space, direction marks, byte-order mark
_SKIN_TONES = "\U0001f3fb-\U0001f3ff"
_FLAG_LETTERS = "\U0001f1e6-\U0001f1ff"
_FLAG_TAGS = "\U000e0020-\U000e007f"


def _compile(word: str, other: str) -> re.Pattern[str]:
    return re.compile(
        rf"""
          \d+(?:[.,:]\d+)+(?!\w)                        # 3.5  1,000  10:30
        | [nN]['’][tT]\b                                # n't
        | {word}(?!(?<=[nN])['’][tT]\b)                 # a word, up to any n't
        | ['’](?i:s|m|d|re|ve|ll)\b                     # 's  're
        | [:;=]-?[()DPp](?!\w) | <3(?!\w)               # :)  ;-P  <3
        | \.{{2,}} | -{{2,}}                            # ...  --
        | {other}
        """,
        re.VERBOSE,
    )


_ASCII_TOKEN = _compile(word=r"\w+", other=r"\S")


@functools.cache
def _unicode_token() -> re.Pattern[str]:
    # Python's \w leaves out combining marks, and so would cut Hindi words at every vowel sign.
    marks = _combining_marks()
    letter = rf"[^\W{_HAN_AND_KANA}]"
    symbol = rf"[^\s{_INVISIBLE}][{marks}{_SKIN_TONES}{_FLAG_TAGS}]*"
    return _compile(
        word=rf"{letter}+(?:[{marks}{_JOINERS}]{letter}*)*",
        other=rf"[{_FLAG_LETTERS}]{{2}} | {symbol}(?:\u200d(?!\w){symbol})*",
    )


def _combining_marks() -> str:
    """The ranges of Unicode category M, for a character class."""
    points = map(chr, chain(range(0x20000), range(0xE0000, 0xE1000)))
    runs = groupby(points, key=lambda point: unicodedata.category(point)[0] == "M")
    marks = ("".join(run) for is_mark, run in runs if is_mark)
    return "".join(f"{run[0]}-{run[-1]}" for run in marks)


def _normalised(text: str) -> str:
    return unicodedata.normalize("NFC", text).replace("’", "'")


@overload
def tokenize(text: str, offsets: Literal[False] = False) -> list[str]: ...
@overload
def tokenize(text: str, offsets: Literal[True]) -> list[tuple[str, int, int]]: ...
def tokenize(text: str, offsets: bool = False) -> list[str] | list[tuple[str, int, int]]:
    """Split a text as ``analyzer="word"`` does, before any lower-casing.

    Punctuation, emoticons and emoji are tokens, and English clitics are split off as in the Penn
    Treebank, so that every "n't" is the same negation. Han and kana characters stand alone.
    Tokens are in Unicode's composed form (NFC), with straight apostrophes.

    Parameters
    ----------
    text : str
        The text to split.
    offsets : bool, default=False
        Whether to give each token's place in `text`.

    Returns
    -------
    list of str, or list of (str, int, int)
        The tokens. With `offsets`, ``(token, start, end)``, where ``text[start:end]`` is the
        token as it was written.

    Examples
    --------
    >>> from skrnn.text import tokenize
    >>> tokenize("It isn't bad :)")
    ['It', 'is', "n't", 'bad', ':)']
    >>> tokenize("Olé!", offsets=True)
    [('Olé', 0, 3), ('!', 3, 4)]
    """
    if not isinstance(text, str):
        raise TypeError(f"text must be a string; got {type(text).__name__}.")
    pattern = _ASCII_TOKEN if text.isascii() else _unicode_token()
    if offsets:
        return [(_normalised(match[0]), *match.span()) for match in pattern.finditer(text)]
    return pattern.findall(_normalised(text))
