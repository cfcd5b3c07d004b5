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
        ("wow👍🏽👨‍👩‍👧🇳🇴❤️ :)", "wow 👍🏽 👨‍👩‍👧 🇳🇴 ❤️ :)"),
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
    ]
    for _ in range(3000):
        text = "".join(rng.choice(pieces, 8))
        found = tokenize(text, offsets=True)
        assert [token for token, _, _ in found] == tokenize(text), ascii(text)
        for token, start, end in found:
            assert unicodedata.normalize("NFC", text[start:end]).replace("’", "'") == token
