"""Numbers in bulk, against Python's own conversions."""

import itertools

import numpy as np

from skrnn._core.arrays import Ragged
from skrnn.io._arpa.decimals import format_decimals, parse_decimals

RNG = np.random.default_rng(0)
EDGES = np.outer(10.0 ** np.arange(-6, 3), 1 + np.array([-1e-7, -1e-8, -4e-9, -1e-16, 0, 1e-7]))
SIZES = [*10 ** RNG.uniform(-6, 3, 5000), *EDGES.flat, 0, 99, 0.5, 1.0005, 1.2345678e-300]
NUMBERS = np.array([sign * float(size) for size in SIZES for sign in (1, -1)])


def as_float(text):
    try:
        return float(text).hex()
    except ValueError:
        return None


def test_text_is_parsed_to_the_bit_as_float_parses_it():
    texts = [f"{number:.{i % 18}{'fg'[i % 5 % 2]}}" for i, number in enumerate(NUMBERS)]
    texts += [
        "".join(each) for n in range(1, 5) for each in itertools.product("-.07e,/:", repeat=n)
    ]
    texts += ["-inf", "\u22121.5", "-1.2345678901234x", "-1.23456789012345x"]
    spans = Ragged.from_strings(texts)
    numbers, is_number = parse_decimals(spans.values.tobytes(), spans.offsets[:-1], spans.lengths)
    found = [number.hex() if ok else None for number, ok in zip(numbers, is_number, strict=True)]
    assert found == list(map(as_float, texts))


def test_numbers_are_written_with_eight_significant_digits():
    cells = format_decimals(NUMBERS).tolist()
    assert [cell[1:].replace(b"\0", b"").decode() for cell in cells] == [
        f"{number:.8g}" for number in NUMBERS
    ]
