"""The user's tags, and the states that the network learns in their place.

Whatever the scheme, a state is a type and a role in its span (begin, inside, end, single). That is
easier to learn than IOB, and every legal path of states gives legal tags.
"""

from collections.abc import Sequence
from itertools import chain, product
from typing import Any

import numpy as np

from skrnn._core.arrays import Array, Bools, Floats, Ints, Ragged
from skrnn._core.limits import check_size
from skrnn._input.targets import checked_labels
from skrnn._nn.crf import Posterior
from skrnn.text import schemes
from skrnn.text.schemes import BEGIN, END, INSIDE, OUTSIDE, PREFIXES, SINGLE, SpanTags, split_tag

NO_TAG = -1
MAX_STATES = 5000
_MAX_INVALID = 0.25
"""Letters such as B and S may be plain labels. They are, if more than this share are invalid."""


def numbered(rows: Sequence[Sequence[Any]] | Array) -> tuple[Array, Ragged]:
    """The distinct tags, sorted, and each token's place among them."""
    flat = list(chain.from_iterable(rows))
    distinct = list(dict.fromkeys(flat))
    classes = np.unique(checked_labels(distinct)) if flat else np.zeros(0, str)
    places = {tag: place for place, tag in enumerate(classes.tolist())}
    numbers = np.fromiter(map(places.__getitem__, flat), np.int64, len(flat))
    return classes, Ragged.from_lengths(numbers, list(map(len, rows)))


def infer_scheme(rows: Array, listed: Array, scheme: str) -> tuple[Array, str]:
    """The classes and the scheme of a training set, which also knows the `listed` tags."""
    distinct, tags = numbered(rows)
    classes = np.union1d(distinct, listed) if len(listed) else distinct
    parts = {tag: split_tag(tag) for tag in classes.tolist()}
    letters = {part[0] if part else "?" for part in parts.values()}
    if scheme == "plain" or (scheme == "auto" and "?" in letters):
        return classes, "plain"
    parsed = SpanTags.parse(tags, distinct.tolist())
    if scheme == "auto":
        scheme = parsed.likeliest_scheme(letters)
        mostly_invalid = parsed.invalid(scheme).sum() > _MAX_INVALID * (parsed.types >= 0).sum()
        if scheme in ("iobes", "bilou") and (
            mostly_invalid or not letters <= set(PREFIXES[scheme])
        ):
            return classes, "plain"
    for tag, part in parts.items():
        if not part or part[0] not in "B" + PREFIXES[scheme]:
            raise ValueError(f"y has the tag {tag!r}, which scheme={scheme!r} does not have.")

    # Repairing an invalid span may call for a tag that y lacks; so may a sentence of one token.
    prefixes = schemes.prefixes_for(scheme, parsed.roles, parsed.touches)
    repaired = parsed.invalid(scheme)
    needed = {
        (p, parsed.names[t])
        for p, t in zip(prefixes[repaired], parsed.types[repaired], strict=True)
    }
    if PREFIXES[scheme][SINGLE] not in letters:
        needed.add(("O", ""))
    separator = next((tag[1] for tag in parts if len(tag) > 1), "-")
    added = [prefix + (name and separator + name) for prefix, name in needed - set(parts.values())]
    return np.union1d(classes, added) if added else classes, scheme


class TagSet:
    """
    Attributes
    ----------
    states : list of (role, type)
        Under "plain", a state is a tag, and has the role SINGLE.
    tag_of, tag_if_touching : (states,)
        Each state's place in the classes: as a rule, and when it opens a span that touches one of
        its type. They differ only in IOB1.
    touching, may_follow : (states, states)
    may_start, may_end : (states,)
    """

    def __init__(self, classes: Array, scheme: str) -> None:
        self.classes, self.scheme = classes, scheme
        if scheme == "plain":
            self.states = [(SINGLE, tag) for tag in classes.tolist()]
            self.tag_of = self.tag_if_touching = np.arange(len(classes))
        else:
            self._make_span_states()
        reason = "every pair of them is scored at every token"
        check_size(len(self.states), MAX_STATES, "tags, counting four for a type of span", reason)
        self.roles = np.array([role for role, _ in self.states])
        types = np.unique([str(name) for _, name in self.states], return_inverse=True)[1]
        same_type, is_open = types[:, None] == types, np.isin(self.roles, [BEGIN, INSIDE])
        self.may_start, self.may_end = ~np.isin(self.roles, [INSIDE, END]), ~is_open
        closes, opens = np.isin(self.roles, [END, SINGLE]), np.isin(self.roles, [BEGIN, SINGLE])
        self.touching = same_type & closes[:, None] & opens
        self.may_follow = np.where(is_open[:, None], same_type & ~self.may_start, self.may_start)
        self.may_follow &= ~(self.touching & (self.tag_if_touching == NO_TAG))

    def _make_span_states(self) -> None:
        """Keep the states whose tag is among the classes, so that no other is ever predicted."""
        places = {split_tag(tag): place for place, tag in enumerate(self.classes.tolist())}
        names = sorted({part[1] for part in places if part and part[0] != "O"})
        letters = PREFIXES[self.scheme]
        states = [(OUTSIDE, ""), *product([BEGIN, INSIDE, END, SINGLE], names)]
        self.states = [(role, name) for role, name in states if (letters[role], name) in places]
        self.tag_of = np.array([places[letters[role], name] for role, name in self.states])
        self.tag_if_touching = self.tag_of
        if self.scheme == "iob1":
            self.tag_if_touching = np.array([places.get(("B", n), NO_TAG) for _, n in self.states])

    def paths(self, rows: Array) -> tuple[Ragged, Bools]:
        """The sentences' tags as states; and which sentences that could be done for."""
        distinct, tags = numbered(rows)
        places = {state: place for place, state in enumerate(self.states)}
        if self.scheme == "plain":
            of_tags = [places.get((SINGLE, tag), NO_TAG) for tag in distinct.tolist()]
            states = np.array(of_tags, np.int64)[tags.values]
            wrong = states == NO_TAG
        else:
            parsed = SpanTags.parse(tags, distinct.tolist())
            table = [
                [places.get((r, name), NO_TAG) for name in [*parsed.names, ""]] for r in range(5)
            ]
            states = np.array(table)[parsed.roles, parsed.types]
            wrong = (states == NO_TAG) | (parsed.prefixes == "")
            wrong |= parsed.touches & (self.tag_if_touching[states] == NO_TAG)
        return tags.with_values(states), tags.with_values(wrong).sums() == 0

    def tags(self, paths: Ragged) -> list[list[Any]]:
        states = paths.values
        touches = self.touching[np.roll(states, 1), states] & (paths.positions() > 0)
        places = np.where(touches, self.tag_if_touching[states], self.tag_of[states])
        return [row.tolist() for row in paths.with_values(self.classes.astype(object)[places])]

    def tag_marginals(self, posterior: Posterior) -> Floats:
        """(tokens, classes), from a posterior over the states."""
        to_tags = np.eye(len(self.classes) + 1)[:, :-1]  # with a last row, of zeros, for NO_TAG
        marginals = posterior.marginals()
        if self.scheme != "iob1":
            return marginals @ to_tags[self.tag_of]
        touching = posterior.marginals_through(self.touching)
        apart = np.maximum(marginals - touching, 0)
        return apart @ to_tags[self.tag_of] + touching @ to_tags[self.tag_if_touching]

    def spans(self, path: Ints) -> list[tuple[str, int, int]]:
        bounds = np.column_stack(schemes.span_bounds(self.roles[path])).tolist()
        return [(self.states[path[start]][1], start, stop) for start, stop in bounds]
