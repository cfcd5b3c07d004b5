"""Reduce the spellings of a word to one: by normal form, width, case or accents.

Saved models depend on these steps, which JavaScript and Java have too.
"""

import re
import unicodedata
from itertools import groupby
from typing import Literal

USUAL_WIDTH = {
    point: int(unicodedata.decomposition(chr(point)).split()[1], 16)
    for point in range(0xFF01, 0xFFEF)
    if unicodedata.decomposition(chr(point))
}
"""For `str.translate`: the usual character for each full-width or half-width one."""
OTHER_WIDTH = re.compile("[\uff01-\uffee]")

_LONG_RUN = re.compile(r"(?<![^\w\s])[^\w\s]{100,}")
# Arabic and Hebrew are mostly written without their vowel marks. Other scripts' marks are letters.
ACCENTS = re.compile("[\u0300-\u036f\u0591-\u05bd\u05c1\u05c2\u05c7\u064b-\u0655\u0670]")
WITHOUT_STROKES = str.maketrans("đłøħĐŁØĦ", "dlohDLOH")


def normal_form(form: Literal["NFC", "NFD", "NFKC"], text: str) -> str:
    """`unicodedata.normalize`, in linear time: it sorts a run of combining marks by insertion."""
    return unicodedata.normalize(form, _LONG_RUN.sub(_sorted, text) if len(text) > 99 else text)


def _sorted(run: re.Match[str]) -> str:
    points = "".join(unicodedata.normalize("NFD", point) for point in run[0])
    groups = groupby(points, lambda point: unicodedata.combining(point) > 0)
    return "".join("".join(sorted(group, key=unicodedata.combining)) for _, group in groups)


def fold_case(word: str) -> str:
    """The lower case that "Straße" shares with "STRASSE", and Turkish "ılık" with "ILIK"."""
    if word.isascii():
        return word.lower()
    return normal_form("NFKC", word.lower().upper().lower().replace("i\u0307", "i"))


def without_accents(word: str) -> str:
    """The word as it is typed on a keyboard that lacks them: "được" is "duoc"."""
    if word.isascii():
        return word
    letters = ACCENTS.sub("", normal_form("NFD", word))
    return normal_form("NFC", letters.translate(WITHOUT_STROKES))
