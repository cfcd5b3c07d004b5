import re
import unicodedata

import numpy as np
import pytest

from skrnn.text import tokenize


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("I can't, won’t!", "I ca n't , wo n't !"),
        ("is n't it 's", "is n't it 's"),
        ("$3.50 at 10:30...", "$ 3.50 at 10:30 ..."),
        ("यह फ़िल्म अच्छी नहीं", unicodedata.normalize("NFC", "यह फ़िल्म अच्छी नहीं")),
        ("cafe\u0301 naïve", "café naïve"),
        ("好看的film", "好 看 的 film"),
        ("wow👍🏽👨‍👩‍👧🇳🇴❤️ :)", "wow 👍🏽 👨‍👩‍👧 🇳🇴 ❤ :)"),
        ("dread\u00adful a\u2060b \u202bשלום\u202c كـــتاب", "dreadful ab שלום كتاب"),
        ("Auf\u200clage می\u200cخواهم क्\u200dष", "Auflage می\u200cخواهم क्\u200dष"),
        ("ไม่ดีok๒๕๖๗", "ไ ม่ ดี ok ๒๕๖๗"),
        ("ບໍ່ດີ ល្អ ကောင်း ｶﾅ ꆈꌠ", "ບໍ່ ດີ ល្ អ ကော င်း ｶ ﾅ ꆈ ꌠ"),
        ("<s> a<unk>b <UNK> </s> <u>", "<s> a <unk> b <UNK> </s> < u >"),
        ("\ufeffa\u200bb\u00a0c", "a b c"),
        (" \t\n", ""),
    ],
)
def test_tokens(text, tokens):
    assert tokenize(text) == tokens.split()


def test_offsets_slice_the_original_and_give_the_same_tokens():
    rng = np.random.default_rng(0)
    pieces = [
        *"aeIn't’ .,3:)=<İकि好か👍-",
        "\u0301",
        "\u0338",
        "\u3099",
        "\u200d",
        "\u1100",
        "\u1161",
        "\u00ad",
        "\ufe0f",
        "ก",
    ]
    for _ in range(3000):
        text = "".join(rng.choice(pieces, 8))
        found = tokenize(text, offsets=True)
        assert [token for token, _, _ in found] == tokenize(text), ascii(text)
        for token, start, end in found:
            assert visible(text[start:end]).replace("’", "'") == visible(token)


def visible(text):
    return unicodedata.normalize("NFC", re.sub("[\u00ad\ufe0f\u200d]", "", text))


def test_offsets_take_in_a_variation_selector_but_not_a_direction_mark():
    assert tokenize("\u200ea\u00adb❤\ufe0f\u200f", offsets=True) == [("ab", 1, 4), ("❤", 4, 6)]
