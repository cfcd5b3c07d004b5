"""Split strings as a tagger's training tokens were split.

A text is first split into the finest possible pieces: runs of letters, runs of digits and single
punctuation marks. A "joint" is a boundary between two pieces with no space between them. Each joint
is either kept as a token boundary or closed, which merges the pieces. The training tokens vote on
this: a joint inside a token votes to close similar joints, and one between tokens to keep them.

Tokens do not record where the spaces were. So two tokens are assumed to have been adjacent where
they usually are in print, such as before a comma or around a hyphen. The names of the contexts are
stored in saved models, so one that names a word must be in two sentences. The exception is a joint
inside a token, which is kept as a hash: it gives away no pair of words.

The spans of strings vote too. One that ends inside a token, as a Korean name does before its
particle, votes to cut every token that has the same prefix or suffix.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import field, replace
from functools import reduce
from itertools import accumulate, pairwise
from typing import NamedTuple, Self

from skrnn._core.caching import cached_property
from skrnn._features.text.spelling import digits_to_zero
from skrnn._persistence.parts import saved_part
from skrnn.text.hashing import BASE
from skrnn.text.offsets import Offsets
from skrnn.text.words import VERSION, WORD_RULES, WordRules

Bounds = list[tuple[int, int]]
_Chunk = tuple[str, frozenset[int]]
"""Text with no space in it, and its token boundaries."""

_CHUNK = re.compile(r"\S+")
BESIDE_A_DIGIT = re.compile(r"(?<=\D)(?=\d)|(?<=\d)(?=[^\W\d]|[.,:])|(?=_)|(?<=_)(?=\w)")
ADDRESS = re.compile(r"(?:\b(?:https?://|www\.)\S*|(?<![\w.+-])[\w.+-]+@[\w.-]+)[\w/]")
_UNPRINTED_SPACE = re.compile(
    r"""[ ](?:
        (?=[.,;:!?)\]}%/-](?!\w)|['’]|[nN]['’][tT]\b)   # before what clings to the last word
      | (?<=[ ][(\[{$£€#@/-][ ])                        # after what clings to the next
      | (?<=0[ ][.:][ ])(?=0)                           # 7 : 30
    )""",
    re.VERBOSE,
)
_DIGIT = re.compile(r"\d")
_EDGE = "\0"
"""Marks the boundary between two training tokens with no space between them."""

_MIN_VOTES = (1, 1, 2, 2, 1, 1)
"""For each of a joint's contexts, the majority needed to overrule the more general ones."""
_N_SHAPE_CONTEXTS = 2
"""The contexts that contain no word. They are few, so all their votes are kept for later fits."""
_EDGE_VOTES = 4
"""A span's edge outvotes this many spans that run across, as a needless cut loses no span."""
LONGEST_AFFIX = 20


class _Joint(NamedTuple):
    offset: int
    is_inside_word: bool
    """According to `skrnn.text.tokenize`."""
    is_inside_number: bool
    contexts: tuple[str, ...]
    """From the most general to the most specific. One that is empty takes no votes."""


@saved_part("splitter", "is_fine votes version affixes")
class Splitter:
    is_fine: bool = False
    """Whether, with no votes, "7pm" and "a_b" are split too. A number such as "3.5" is not."""
    votes: dict[str, int] = field(default_factory=dict)
    """For each context, the votes to close its joints minus the votes to keep them."""
    version: int = VERSION
    """The version of the word rules."""
    affixes: dict[str, int] = field(default_factory=dict)
    """For the hash of each prefix and suffix, the votes to cut it off. It takes two edges."""

    @property
    def rules(self) -> WordRules:
        return WORD_RULES[self.version]

    def offsets(self, text: str) -> Bounds:
        """Where each token starts and stops."""
        if not self.cut_off:
            return self._words(text)
        bounds: Bounds = []
        for start, stop in self._words(text):
            cuts = (i for i, names in self._affixes(text, start, stop) if self.cut_off & names)
            bounds += pairwise([start, *cuts, stop])
        return bounds

    def fit_spans(self, annotated: Iterable[tuple[str, Collection[Offsets]]]) -> Self:
        """Add the votes of these texts' spans."""
        edges, crossings = Counter[str](), Counter[str]()
        for text, spans in annotated:
            votes = {i: crossings for start, end, _ in spans for i in range(start, end)}
            votes |= {i: edges for span in spans for i in span[:2]}
            for start, stop in self._words(text) if spans else []:
                if not votes.keys().isdisjoint(range(start + 1, stop)):
                    for i, names in self._affixes(text, start, stop):
                        votes.get(i, Counter()).update(names)
        net = {a: _EDGE_VOTES * edges[a] - crossings[a] for a in sorted({*self.affixes, *edges})}
        return replace(self, affixes={a: n + self.affixes.get(a, 0) for a, n in net.items()})

    def misses(self, text: str, spans: Iterable[Offsets]) -> list[bool]:
        """For each span, whether it begins or ends inside a token."""
        inside = {i for start, stop in self.offsets(text) for i in range(start + 1, stop)}
        return [not inside.isdisjoint(span[:2]) for span in spans]

    @cached_property
    def cut_off(self) -> set[str]:
        return {name for name, votes in self.affixes.items() if votes > _EDGE_VOTES}

    def _affixes(self, text: str, start: int, stop: int) -> Iterator[tuple[int, set[str]]]:
        """Each place where a word may be cut, with the names of the prefix and the suffix."""
        word = text[start:stop]
        cuts = sorted(set(range(len(word) + 1)) - self.rules.inside_clusters(word))
        for k, cut in enumerate(cuts[1:-1], 1):
            near = cuts[max(k - LONGEST_AFFIX, 0) : k + LONGEST_AFFIX + 1]
            sides = word[near[0] : cut] + " ", " " + word[cut : near[-1]]
            yield start + cut, {concealed(digits_to_zero(self._spelled(s).lower())) for s in sides}

    def _spelled(self, written: str) -> str:
        return self.rules.normalise(self.rules.token(written))

    def _words(self, text: str) -> Bounds:
        bounds: Bounds = []
        for chunk in _CHUNK.finditer(text):
            if chunk[0].isascii() and chunk[0].isalpha():
                bounds.append(chunk.span())
                continue
            pieces, joints = self._pieces(chunk[0])
            closed = {joint.offset for joint in joints if self._closes(joint)}
            for start, stop in pieces:
                first = bounds.pop()[0] if start in closed else chunk.start() + start
                bounds.append((first, chunk.start() + stop))
        return bounds

    def fit(self, sentences: Iterable[Sequence[str]]) -> Self:
        """Add these sentences' votes. Word-specific votes are kept only if they change a result."""
        examples = [
            (joint, joint.offset not in edges, lines)
            for (chunk, edges), lines in self._printed(sentences).items()
            for joint in self._pieces(chunk)[1]
        ]
        votes = dict(self.votes)
        tallies = [self._default(joint) for joint, _, _ in examples]
        for level, least in enumerate(_MIN_VOTES):
            cast: dict[str, int] = defaultdict(int)
            disputed, seen_in = set(), defaultdict[str, set[int]](set)
            for (joint, is_closed, lines), so_far in zip(examples, tallies, strict=True):
                context = joint.contexts[level]
                # A new word is like the rare ones, so frequency counts only in the last contexts.
                weight = len(lines) if context in joint.contexts[-2:] else 1
                seen_in[context].update(lines[:1], lines[-1:])
                cast[context] += weight if is_closed else -weight
                if is_closed != (so_far > 0):
                    disputed.add((context, is_closed))
            for context, net in sorted(cast.items()):
                matters = (context, net > 0) in disputed and abs(net) >= least
                matters &= net > 0 if context.startswith("#") else len(seen_in[context]) > 1
                is_shape = level < _N_SHAPE_CONTEXTS and context.isascii()
                if context and (is_shape or matters or context in votes):
                    votes[context] = votes.get(context, 0) + net
            pairs = zip(examples, tallies, strict=True)
            tallies = [votes.get(joint.contexts[level]) or so_far for (joint, *_), so_far in pairs]
        return replace(self, votes=votes)

    def _closes(self, joint: _Joint) -> bool:
        """The most specific context that has a majority decides."""
        majorities = filter(None, map(self.votes.get, reversed(joint.contexts)))
        return next(majorities, self._default(joint)) > 0

    def _default(self, joint: _Joint) -> int:
        return 1 if (joint.is_inside_number if self.is_fine else joint.is_inside_word) else -1

    def _printed(self, sentences: Iterable[Sequence[str]]) -> dict[_Chunk, list[int]]:
        """The chunks that would be printed with no space, and the sentence of each occurrence."""
        lines = {" ".join(tokens).replace("\n", " ") for tokens in sentences}
        # Any sentence might have a full stop, which is then no part of its last word.
        text = " " + " \n ".join(line + " ." * line[-1:].isalpha() for line in lines)
        text = _UNPRINTED_SPACE.sub(_EDGE, _DIGIT.sub("0", text))
        if not (re.search("0[a-z]", text) or self.votes.get("0 0 a", 0) > 0):
            text = re.sub("0 (?=[a-z])", f"0{_EDGE}", text)  # no token is like "7pm": it was split
        text = re.sub(f"(?<=[{self.rules.unspaced}]) (?=[{self.rules.unspaced}])", _EDGE, text)
        printed = defaultdict(list)
        for i, line in enumerate(text.split("\n")):
            for chunk in line.split():
                if not (chunk.isascii() and chunk.isalpha()):
                    tokens = chunk.split(_EDGE)
                    printed["".join(tokens), frozenset(accumulate(map(len, tokens)))].append(i)
        return printed

    def _pieces(self, chunk: str) -> tuple[Bounds, list[_Joint]]:
        """The finest pieces of a chunk that has no space, and the joints between them."""
        pieces: Bounds = []
        inside_words, uncut = set[int](), self.rules.inside_clusters(chunk)
        for _, start, stop in self.rules.locate(chunk):
            found = (cut.start() for cut in BESIDE_A_DIGIT.finditer(chunk, start + 1, stop))
            inside_words.update(cuts := [cut for cut in found if cut not in uncut])
            first = pieces.pop()[0] if start in uncut else start
            pieces += pairwise([first, *cuts, stop])
        words = ["", *(self._spelled(chunk[start:stop]) for start, stop in pieces), ""]
        in_address = {i for m in ADDRESS.finditer(chunk) for i in range(m.start() + 1, m.end())}
        joints = []
        for i, ((_, stop), (offset, _)) in enumerate(pairwise(pieces)):
            if stop == offset:
                in_word = offset in inside_words
                in_number = in_word and not {".", ",", ":"}.isdisjoint(words[i + 1 : i + 3])
                contexts = _contexts(words[i : i + 4], offset in in_address)
                joints.append(_Joint(offset, in_word, in_number, contexts))
        return pieces, joints


def _contexts(pieces: list[str], in_address: bool) -> tuple[str, ...]:
    """Describe a joint by the piece on each side and, past a punctuation mark, the next word."""
    if in_address:
        return tuple(f"{level} address" for level in range(len(_MIN_VOTES)))
    before, left, right, after = pieces
    left_class, left_shape, left_word = _descriptions(left, before)
    right_class, right_shape, right_word = _descriptions(right, after)
    both_words = f"4 {left_word} {right_word}"
    by_word = f"3 {left_word} {right_shape}", both_words, concealed(both_words)
    if left_shape.endswith("+") and right_shape == ".":  # "Mr." says nothing of "Oslo."
        return "", "", "", *by_word
    by_shape = f"0 {left_class} {right_class}", f"1 {left_shape} {right_shape}"
    return *by_shape, f"2 {left_shape} {right_word}", *by_word


def concealed(name: str) -> str:
    """The name's `hash_strings`, as a name. For one short string, Python is faster than NumPy."""
    return f"#{reduce(lambda h, point: (h * BASE + point) % 2**32, map(ord, name), 1)}"


def _descriptions(near: str, far: str) -> tuple[str, str, str]:
    """Describe one side of a joint by its word's class, by its shape, and by the word itself."""
    mark, word = ("", near) if near[:1].isalnum() else (near, far if far[:1].isalnum() else "")
    kind = shape = "0" if word else ""
    if word[:1].isalpha():
        case = "x" if word.islower() else "X" if word.isupper() else "Xx"
        kind, shape = "a", case + "+" * (len(word) > 1)
    return mark + kind, mark + shape, mark + _DIGIT.sub("0", word.lower())
