"""Find the pieces that overlap each token. `tokenizers` 1.0 and later gives no offsets.

The pieces of a text, end to end and without spaces or markers such as "##", are its *spelling*: the
text as the encoder normalises it. An offset in the text falls where the spelling of the text before
it stops agreeing with that of the whole. That holds for any model and normaliser, and for an
unknown piece that stands for several tokens.

    text        U.S. Café      cut after "U."
    pieces      u  .  s  .  caf  ##e
    spelling    u.s.cafe       of "U.": u.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator
from itertools import pairwise

import numpy as np

from skrnn._core.arrays import Ints

Spell = Callable[[str], str]

_WORD_END = re.compile(r"(?<=\S)(?=\s* )")
"""White space goes with the next word, since a piece such as RoBERTa's <mask> takes it all in."""


def overlapping(text: str, bounds: Ints, lengths: Ints, spell: Spell) -> tuple[Ints, Ints]:
    """The range of pieces at each of the `bounds`. `lengths` are those of the pieces' spellings."""
    cuts, n_before = np.unique(bounds).tolist(), 0
    lows, highs = np.full(len(text) + 1, lengths.sum()), np.zeros(len(text) + 1, np.int64)
    for first, end in pairwise([0, *(m.start() for m in _WORD_END.finditer(text)), len(text)]):
        inside = cuts[bisect_right(cuts, first) : bisect_left(cuts, end)]
        parts, word = list(pairwise([first, *inside, end])), spell(text[first:end])
        spans = _spans([text[start:stop] for start, stop in parts], word, spell)
        for (start, stop), (low, high) in zip(parts, spans, strict=True):
            lows[start], highs[stop] = n_before + low, n_before + high
        n_before += len(word)
    firsts = (ends := lengths.cumsum()).searchsorted(lows[bounds[:, 0]], "right")
    return firsts, np.maximum((ends - lengths).searchsorted(highs[bounds[:, 1]]), firsts)


def _spans(parts: list[str], whole: str, spell: Spell) -> Iterator[tuple[int, int]]:
    """Where each part of a word starts and stops in the `whole` word's spelling.

    A sentence without spaces is one word. So that the time stays linear, `recent` holds only the
    text since the last cut that leaves the spelling as it is, less what adds nothing to it.
    """
    recent, spelled, at, agreed = "", "", 0, 0
    for part in parts:
        alone, together = spell(part), spell(recent + part)
        added = together[len(spelled) :]
        # The piece before has swallowed the start of this part.
        low = agreed - (agreed == at + len(spelled) and added != alone and alone.endswith(added))
        if alone and together == spelled + alone and whole.startswith(together, at):
            recent, spelled, at = part, alone, at + len(spelled)
        elif together != spelled or not (alone or recent.endswith(part)):
            recent, spelled = recent + part, together
        agreed = at + len(spelled)
        while agreed > at and not whole.startswith(spelled[: agreed - at], at):
            agreed -= 1
        yield low, agreed + (agreed < at + len(spelled))
