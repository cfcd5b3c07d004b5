"""What a client computes from a text: the graph's inputs, and the metadata that defines them.

Languages disagree on which characters are letters, and on how to count astral ones. So a client
replaces each code point by a letter for its class, and the patterns are rewritten in those letters.
"""

import functools
import re
from typing import Any

import numpy as np

from skrnn.export._graph import INT32, Graph, Tensor
from skrnn.export._strings import SIGMA, Strings
from skrnn.tagging._documents import LINE, LINE_BREAK, LONGEST_WORD, PARAGRAPH, SENTENCE_END
from skrnn.tagging._splitter import ADDRESS, BESIDE_A_DIGIT
from skrnn.text.spellings import ACCENTS, USUAL_WIDTH, WITHOUT_STROKES
from skrnn.text.words import LIGATURE_JOINERS, RULES

_ATOM, _SYNTAX = r"\(\?i:\w\)|\[(?:\\.|[^\]])+\]|\\u\w{4}|\\.", r"\(\?<?[:=!]|\{[\d,]+\}|[()|*+?]"
_WORD_BOUNDARY = r"(?:(?<=\w)(?!\w)|(?<!\w)(?=\w))"
_every_character = functools.cache(lambda: "".join(map(chr, range(0x110000))))


def _translate(pattern: str, new: str = "", **others: str) -> list[Any]:
    return ["translate", dict.fromkeys(re.findall(pattern, _every_character()), new) | others]


def _values(analyzer: str, lowercase: bool, is_tagger: bool) -> dict[str, tuple[str, Any]]:
    """Each value that the graph may ask for: what it is made from, and its pattern or its steps.

    A tagger joins strings into tokens, so it must choose the form of each sigma itself.
    """
    nfc, nfd, nfkc = (["normalize", form] for form in ("NFC", "NFD", "NFKC"))
    visible = [["replace", LIGATURE_JOINERS, ""], _translate(RULES.display_only.pattern)]
    composed, normalised = ([*visible, ["replace", "’", "'"], form] for form in (nfc, nfkc))
    folded = [["lower"], ["upper"], ["lower"], ["replace", "i\u0307", "i"], nfkc]
    folded += [["replace", "[σς]", SIGMA]] * is_tagger
    strokes = {chr(old): chr(new) for old, new in WITHOUT_STROKES.items()}
    stops = "".join(c for c in _every_character()[:0x10000] if SENTENCE_END.match(c + " "))
    last_word = rf"(?:\w{{0,{LONGEST_WORD}}}|\w{{0,{LONGEST_WORD - 1}}} )"
    words = ("words", composed[len(visible) :]) if is_tagger else ("composed", RULES.unicode_token)
    spaced = RULES.character if analyzer == "char" else re.compile(r"\S+")
    return {
        "text": ("text", []),
        "composed": ("text", composed),
        "clusters": ("text", RULES.cluster),
        "visible": ("text", visible),
        "words": ("visible", RULES.unicode_token),
        "tokens": {"auto": ("clusters", composed), "word": words}.get(analyzer, ("text", spaced)),
        "types": ("tokens", normalised + folded * (lowercase and not is_tagger)),
        "keys": ("types", normalised + folded * lowercase),
        "folded": ("types", folded),
        "lower": ("types", [["replace", "Σ", SIGMA]] * is_tagger + [["lower"]]),
        "lower_with_zeros": ("lower", [_translate(r"\d", "0")]),
        "plain": ("types", [nfd, _translate(ACCENTS.pattern, **strokes), nfc]),
        "plain_with_zeros": ("plain", [_translate(r"\d", "0")]),
        "hidden": ("text", RULES.display_only),
        "digit_edges": ("text", BESIDE_A_DIGIT),
        "addresses": ("text", ADDRESS),
        "line_breaks": ("text", LINE_BREAK),
        "lines": ("text", LINE),
        "paragraphs": ("text", PARAGRAPH),
        "sentence_ends": ("text", re.compile(f"{last_word}(?:{SENTENCE_END.pattern})")),
        "last_words": ("sentence_ends", [["replace", rf"[ {stops}][\s\S]*", ""]]),
        "lower_last_words": ("last_words", [["lower"]]),
    }


class Client:
    def __init__(self, graph: Graph, analyzer: str, lowercase: bool, is_tagger: bool) -> None:
        self.graph, self.values = graph, _values(analyzer, lowercase, is_tagger)
        self.analyzer, self.inputs = analyzer, dict[str, Any]()

    def matches(self, name: str) -> tuple[Any, Any]:
        """Where each match of a pattern starts and stops."""
        return self._input(name, [None, 2])[:, 0], self._input(name, [None, 2])[:, 1]

    def strings(self, name: str) -> Strings:
        return Strings.of(self._input(name, [None]))

    def _input(self, name: str, shape: list[Any]) -> Any:
        self.inputs[name] = self.graph.onnx.helper.make_tensor_value_info(name, INT32, shape)
        return Tensor(self.graph, name).as_int()

    def metadata(self) -> dict[str, Any]:
        needed = set(self.inputs)
        for name, (source, _) in reversed(self.values.items()):
            needed |= {source} if name in needed else set()
        rules = {name: rule for name, (_, rule) in self.values.items() if name in needed}
        alphabet, patterns = _in_letters(*(x for x in rules.items() if type(x[1]) is re.Pattern))
        values = [{"name": name, "of": self.values[name][0]} for name in rules]
        for value, (name, rule) in zip(values, rules.items(), strict=True):
            value |= {"pattern": patterns[name]} if name in patterns else {"steps": rule}
        return {"alphabet": alphabet, "values": values}


@functools.cache
def _in_letters(*patterns: tuple[str, re.Pattern[str]]) -> tuple[dict[str, Any], dict[str, str]]:
    """The letter of each run of code points; and the patterns, with each atom as a set of letters.
    Two points share a letter if no atom tells them apart. Words are split whatever their width."""
    texts, parts, runs = [_every_character(), _every_character().translate(USUAL_WIDTH)], {}, {}
    for name, pattern in patterns:
        source = re.sub(r"#.*|\s" if pattern.flags & re.VERBOSE else "", "", pattern.pattern)
        source = re.sub(r"\(\?i:(.*?)\)", _in_any_case, source).replace(r"\b", _WORD_BOUNDARY)
        found = list(re.finditer(f"({_ATOM})|{_SYNTAX}|(.)", source))
        folds = pattern is RULES.unicode_token
        parts[name] = [(m[0], folds) for m in found]
        for atom in dict.fromkeys(m[0] for m in found if m.lastindex):
            runs[atom, folds] = [i for m in re.finditer(atom + "+", texts[folds]) for i in m.span()]
    edges = np.unique([0, len(texts[0]), *(i for each in runs.values() for i in each)])
    is_in = [np.searchsorted(each, edges[:-1], "right") % 2 for each in runs.values()]
    classes, index = np.unique(is_in, axis=1, return_inverse=True)
    letters = np.array([chr(0x100 + i) for i in range(classes.shape[1])])
    sets = {atom: f"[{''.join(letters[row > 0])}]" for atom, row in zip(runs, classes, strict=True)}
    alphabet = {"letters": "".join(letters[index.ravel()]), "counts": np.diff(edges).tolist()}
    return alphabet, {name: "".join(sets.get(p, p[0]) for p in own) for name, own in parts.items()}


def _in_any_case(group: re.Match[str]) -> str:
    return "(?:" + re.sub(r"\w", r"(?i:\g<0>)", group[1]) + ")"
