r"""The ARPA format for back-off n-gram models, as KenLM, SRILM, IRSTLM and Kaldi write it::

    any text
    \data\
    ngram 1=3
    ngram 2=1

    \1-grams:
    log10 probability   word   [log10 back-off weight]
    ...
    \2-grams:
    log10 probability   word word
    \end\
"""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import count, pairwise
from typing import Any, NamedTuple

import numpy as np

from skrnn._core.arrays import Array, Bools, Floats, Ints, object_array
from skrnn._core.hashing import mix
from skrnn._core.search import is_among
from skrnn.io._files import FilePath, atomic_write, line_error, read_batches

_COUNT = re.compile(r"ngram\s+(\d+)\s*=\s*(\d+)", re.ASCII)
_LOG_OF_ZERO = -99.0
_ROUNDING = 1e-4
"""The tolerance for log-probabilities that a toolkit's rounding has left above 0."""
_LINES_PER_BLOCK = 1 << 10

_COMPILE = "Convert it to ARPA with IRSTLM's `compile-lm --text=yes IN OUT`."
_USE_THE_SOURCE = "Read the ARPA file that it was made from."
# Keyed by a pattern for the first line. IRSTLM's text formats look like ARPA below that line, but
# iARPA's probabilities are not yet interpolated, and qARPA's are indices into a codebook.
_OTHER_FORMATS = {
    r"iARPA$": f"an IRSTLM iARPA file. {_COMPILE}",
    r"qARPA($|\s+\d)": f"a quantized IRSTLM qARPA file. {_USE_THE_SOURCE}",
    r"blmtI? \d": f"an IRSTLM binary file. {_COMPILE}",
    r"QblmtI? \d": f"a quantized IRSTLM binary file. {_USE_THE_SOURCE}",
    r"mmap lm http://kheafield\.com/code": f"a KenLM binary file. {_USE_THE_SOURCE}",
}


class Section(NamedTuple):
    """The n-grams of one order."""

    grams: Ints
    """(n-grams, order): indices into the list of words."""
    log10_probs: Floats
    log10_backoffs: Floats
    """0 where a line has no back-off weight. The top order's are never written."""


class Arpa(NamedTuple):
    preamble: list[str]
    words: list[str]
    """The words, in the order of the unigrams."""
    sections: list[Section]


def read_arpa(path: FilePath, encoding: str = "utf-8") -> Arpa:
    """Read an ARPA file. A malformed file raises a ValueError with the line number."""
    parser = _ArpaParser(path, encoding)
    try:
        return parser.parse()
    except ValueError as error:
        if isinstance(error.__cause__, EOFError):
            raise parser.error("the compressed data is cut off soon after this line.") from error
        raise


def write_arpa(
    path: FilePath,
    words: Sequence[str],
    sizes: Sequence[int],
    sections: Iterable[Section],
    preamble: Sequence[str] = (),
) -> None:
    """Write an ARPA file, one section in memory at a time. No word may contain a separator."""
    spellings = object_array(words)
    with atomic_write(path) as file:
        counts = (f"ngram {order}={size}" for order, size in enumerate(sizes, start=1))
        file.write("\n".join([*preamble, "\\data\\", *counts, ""]))
        for section in sections:
            order = section.grams.shape[1]
            file.write(f"\n\\{order}-grams:\n")
            file.writelines(_formatted(section, spellings, has_backoffs=order < len(sizes)))
        file.write("\n\\end\\\n")


def _formatted(section: Section, words: Array, has_backoffs: bool) -> Iterator[str]:
    """The section's lines, a block at a time."""
    line = "%.8g\t" + " ".join(["%s"] * section.grams.shape[1]) + "\t%.8g" * has_backoffs + "\n"
    for start in range(0, len(section.grams), _LINES_PER_BLOCK):
        block = slice(start, start + _LINES_PER_BLOCK)
        grams, logs = section.grams[block], (each[block] for each in section[1:])
        probs, backoffs = (np.where(values == -np.inf, _LOG_OF_ZERO, values) for values in logs)
        fields = [probs, words[grams], backoffs] if has_backoffs else [probs, words[grams]]
        yield (line * len(grams)) % tuple(np.column_stack(fields).ravel().tolist())


def _blocks(path: FilePath, encoding: str) -> Iterator[tuple[Ints, list[str]]]:
    """The numbers and the text of the lines that are not blank. A heading has a block to itself."""
    for first, batch in read_batches(path, encoding, _LINES_PER_BLOCK):
        stripped = object_array([line.lstrip("\ufeff").strip(" \t\r\n") for line in batch])
        filled = np.flatnonzero(stripped)
        lines = stripped[filled].tolist()
        headings = [i for i, line in enumerate(lines) if line[0] == "\\"]
        for start, stop in pairwise(sorted({0, *headings, *(i + 1 for i in headings), len(lines)})):
            yield first + filled[start:stop], lines[start:stop]


class _ArpaParser:
    """A one-pass parser, which reads the header line by line and the n-grams in blocks."""

    def __init__(self, path: FilePath, encoding: str) -> None:
        self.path = path
        self.blocks = _blocks(path, encoding)
        self.number, self.line = 1, ""
        """The latest line to have been read."""
        self.words: defaultdict[str, int] = defaultdict(count().__next__)

    def parse(self) -> Arpa:
        preamble, sizes = self._preamble(), self._sizes()
        sections = [self._section(order, size) for order, size in enumerate(sizes, start=1)]
        if self.line != "\\end\\":
            raise self._unexpected("\\end\\")
        # Reading to the end also verifies a compressed file's checksum.
        if "\\data\\" in self._lines():
            raise self.error("a second model begins. Keep each in a file of its own.")
        return Arpa(preamble, list(self.words), sections)

    def error(self, problem: str) -> ValueError:
        return line_error(self.path, self.number, problem)

    def _lines(self) -> Iterator[str]:
        """Read on, a line at a time. Stopping at a heading leaves no block half read."""
        for numbers, lines in self.blocks:
            for number, line in zip(numbers, lines, strict=True):
                self.number, self.line = number, line
                yield line

    def _preamble(self) -> list[str]:
        preamble: list[str] = []
        for line in self._lines():
            if line == "\\data\\":
                return preamble
            for prefix, description in _OTHER_FORMATS.items():
                if re.match(prefix, line):
                    raise self.error(f"this is not plain ARPA, but {description}")
            preamble.append(line)
        raise self.error("the file ends without a \\data\\ line; is this an ARPA file?")

    def _sizes(self) -> list[int]:
        sizes: list[int] = []
        for line in self._lines():
            if not (declared := _COUNT.fullmatch(line)):
                if not sizes:
                    raise self._unexpected("a count, such as 'ngram 1=100',")
                return sizes
            if int(declared[1]) != len(sizes) + 1:
                raise self._unexpected(f"the count of {len(sizes) + 1}-grams")
            sizes.append(int(declared[2]))
        raise self.error("the file ends without the n-grams.")

    def _section(self, order: int, size: int) -> Section:
        """Read from a section's heading up to the next heading."""
        if self.line != f"\\{order}-grams:":
            raise self._unexpected(f"\\{order}-grams:")
        parts = [Section(np.zeros((0, order), np.int32), np.zeros(0), np.zeros(0))]
        line_numbers, n_found = [], 0
        for numbers, lines in self.blocks:
            self.number, self.line = numbers[-1], lines[-1]
            if self.line.startswith("\\"):
                break
            parts.append(self._entries(numbers, lines, order))
            line_numbers.append(numbers)
            n_found += len(lines)
        else:
            raise self.error(
                f"the file ends after {n_found} of its {size} {order}-grams, with no \\end\\. "
                "It may have been cut off."
            )
        if n_found != size:
            raise self.error(
                f"the header declares {size} {order}-grams, but their section has {n_found}."
            )
        self.words.default_factory = None  # only a unigram may bring a new word
        grams, log10_probs, log10_backoffs = map(np.concatenate, zip(*parts, strict=True))
        for is_wrong, problem in [
            (~(log10_probs <= _ROUNDING), "a log-probability must be a number, at most 0."),
            (~(log10_backoffs < math.inf), "the back-off weight is NaN or infinite."),
            (_is_repeat(grams), "this n-gram is listed twice."),
        ]:
            if is_wrong.any():
                raise line_error(self.path, np.concatenate(line_numbers)[is_wrong][0], problem)
        return Section(grams, np.minimum(log10_probs, 0), log10_backoffs)

    def _entries(self, numbers: Ints, lines: list[str], order: int) -> Section:
        try:
            return _parse_entries(lines, order, self.words)
        except ValueError:
            for number, line in zip(numbers, lines, strict=True):
                self.number, self.line = number, line
                self._check_entry(order)
            raise

    def _check_entry(self, order: int) -> None:
        """Raise for whatever is wrong with the latest line."""
        words: dict[str, int] = defaultdict(int)
        try:
            _parse_entries([self.line], order, words)
        except ValueError:
            gram = "a word" if order == 1 else f"{order} words"
            expected = f"a log-probability, {gram} and an optional back-off weight"
            raise self._unexpected(expected) from None
        if order > 1 and (unknown := [word for word in words if word not in self.words]):
            raise self.error(f"the word {unknown[0]!r} is not among the 1-grams.") from None

    def _unexpected(self, expected: str) -> ValueError:
        return self.error(f"expected {expected} but found {self.line!r:.80}.")


def _parse_entries(lines: list[str], order: int, words: dict[str, int]) -> Section:
    # Only spaces and tabs separate fields. By default, NumPy would also cut at a no-break space.
    text = "\n".join(lines).replace("\t", " ")
    while "  " in text:
        text = text.replace("  ", " ")
    rows = [row + " 0" if row.count(" ") == order else row for row in text.split("\n")]
    columns = [("prob", float), ("gram", np.int32, (order,)), ("backoff", float)]
    look_ups: dict[int | str, Any] = dict.fromkeys(range(1, order + 1), words.__getitem__)
    table = np.loadtxt(rows, columns, comments=None, delimiter=" ", converters=look_ups, ndmin=1)
    return Section(table["gram"], table["prob"], table["backoff"])


def _is_repeat(grams: Ints) -> Bools:
    """Whether each row equals an earlier one. Only rows with equal hashes are compared."""
    hashes = np.zeros(len(grams), np.uint64)
    for column, multiplier in zip(grams.T, mix(np.arange(grams.shape[1])), strict=True):
        hashes += column.astype(np.uint64) * multiplier
    ordered = np.sort(hashes)
    is_repeat = is_among(hashes, ordered[1:][ordered[1:] == ordered[:-1]])
    suspects = np.flatnonzero(is_repeat)
    is_repeat[suspects[np.unique(grams[suspects], axis=0, return_index=True)[1]]] = False
    return is_repeat
