"""Read and write many decimal numbers at once, with the results of `float` and "%.8g".

Nearly every logarithm in an ARPA file has one digit before its point and no exponent. Each of its
digits then has a fixed column, and the numbers are the rows of a matrix. Python converts the rest.
"""

import numpy as np

from skrnn._core.arrays import Array, Bools, Floats, Ints
from skrnn.text.word_index import sixteen_bytes

WIDTH = 16
_FIRST_BYTES = np.tril(np.full((WIDTH + 1, WIDTH), 0xFF, np.uint8), -1).view("<i8")
_ZERO = np.frombuffer(b"0.00000000000000", "<i8")
_PLACE_VALUES = np.array([10**14, 0, *(10**power for power in range(13, -1, -1))], float)

_POWERS_OF_TEN = np.array([10**power for power in range(12)], float)


def parse_decimals(data: bytes, starts: Ints, lengths: Ints) -> tuple[Floats, Bools]:
    """The number in each of these spans of UTF-8 text, and whether it is one."""
    is_negative = np.frombuffer(data, np.uint8).take(starts) == ord("-")
    n_bytes = lengths - is_negative
    # Where a number is written as _ZERO is, this leaves its digits' values, and 0 for the point.
    halves = sixteen_bytes(data, starts + is_negative)
    halves[:, 0] ^= _ZERO[0]
    halves[:, 1] ^= _ZERO[1]
    halves &= _FIRST_BYTES.take(n_bytes, axis=0, mode="clip")
    digits = halves.view(np.uint8)
    # Fifteen digits are exact in a float, so the division is the only rounding.
    numbers = np.einsum("ij,j", digits.astype(float), _PLACE_VALUES) / _PLACE_VALUES[0]
    np.negative(numbers, out=numbers, where=is_negative)

    misfits = (digits > 9).view(np.int64)
    is_other = (misfits[:, 0] | misfits[:, 1] | digits[:, 1]) != 0
    others = np.flatnonzero(is_other | (n_bytes == 0) | (n_bytes > WIDTH))
    is_number = np.ones(len(starts), bool)
    spans = zip(others.tolist(), starts[others].tolist(), lengths[others].tolist(), strict=True)
    for i, start, length in spans:
        try:
            numbers[i] = float(data[start : start + length].decode())
        except ValueError:
            is_number[i] = False
    return numbers, is_number


def format_decimals(numbers: Floats) -> Array:
    """Each number as WIDTH bytes: its text, with NULs before it and perhaps after.

    A number within rounding error of a tie may go to either side.
    """
    sizes = np.abs(numbers)
    is_usual = ((sizes >= 1e-4) & (sizes < 9.9999999)) | (sizes == 0)
    sizes[~is_usual] = 0
    # Round to eight significant digits, and then write twelve digits: d.ddddddddddd.
    n_leading_zeros = np.add.reduce([sizes < limit for limit in (1, 0.1, 0.01, 0.001)], dtype="i1")
    rounded = np.rint(sizes * _POWERS_OF_TEN.take(7 + n_leading_zeros))
    unwritten = (rounded * _POWERS_OF_TEN.take(4 - n_leading_zeros)).astype(np.int64)

    cells = np.zeros((len(numbers), WIDTH), np.uint8)
    cells[:, 1] = np.signbit(numbers) * ord("-")
    units, unwritten = np.divmod(unwritten, 10**11)
    cells[:, 2] = units + ord("0")
    cells[:, 3] = (unwritten > 0) * ord(".")
    for column, power in enumerate(reversed(range(11)), start=4):
        digit = unwritten // 10**power
        cells[:, column] = (digit.astype(np.uint8) + ord("0")) * (unwritten > 0)  # no trailing 0
        unwritten -= digit * 10**power
    texts = cells.view(f"S{WIDTH}").ravel()
    texts[~is_usual] = [b"\0%.8g" % number for number in numbers[~is_usual].tolist()]
    return texts
