"""The user's tags, and the states that the network learns in their place.

Whatever the scheme, a state is a type and a role in its span (begin, inside, end, single). That is
easier to learn than IOB, and every legal path of states gives legal tags.
"""

from collections.abc import Callable
from itertools import product
from typing import Any

import numpy as np

from skrnn._core.arrays import Array, Bools, Floats, Ints, Ragged
from skrnn._core.parameters import check_size
from skrnn._nn.crf import Posterior
from skrnn.text import schemes
from skrnn.text.schemes import BEGIN, END, INSIDE, OUTSIDE, SINGLE, UNKNOWN, Notation, SpanTags

NO_TAG = -1
MAX_STATES = 5000


class TagSet:
    """
    Attributes
    ----------
    states : list of (role, type)
        Under "plain", a state is a tag, and has the role SINGLE.
    tag_of, tag_if_touching : (states,)
        Each state's index in the classes: normally, and where two spans of its type are adjacent.
        IOB1 marks the token after the boundary and, if `marks_before`, IOE1 the token before.
    touching, may_follow : (states, states)
    may_start, may_end : (states,)
    """

    def __init__(self, classes: Array, scheme: str) -> None:
        self.classes, self.scheme, self.marks_before = classes, scheme, False
        if scheme == "plain":
            self.states = [(SINGLE, tag) for tag in classes.tolist()]
            self.tag_of = self.tag_if_touching = np.arange(len(classes))
        else:
            self._make_span_states()
        reason = "every pair of them is scored at every token"
        check_size(len(self.states), MAX_STATES, "tags, counting four for each span type", reason)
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
        self.notation = Notation.of(tags := self.classes.tolist())
        indices = {self.notation.split(tag): i for i, tag in enumerate(tags)}
        names = sorted({part[1] for part in indices if part and part[0] != "O"})
        letters, after_touch, before_touch = schemes.SCHEMES[self.scheme]
        states = [(OUTSIDE, ""), *product([BEGIN, INSIDE, END, SINGLE], names)]
        self.states = [(role, name) for role, name in states if (letters[role], name) in indices]
        self.tag_of = np.array([indices[letters[role], name] for role, name in self.states])
        self.tag_if_touching, self.marks_before = self.tag_of, bool(before_touch)
        if mark := after_touch or before_touch:
            touching = [indices.get((mark, name), NO_TAG) for _, name in self.states]
            self.tag_if_touching = np.array(touching)

    def paths(self, rows: Array) -> tuple[Ragged, Bools]:
        """Convert the sentences' tags to states, and flag the sentences that could be converted.

        A state depends on the neighbouring tags. So in a sentence with an UNKNOWN tag, the known
        tags are not converted: each is its index in the classes plus the number of states.
        """
        distinct, tags = schemes.numbered(rows)
        if self.scheme == "plain":
            states = of_tags = self._places(distinct, lambda tag: tag)[tags.values]
            wrong = states == NO_TAG
        else:
            parsed = SpanTags.of_rows(rows, self.notation)
            indices = {state: i for i, state in enumerate(self.states)}
            table = [
                [indices.get((r, name), NO_TAG) for name in [*parsed.names, ""]] for r in range(5)
            ]
            states = np.array(table)[parsed.roles, parsed.types]
            wrong = (states == NO_TAG) | (parsed.letters == "")
            wrong |= parsed.touches & (self.tag_if_touching[states] == NO_TAG)
            of_tags = self._places(distinct, self.notation.split)[tags.values]
        is_unknown = tags.values == UNKNOWN
        is_partial = np.repeat(tags.with_values(is_unknown).sums() > 0, tags.lengths)
        targets = np.select([is_unknown, is_partial], [UNKNOWN, len(self.states) + of_tags], states)
        wrong = np.where(is_partial, of_tags == NO_TAG, wrong) & ~is_unknown
        return tags.with_values(targets), tags.with_values(wrong).sums() == 0

    def _places(self, tags: list[Any], key: Callable[[Any], Any]) -> Ints:
        """Each tag's index in the classes, followed by an entry that UNKNOWN (-1) indexes."""
        indices = {key(tag): i for i, tag in enumerate(self.classes.tolist())}
        return np.array([*(indices.get(key(tag), NO_TAG) for tag in tags), NO_TAG])

    def tags(self, paths: Ragged) -> list[list[Any]]:
        states = paths.values
        touches = self.touching[np.roll(states, 1), states] & (paths.positions() > 0)
        marked = np.roll(touches, -1) if self.marks_before else touches
        marked &= self.tag_if_touching[states] != NO_TAG  # it may be, between joined sentences
        indices = np.where(marked, self.tag_if_touching[states], self.tag_of[states])
        return [row.tolist() for row in paths.with_values(self.classes.astype(object)[indices])]

    def tag_marginals(self, posterior: Posterior) -> Floats:
        """(tokens, classes), from a posterior over the states."""
        to_tags = np.eye(len(self.classes) + 1)[:, :-1]  # with a last row, of zeros, for NO_TAG
        marginals = posterior.marginals()
        if self.tag_if_touching is self.tag_of:
            return marginals @ to_tags[self.tag_of]
        through = posterior.marginals_leaving if self.marks_before else posterior.marginals_entering
        touching = through(self.touching)
        apart = np.maximum(marginals - touching, 0)
        return apart @ to_tags[self.tag_of] + touching @ to_tags[self.tag_if_touching]

    def type_of(self, tag: Any) -> Any:
        """The type of the span that a tag belongs to, if any. A plain tag is its own type."""
        if self.scheme == "plain":
            return tag
        letter, name = self.notation.split(tag) or ("O", "")
        return None if letter == "O" else name

    def spans(self, path: Ints) -> list[tuple[str, int, int]]:
        bounds = np.column_stack(schemes.span_bounds(self.roles[path])).tolist()
        return [(self.states[path[start]][1], start, stop) for start, stop in bounds]
