"""Split a text into words, in any script.

The rules are versioned, and a saved model records its version. A released version never changes.
"""

import functools
import re
import unicodedata
from dataclasses import dataclass
from itertools import chain, groupby
from typing import Literal, overload

from skrnn._core.caching import cached_property
from skrnn.text.spellings import OTHER_WIDTH, USUAL_WIDTH, fold_case, normal_form

# Scripts that are written without spaces, in which a character with its marks is a useful token.
_HAN_AND_KANA = (
    "\u3041-\u3096\u30a1-\u30fa\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
)
_OTHER_UNSPACED = (
    "\u0e00-\u0eff\u1780-\u17ff"  # Thai, Lao, Khmer
    "\u1000-\u109f\ua9e0-\ua9ff\uaa60-\uaa7f"  # Myanmar
    "\u1950-\u19df\u1a20-\u1aaf\uaa80-\uaadf\U00011700-\U0001174f"  # the Tai scripts, Ahom
    "\u1a00-\u1a1f\u1b00-\u1b7f\u1bc0-\u1bff"  # Buginese, Balinese, Batak
    "\ua980-\ua9df\uaa00-\uaa5f"  # Javanese, Cham
    "\u3005-\u3007\u309d-\u309f\u30fc-\u30ff\u31f0-\u31ff\uff66-\uff9f"  # more Han and kana
    "\u3105-\u312f\u31a0-\u31bf\ua000-\ua48f\U00017000-\U0001b2ff"  # Bopomofo, Yi, Tangut, Nüshu
)
_VARIATION_SELECTORS = "\u180b-\u180d\u180f\ufe00-\ufe0f\U000e0100-\U000e01ef"
_DISPLAY_ONLY = (
    rf"[{_VARIATION_SELECTORS}"
    "\u00ad\u034f\u2060-\u2064\ufeff"  # soft hyphen, grapheme and word joiners, byte-order mark
    "\u061c\u200e\u200f\u202a-\u202e\u2066-\u206f"  # direction marks
    "\u0640]"  # Arabic tatweel
)
# Joiners affect spelling in Persian, Indic scripts and emoji, but only ligatures in these.
LIGATURE_JOINERS = "(?<=[A-Za-z\u00c0-\u052f])[\u200c\u200d]+"
# Hangul's letters, in each width, where normal forms make them a part of the syllable before.
_JAMO = (
    "[\u1160-\u11ff\u3133\u3135\u3136\u313a-\u313f\uffa3\uffa5\uffa6\uffaa-\uffaf]"
    f"|(?<=[\u1100-\u115f\u3131-\u314e\u3260-\u326d\uffa1-\uffbe]|{_DISPLAY_ONLY})"
    "[\u314f-\u3163\uffc2-\uffdc]"
)
_JOINERS = "\u00ad\u200c\u200d\u2060"  # soft hyphen, non-joiner, joiner, word joiner
_INVISIBLE = "\u200b\u200e\u200f\ufeff"  # zero-width space, direction marks, byte-order mark
_SKIN_TONES = "\U0001f3fb-\U0001f3ff"
_FLAG_LETTERS = "\U0001f1e6-\U0001f1ff"
_FLAG_TAGS = "\U000e0020-\U000e007f"
SELECTORS = re.compile(f"[{_VARIATION_SELECTORS}]+")
_NOTHING = "(?!)"


@dataclass(frozen=True)
class WordRules:
    unspaced: str
    """A character class: the letters that stand alone."""
    display_only: re.Pattern[str]
    """Characters that are removed from every token."""
    kept_whole: str
    """A pattern for additional strings that form a single token."""

    def normalise(self, token: str) -> str:
        """The form in which a token is looked up."""
        return self._composed(token)

    def lower(self, normalised: str) -> str:
        return normalised.lower()

    def token(self, written: str) -> str:
        """Normalise a substring as `split` normalises its tokens."""
        return self._composed(written).replace("’", "'")

    def split(self, text: str) -> list[str]:
        pattern, text = self._pattern(text), self.token(text)
        if (plain := self._for_splitting(text)) is text:
            return pattern.findall(text)
        return [text[match.start() : match.end()] for match in pattern.finditer(plain)]

    def characters(self, text: str) -> list[str]:
        return list(text)

    def inside_clusters(self, text: str) -> set[int]:
        """The offsets at which a tagger must not cut the text."""
        return set()

    def locate(self, text: str) -> list[tuple[str, int, int]]:
        """Each token of `split`, with where it starts and stops in the text."""
        if text.isascii():
            return [(match[0], *match.span()) for match in self._ascii_token.finditer(text)]
        hidden = {i for match in self.display_only.finditer(text) for i in range(*match.span())}
        visible = [i for i in range(len(text) + 1) if i not in hidden]
        found, shown = [], self.display_only.sub("", text)
        for match in self._pattern(text).finditer(self._for_splitting(shown)):
            token = normal_form("NFC", shown[match.start() : match.end()]).replace("’", "'")
            start, stop = visible[match.start()], visible[match.end() - 1] + 1
            if selectors := SELECTORS.match(text, stop, visible[match.end()]):
                stop = selectors.end()  # they belong to the character before
            found.append((token, start, stop))
        return found

    def _composed(self, text: str) -> str:
        """The text in NFC, without characters that only change its display."""
        return text if text.isascii() else normal_form("NFC", self.display_only.sub("", text))

    def _for_splitting(self, text: str) -> str:
        """The text in which tokens are found. It has one character for each of these."""
        return text

    def _pattern(self, text: str) -> re.Pattern[str]:
        return self._ascii_token if text.isascii() else self.unicode_token

    @cached_property
    def _ascii_token(self) -> re.Pattern[str]:
        return self._compile(word=r"\w+", other=r"\S")

    @cached_property
    def unicode_token(self) -> re.Pattern[str]:
        # Python's \w leaves out combining marks, and so would cut Hindi words at every vowel sign.
        marks = _combining_marks()
        letter = rf"[^\W{self.unspaced}]"
        symbol = rf"[^\s{_INVISIBLE}][{marks}{_SKIN_TONES}{_FLAG_TAGS}]*"
        return self._compile(
            word=rf"{letter}+(?:[{marks}{_JOINERS}]{letter}*)*",
            other=rf"\d{{2,}} | [{_FLAG_LETTERS}]{{2}} | {symbol}(?:\u200d(?!\w){symbol})*",
        )

    def _compile(self, word: str, other: str) -> re.Pattern[str]:
        return re.compile(
            rf"""
              \d+(?:[.,:]\d+)+(?!\w)                        # 3.5  1,000  10:30
            | [nN]['’][tT]\b                                # n't
            | {word}(?!(?<=[nN])['’][tT]\b)                 # a word, up to any n't
            | ['’](?i:s|m|d|re|ve|ll)\b                     # 's  're
            | [:;=]-?[()DPp](?!\w) | <3(?!\w)               # :)  ;-P  <3
            | \.{{2,}} | -{{2,}}                            # ...  --
            | {self.kept_whole}
            | {other}
            """,
            re.VERBOSE,
        )


class FoldingRules(WordRules):
    """A word is split and looked up alike, whatever its width, its ligatures or its case."""

    def normalise(self, token: str) -> str:
        if token.isascii():
            return token
        return normal_form("NFKC", self._for_splitting(self.token(token)))

    def lower(self, normalised: str) -> str:
        return fold_case(normalised)

    def characters(self, text: str) -> list[str]:
        return list(text) if text.isascii() else self.character.findall(text)

    def inside_clusters(self, text: str) -> set[int]:
        clusters = [] if text.isascii() else self.cluster.finditer(text)
        return {i for match in clusters for i in range(match.start() + 1, match.end())}

    @cached_property
    def character(self) -> re.Pattern[str]:
        """A letter keeps the marks that can be composed, so it is one token in any normal form.
        Hangul's stand-alone letters are not marks."""
        forms = {c: unicodedata.normalize("NFKD", c) for c in map(chr, range(0xC0, 0x12000))}
        whole = [d for c, d in forms.items() if d[1:] and len(unicodedata.normalize("NFC", d)) == 1]
        firsts, rest = {d[0] for d in whole}, {point for d in whole for point in d[1:]}
        marks = [c for c, d in forms.items() if d in rest and not "\u3131" <= c <= "\u318e"]
        bases = [*firsts, *(c for c, d in forms.items() if d[0] in firsts)]
        base, mark = (re.escape("".join(sorted(set(each)))) for each in (bases, marks))
        return re.compile(rf"[{base}][{mark}]*|[\s\S]")

    @cached_property
    def cluster(self) -> re.Pattern[str]:
        """A character with its marks. A text's normal form is that of each cluster in turn."""
        marks = rf"[{_combining_marks()}{_JOINERS}\uff9e\uff9f]"
        return re.compile(rf"(?!{_DISPLAY_ONLY})[^\s\u200b](?:{marks}|{_DISPLAY_ONLY}|{_JAMO})*")

    def _for_splitting(self, text: str) -> str:
        is_usual = text.isascii() or not OTHER_WIDTH.search(text)
        return text if is_usual else text.translate(USUAL_WIDTH)


_UNSPACED, _MARKERS = _HAN_AND_KANA + _OTHER_UNSPACED, "<(?i:unk|/?s)>"
_HIDDEN = re.compile(f"{_DISPLAY_ONLY}|{LIGATURE_JOINERS}")
VERSION = 3
WORD_RULES = {
    1: WordRules(_HAN_AND_KANA, re.compile(_NOTHING), _NOTHING),
    2: WordRules(_UNSPACED, _HIDDEN, _MARKERS),
    3: (RULES := FoldingRules(_UNSPACED, _HIDDEN, rf"{_MARKERS} | [:;=]-?d(?!\w)")),
}


@functools.cache
def _combining_marks() -> str:
    """The ranges of Unicode category M, for a character class."""
    points = map(chr, chain(range(0x20000), range(0xE0000, 0xE1000)))
    runs = groupby(points, key=lambda point: unicodedata.category(point)[0] == "M")
    marks = ("".join(run) for is_mark, run in runs if is_mark)
    return "".join(f"{run[0]}-{run[-1]}" for run in marks)


@overload
def tokenize(text: str, offsets: Literal[False] = False) -> list[str]: ...
@overload
def tokenize(text: str, offsets: Literal[True]) -> list[tuple[str, int, int]]: ...
def tokenize(text: str, offsets: bool = False) -> list[str] | list[tuple[str, int, int]]:
    """Split a text into a list of tokens as ``analyzer="word"`` does, without lower-casing.

    Punctuation, emoticons, emoji and the markers ``<unk>``, ``<s>`` and ``</s>`` are tokens.
    English clitics are split off as in the Penn Treebank, so that "n't" is the same token in every
    contraction. In a script without spaces, such as Chinese or Thai, each letter is a token,
    together with its combining marks.

    Tokens are normalised to Unicode's composed form (NFC), with straight apostrophes. Characters
    that only affect display are removed: variation selectors, soft hyphens and direction marks.

    Parameters
    ----------
    text : str
        The text to split.
    offsets : bool, default=False
        Whether to return tuples ``(token, start, end)``, where ``text[start:end]`` is the token as
        it was written.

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
    return RULES.locate(text) if offsets else RULES.split(text)
