"""The sentences into which a tagger cuts a text, as `tagging/_documents.py` finds them."""

from typing import Any

import numpy as np

from skrnn.export._graph import arange, concat, op
from skrnn.export._splitter import Text, is_concealed
from skrnn.export._tables import bincount, nonzero, totals
from skrnn.tagging._documents import FULL, LONG, LONG_LINE, NARROWEST


def cuts(text: Text, starts: Any, stops: Any, is_abbreviation: Any, unbroken: frozenset) -> Any:
    """`Document.cuts`"""

    def tokens_after(offsets: Any, is_barred: Any) -> Any:
        i = text.n_before(starts, offsets)
        is_between = (concat([0], stops)[i] <= offsets) & ~concat([False], is_barred)[i]
        return bincount(i.where(is_between), starts.length + 1) > 0

    ends, is_end, n = text.matches("sentence_ends")[1], _ends_sentence(text), starts.length
    (firsts, breaks), newlines = text.matches("line_breaks"), totals(text.points == ord("\n"))
    is_blank = (newlines[breaks] - newlines[firsts] > 1).as_int()
    is_cut = op.Gather([name not in unbroken for name in ("\n", "\n\n")], is_blank)
    is_cut &= ~_wraps(text, text.marked(ends.where(is_end)))[breaks]
    is_line = tokens_after(breaks.where(is_cut), starts < 0) | (arange(n + 1) % op.Max(n, 1) == 0)
    is_long = bincount(line := totals(is_line)[1:], n + 2)[line] > LONG_LINE
    is_end &= ~is_concealed(text.client.strings("lower_last_words").hashes(), unbroken)
    return nonzero(is_line | (is_long & tokens_after(ends.where(is_end), is_abbreviation)))


def _ends_sentence(text: Text) -> Any:
    """Which of its pattern's matches `_sentence_ends` keeps."""
    (starts, ends), words = text.matches("sentence_ends"), text.client.strings("last_words")
    lower, title, stop = words.are("lower"), words.are("title"), starts + words.lengths
    follows = concat([False], (lower | title)[:-1])
    is_capitalised = words.any(title) & ~words.any((title & follows) | (lower & ~follows))
    is_short = (words.lengths == 1) | ((words.lengths <= 3) & is_capitalised)
    is_title = is_short & (text.points[stop] == ord(".")) & text.are("alpha")[stop - 1]
    return ~(is_title | (text.whole.any(text.whole.are("title")) & text.are("lower")[ends]))


def _wraps(text: Text, is_end: Any) -> Any:
    """For each offset, whether a line starts there that continues a full one."""
    (starts, stops), paragraphs = text.matches("lines"), text.matches("paragraphs")[0]
    paragraph, lengths = text.n_before(paragraphs, starts + 1) - 1, stops - starts

    def total(mask: Any) -> Any:
        return bincount(paragraph, paragraphs.length, mask.as_int())[paragraph]

    n, first = total(starts >= 0), text.n_before(starts, paragraphs)[paragraph]
    ordered, _ = op.TopK(paragraph * text.size + lengths, op.Shape(starts), largest=0, n_outputs=2)
    width, is_later = ordered[first + n * 19 // 20] % text.size, arange(starts.length) > first
    word = op.Min(text.next_true(text.are("space"), starts) - starts, 20)
    fills = (concat([0], lengths)[:-1] + word).as_double() / width.as_double()
    is_full = is_later & (fills >= np.float64(FULL))
    votes = is_later & (fills > np.float64(LONG)) & ~is_end[starts]
    is_list = (n > 4) & (total((text.are("upper") | text.are("digit"))[starts]) == n)
    is_wrapped = (width >= NARROWEST) & (total(votes & is_full) * 5 > total(votes) * 3) & ~is_list
    return text.marked(starts.where(is_wrapped & is_full))
