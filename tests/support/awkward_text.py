"""Seeded texts that try every rule for splitting and normalising."""

import unicodedata

import numpy as np

_WORDS = """
the film was good bad not very Ann Bob Oslo New York U.S. Mr. Prof. Dr J. e.g. it's don't
isn’t I'LL n't 's 3.5 1,000 10:30 7pm a_b x2 A4 well-being and/or <unk> </S> :) ;-P :d <3 ...
-- www.example.org/a?b=1 ann@example.org C++ +. Straße STRASSE İzmir ılık café niño được
ΟΔΟΣ οδός ΣΑΣ.Α Σ ǅ ǆep ﬃ ﬂat ½ ² ℃ ™ ＰＤＦ ３．５ ｶﾞｽ カード 東京都 に行く
한국어 서울에서 ㅋㅠ 가ㄳ किताब क़ தொடு น้ำใจ ๑๒๓ ١٢٣ مُحَمَّد كـتـاب می\u200cخواهم שָׁלוֹם
𝐁𝐨𝐥𝐝 𝟙𝟚 𐐀𐐨 𠀀𠀁 😀 👍🏽 🇳🇴 ❤\ufe0f 👩\u200d💻 ¨ ﹱ ʰ
"""
WORDS = _WORDS.split()
BITS = [
    *".,!?:;'’\"()-_/+<>=@#%$ ", *"。！？」…।؟", *"aeinstmdDPX019Σσ",
    *"\u0301\u0307\u0323\u0338\u0345\u3099\uff9e\u1161\u11a8\u0bbe\u093c",
    *"\u00ad\u200b\u200c\u200d\u200e\u2063\ufeff\ufe0f\u0640\U000e0100",
    *"\0\t\x1c\x85\xa0\u2028\u3000\ud800\U000f0000\U0010ffff",
]  # fmt: skip
GAPS = [" "] * 12 + [""] * 4 + [". ", ". ", "! ", "\n", "\n\n", "\r\n", "  ", " . ", '." ']
CHANGES = [str] * 6 + [str.upper, str.title, lambda word: unicodedata.normalize("NFD", word)]
EDGE_CASES = [
    "",
    " ",
    "\n",
    "\u200b",
    "\ufeff",
    "\u0301",
    "😀",
    "é" * 300,
    "Z" + "\u0351\u0323" * 80,
    "東京都に行く" * 20,
    "a " + "long" * 75 + " word",
]


def pick(rng, options):
    """NumPy's `choice` would drop a string's trailing NULs."""
    return options[rng.integers(len(options))]


def word(rng):
    text = pick(rng, CHANGES)(pick(rng, WORDS))
    while rng.random() < 0.25:
        at = rng.integers(len(text) + 1)
        text = text[:at] + pick(rng, BITS) + text[at:]
    return text


def texts(n, seed=0, longest=12):
    rng = np.random.default_rng(seed)
    lengths = rng.integers(1, longest, n)
    return ["".join(word(rng) + pick(rng, GAPS) for _ in range(k)) for k in lengths]


def documents(n, seed=0):
    """Long lines of several sentences, and paragraphs that are wrapped, or nearly."""
    rng, found = np.random.default_rng(seed), []
    for _ in range(n):
        width, lines = pick(rng, [15, 30, 45, 70, 1000]), [""]
        change = pick(rng, [str, str, str.lower, str.title])
        for _ in range(rng.integers(10, 120)):
            new = change(word(rng) if rng.random() < 0.2 else pick(rng, WORDS[:20]))
            new += pick(rng, [".", "?", " .", "。", ".)"]) * (rng.random() < 0.12)
            if len(lines[-1] + new) > width * rng.uniform(0.8, 1) or rng.random() < 0.02:
                lines += [""] * (1 + (rng.random() < 0.1))
            lines[-1] += " " * bool(lines[-1]) + new
        found.append(pick(rng, ["\n", "\n", "\r\n"]).join(lines))
    return found


def token_lists(n, seed=0):
    rng = np.random.default_rng(seed)
    odd = ["", " ", "New York", "\n"]
    return [
        [word(rng) if rng.random() < 0.95 else pick(rng, odd) for _ in range(k)]
        for k in rng.integers(1, 12, n)
    ]
