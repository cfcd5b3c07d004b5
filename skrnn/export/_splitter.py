"""A tagger's tokens, as `tagging/_splitter.py` finds them.

The client gives the normal forms of each cluster, and a token is a run of clusters.
"""

from typing import Any

import numpy as np

from skrnn.export._client import Client
from skrnn.export._graph import arange, column_stack, concat, op
from skrnn.export._strings import Strings, Tokens, hash64, is_among, low_half
from skrnn.export._tables import bincount, look_up, nonzero, totals
from skrnn.tagging._splitter import LONGEST_AFFIX, Splitter
from skrnn.text.hashing import BASE

_SHAPES = ["", "0", "a", "x", "x+", "X", "X+", "Xx", "Xx+"]
_LEFT, _RIGHT = [0, 1, 1, 2, 2], [0, 1, 2, 1, 2]
"""For each of a joint's contexts, whether a side gives its class (0), shape (1) or word (2)."""


class Text:
    """The client's text. A mask has an entry for each offset in it, from 0 to its length."""

    def __init__(self, client: Client) -> None:
        self.client, self.matches, self.whole = client, client.matches, client.strings("text")
        self.points, self.size = self.whole.points[1:], self.whole.points.length - 1

    def are(self, name: str) -> Any:
        return self.whole.are(name)[1:]

    def marked(self, offsets: Any) -> Any:
        return bincount(offsets, self.size) > 0

    def covered(self, starts: Any, stops: Any) -> Any:
        return op.CumSum(bincount(starts, self.size) - bincount(stops, self.size), 0) > 0

    def n_before(self, starts: Any, offsets: Any) -> Any:
        return totals(bincount(starts, self.size))[offsets]

    def next_true(self, mask: Any, offsets: Any) -> Any:
        return nonzero(mask | (self.points < 0))[totals(mask)[offsets]]

    def clusters(self, *bounds: Any) -> list[Any]:
        """The runs of clusters that start within these bounds."""
        return [self.n_before(self.matches("clusters")[0], each) for each in bounds]

    def tokens(self, firsts: Any, stops: Any) -> Tokens:
        def in_form(form: str) -> Strings:
            strings = self.client.strings(form).joined(firsts, stops)
            return strings if form == "types" else strings.with_sigmas()

        return in_form

    def recut(self, starts: Any, stops: Any, new_starts: Any) -> tuple[Any, Any]:
        """The bounds of tokens that are cut, or joined, so as to have those starts."""
        following = concat(new_starts, self.size[None])[1:]
        return new_starts, op.Min(following, stops[self.n_before(starts, following) - 1])

    def words(self) -> tuple[Any, Any]:
        """`WordRules.locate`"""
        visible, (i, j) = nonzero(~self.covered(*self.matches("hidden"))), self.matches("words")
        return visible[i], self.next_true(~self.are("selector"), visible[j - 1] + 1)


def split(splitter: Splitter, text: Text) -> tuple[Any, Any]:
    """`Splitter.offsets`"""
    words, clusters = text.words(), text.matches("clusters")[0]
    is_start = text.marked(words[0])
    is_cut = text.marked(text.matches("digit_edges")[0]) & text.covered(*words) & ~is_start
    starts, stops = text.recut(*words, clusters.where((is_start | is_cut)[clusters]))
    is_closed = _closes(splitter, text, starts, stops, is_cut[starts])
    starts, stops = text.recut(starts, stops, starts.where(~is_closed))
    if not splitter.cut_off:
        return starts, stops
    each, token = arange(clusters.length), text.n_before(starts, clusters + 1) - 1
    first, stop = (bound[token] for bound in text.clusters(starts, stops))
    prefixes = text.tokens(op.Max(first, each - LONGEST_AFFIX), each)("lower_with_zeros")
    suffixes = text.tokens(each, op.Min(stop, each + LONGEST_AFFIX))("lower_with_zeros")
    sides = prefixes.hashes() * BASE + ord(" "), suffixes.hashes(before=hash64(" "))
    is_prefix, is_suffix = (is_concealed(side, splitter.cut_off) for side in sides)
    return text.recut(starts, stops, clusters.where(is_prefix | is_suffix | (each == first)))


def is_concealed(hashes: Any, names: set[str] | frozenset[str]) -> Any:
    return is_among(low_half(hashes), [int(name[1:]) for name in names if name[0] == "#"])


def _closes(splitter: Splitter, text: Text, starts: Any, stops: Any, in_word: Any) -> Any:
    """For each piece, whether it is joined to the one before."""
    pieces, i = text.tokens(*text.clusters(starts, stops)), arange(starts.length)
    written, chunks = pieces("types"), concat(totals(text.are("space"))[starts], [-1])
    lower, upper, title = map(written.are, ["lower", "upper", "title"])
    is_upper = written.any(upper) & ~written.any(lower | (title & ~upper))
    case = op.Where(written.any(lower) & ~written.any(title), 3, op.Where(is_upper, 5, 7))
    is_word, is_alpha = (written.are(kind)[written.starts] for kind in ("alnum", "alpha"))
    shapes = concat(op.Where(is_alpha, case + (written.lengths > 1).as_int(), 1), [0])
    names = Strings.of(i.graph.tensor([point for s in _SHAPES for point in (-1, *map(ord, s))]))

    contexts, none, sides = i.graph.tensor(hash64("01234")), i * 0 - 1, []
    for near, far, levels in (i - 1, op.Max(i - 2, -1), _LEFT), (i, i + 1, _RIGHT):
        is_beside = concat(is_word, [False])[far] & (chunks[far] == chunks[near])
        word = op.Where(is_word[near], near, op.Where(is_beside, far, -1))
        mark, shape = op.Where(is_word[near], -1, near), shapes[word]
        contexts = written[mark[:, None]].hashes(contexts * BASE + ord(" "))
        contexts = names[column_stack(op.Min(shape, 2), shape, none)[:, levels]].hashes(contexts)
        words = pieces("lower_with_zeros")[column_stack(none, none, word)[:, levels]]
        contexts = words.hashes(contexts)
        sides += [shape, names[shape].hashes(written[mark].hashes())]
    is_long = op.Gather(["+" in name for name in _SHAPES], sides[0]) | (sides[1] == hash64("+"))
    only_words = (is_long & (sides[3] == hash64(".")))[:, None] & (np.arange(5) < 3)
    contexts = concat(op.Where(only_words, 1, contexts), low_half(contexts[:, 4:]), axis=1)
    first, stop = text.matches("addresses")
    addresses = hash64(f"{level} address" for level in range(6))
    contexts = op.Where(text.covered(first + 1, stop)[starts][:, None], addresses, contexts)

    known = zip(splitter.votes, hash64(splitter.votes), strict=True)
    keys = np.array([int(name[1:]) if name[0] == "#" else own for name, own in known], int)
    votes = look_up(keys, contexts.reshape([-1]), np.sign([*splitter.votes.values()]).astype(int))
    if splitter.is_fine:
        is_point = is_among(written.hashes(), ".,:")
        in_word &= is_point | is_point[i - 1]
    # A context outweighs all that are more general, and the default.
    total = (votes.reshape([-1, 6]) * 2 ** np.arange(1, 7)).sum(axis=1) + in_word.as_int()
    return (total > 0) & (starts == concat([-1], stops)[:-1])
