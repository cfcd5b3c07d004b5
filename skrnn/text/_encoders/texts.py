"""What an encoder reads: running text, and the offsets of the tokens in it.

A tagger cuts a string's tokens into sentences, and an explanation deletes some. Such tokens are
`Located`, so that any selection of them can be put together again as it was written. Tokens that
were given as a list are joined as they are usually written: "is", "n't" and "!" as "isn't!".
"""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from skrnn.text.tokens import Tokenizer
from skrnn.text.words import WORD_RULES

Bounds = tuple[int, int]

_CLOSING = re.compile(r"n't|'(?:s|m|d|re|ve|ll)|[.,;:!?%)\]}]|\.{2,}", re.IGNORECASE)
_OPENING = frozenset("([{$£€")
_UNSPACED = re.compile(f"[{WORD_RULES[2].unspaced}\u3001-\u3011\uff01-\uff1f]")


class Text(NamedTuple):
    tokens: tuple[str, ...]
    string: str = ""
    """Empty for an encoder that reads only the tokens."""
    bounds: bytes = b""
    """Each token's start and stop in the string, as int64."""


class Located(str):
    """A token that is `written` at ``text[start:stop]``. The token before it stops at `previous`,
    and the one after it starts at `next`; at the ends of the text, these are 0 and its length."""

    __slots__ = "next", "previous", "start", "stop", "text", "written"
    written: str
    text: str
    previous: int
    start: int
    stop: int
    next: int

    def replaced_by(self, word: str) -> "Located":
        new = Located(word)
        new.written, new.text, new.previous, new.next = word, self.text, self.previous, self.next
        new.start, new.stop = self.start, self.stop
        return new


def located(tokens: Sequence[str], text: str, bounds: Sequence[Bounds]) -> list[Located]:
    found, edges = list(map(Located, tokens)), [(0, 0), *bounds, (len(text), len(text))]
    for i, token in enumerate(found):
        (_, token.previous), (token.start, token.stop), (token.next, _) = edges[i : i + 3]
        token.written, token.text = text[token.start : token.stop], text
    return found


def tokens_of(text: str | Sequence[str], tokenizer: Tokenizer) -> Sequence[str]:
    if not isinstance(text, str):
        return text
    tokens = tokenizer.split(text)
    try:
        return located(tokens, text, tokenizer.offsets(text))
    except ValueError:  # an analyzer that rewrites its tokens gives no offsets
        return tokens


def running_text(tokens: Sequence[str]) -> tuple[str, list[Bounds]]:
    """The tokens as one string, and where each starts and stops in it."""
    parts, bounds, stop = [], [], 0
    for i, (left, token) in enumerate(pairwise(["", *tokens])):
        written = token.written if isinstance(token, Located) else token
        if isinstance(left, Located) and isinstance(token, Located):
            # One character may be several tokens, such as those of "½".
            part = _gap(left, token) + written[max(left.stop - token.start, 0) :]
        elif isinstance(token, Located) and token.previous == 0:
            part = token.text[: token.start] + written
        else:
            part = written if i == 0 or are_joined(left, token) else " " + written
        parts.append(part)
        stop += len(part)
        bounds.append((max(stop - len(written), 0), stop))
    if tokens and isinstance(last := tokens[-1], Located) and last.next == len(last.text):
        parts.append(last.text[last.stop :])
    return "".join(parts), bounds


def _gap(left: Located, right: Located) -> str:
    """Where tokens were deleted, the spaces on their two sides become one."""
    after, before = left.text[left.stop : left.next], right.text[right.previous : right.start]
    if right.previous == left.stop:
        return before
    return after + (before.lstrip() if after[-1:].isspace() else before)


def are_joined(left: str, right: str) -> bool:
    """Whether two tokens are usually written with no space between them."""
    are_unspaced = _UNSPACED.match(left) and _UNSPACED.match(right)
    return bool(left in _OPENING or _CLOSING.fullmatch(right) or are_unspaced)
