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
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from skrnn._core.arrays import Bools, Floats, Ints, object_array
from skrnn._core.caching import cached_property
from skrnn._core.hashing import mix
from skrnn._core.search import ABSENT, is_among
from skrnn.io._arpa.decimals import WIDTH, format_decimals, parse_decimals
from skrnn.io._arpa.fields import FieldBlock, field_blocks
from skrnn.io._files import FilePath, atomic_write, line_error
from skrnn.text.word_index import WordIndex

_COUNT = re.compile(r"ngram\s+(\d+)\s*=\s*(\d+)", re.ASCII)
_LOG_OF_ZERO = -99.0
_ROUNDING = 1e-4
"""The tolerance for log-probabilities that a toolkit's rounding has left above 0."""
_LINES_AT_A_TIME = 1 << 12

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
    formatter = _ArpaFormatter(words)
    with atomic_write(path) as text:
        file = text.buffer
        counts = (f"ngram {order}={size}" for order, size in enumerate(sizes, start=1))
        file.write("\n".join([*preamble, "\\data\\", *counts, ""]).encode())
        for grams, log10_probs, log10_backoffs in sections:
            order = grams.shape[1]
            file.write(b"\n\\%d-grams:" % order)
            logs = [log10_probs, log10_backoffs] if order < len(sizes) else [log10_probs]
            for start in range(0, len(grams), _LINES_AT_A_TIME):
                block = slice(start, start + _LINES_AT_A_TIME)
                file.write(formatter.lines(grams[block], [each[block] for each in logs]))
            file.write(b"\n")
        file.write(b"\n\\end\\\n")


class _ArpaFormatter:
    """A writer that lays lines out in cells of WIDTH bytes, one a field, and drops the padding.

    A cell's first byte is the separator before its field.
    """

    def __init__(self, words: Sequence[str]) -> None:
        self.words = object_array([word.encode() for word in words])
        # A word that does not fit its cell is put in afterwards, by the % operator.
        self.is_deferred = np.array([len(word) >= WIDTH or b"%" in word for word in self.words])
        self.cells = np.array([b" " + word for word in self.words], f"S{WIDTH}")
        self.cells[self.is_deferred] = b" %b"

    def lines(self, grams: Ints, logs: list[Floats]) -> bytes:
        """The lines, each after a "\\n". `logs` has the probabilities and any back-off weights."""
        order = grams.shape[1]
        table = np.empty((len(grams), order + len(logs)), self.cells.dtype)
        table[:, 1 : order + 1] = self.cells.take(grams)
        for column, values in zip((0, -1), logs, strict=False):
            table[:, column] = format_decimals(np.where(values == -np.inf, _LOG_OF_ZERO, values))
        separators = table.view(np.uint8)[:, ::WIDTH]
        separators[:, 0] = ord("\n")
        separators[:, 1::order] = ord("\t")  # before the first word, and after the last
        deferred = self.words[grams[self.is_deferred.take(grams)]]
        return table.tobytes().translate(None, b"\0") % tuple(deferred)


class _ArpaParser:
    """A one-pass parser, which reads the header line by line and the n-grams in blocks."""

    def __init__(self, path: FilePath, encoding: str) -> None:
        self.path = path
        self.blocks = field_blocks(path, encoding)
        self.number, self.line = 1, ""
        """The latest line to have been read."""
        self.words: dict[str, int] = {}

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
        for block in self.blocks:
            for row, number in enumerate(block.numbers):
                self.number, self.line = number, block.text(row)
                yield self.line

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
            if not (count := _COUNT.fullmatch(line)):
                if not sizes:
                    raise self._unexpected("a count, such as 'ngram 1=100',")
                return sizes
            if int(count[1]) != len(sizes) + 1:
                raise self._unexpected(f"the count of {len(sizes) + 1}-grams")
            sizes.append(int(count[2]))
        raise self.error("the file ends without the n-grams.")

    def _section(self, order: int, size: int) -> Section:
        """Read from a section's heading up to the next heading."""
        if self.line != f"\\{order}-grams:":
            raise self._unexpected(f"\\{order}-grams:")
        parts = [Section(np.zeros((0, order), np.int32), np.zeros(0), np.zeros(0))]
        line_numbers, n_found = [], 0
        for lines in self.blocks:
            self.number, self.line = lines.numbers[-1], lines.text(-1)
            if self.line.startswith("\\"):
                break
            parts.append(self._entries(lines, order))
            line_numbers.append(lines.numbers)
            n_found += len(lines.numbers)
        else:
            raise self.error(
                f"the file ends after {n_found} of its {size} {order}-grams, with no \\end\\. "
                "It may have been cut off."
            )
        if n_found != size:
            raise self.error(
                f"the header declares {size} {order}-grams, but their section has {n_found}."
            )
        grams, log10_probs, log10_backoffs = map(np.concatenate, zip(*parts, strict=True))
        for is_wrong, problem in [
            (~(log10_probs <= _ROUNDING), "a log-probability must be a number, at most 0."),
            (~(log10_backoffs < math.inf), "the back-off weight is NaN or infinite."),
            (_is_repeat(grams), "this n-gram is listed twice."),
        ]:
            if is_wrong.any():
                raise line_error(self.path, np.concatenate(line_numbers)[is_wrong][0], problem)
        return Section(grams, np.minimum(log10_probs, 0), log10_backoffs)

    def _entries(self, lines: FieldBlock, order: int) -> Section:
        """Parse every line as if it were well formed, and then report the first that is not."""
        first, last = lines.first_fields, lines.first_fields + lines.n_fields - 1
        has_backoff = lines.n_fields == order + 2
        is_entry = has_backoff | (lines.n_fields == order + 1)

        log10_probs, is_number = parse_decimals(*lines.spans(first))
        is_entry &= is_number
        log10_backoffs = np.zeros(len(first))
        log10_backoffs[has_backoff], is_number = parse_decimals(*lines.spans(last[has_backoff]))
        is_entry[has_backoff] &= is_number

        fields = np.minimum(first + np.arange(1, order + 1)[:, None], last)
        grams = self._word_numbers(lines, fields.ravel(), are_new=order == 1).reshape(order, -1)

        if (is_wrong := ~is_entry | (grams == ABSENT).any(axis=0)).any():
            row = int(is_wrong.argmax())
            if is_entry[row]:
                word = lines.strings(fields[grams[:, row] == ABSENT, row])[0]
                problem = f"the word {word!r} is not among the 1-grams."
            else:
                words = "a word" if order == 1 else f"{order} words"
                expected = f"a log-probability, {words} and an optional back-off weight"
                problem = _mismatch(expected, lines.text(row))
            raise line_error(self.path, lines.numbers[row], problem)
        return Section(grams.T.astype(np.int32), log10_probs, log10_backoffs)

    def _word_numbers(self, lines: FieldBlock, fields: Ints, are_new: bool) -> Ints:
        if are_new:
            words = self.words
            return np.array([words.setdefault(word, len(words)) for word in lines.strings(fields)])
        return self._index.find(*lines.spans(fields))

    @cached_property
    def _index(self) -> WordIndex:
        """The index of the words, which is first needed once the unigrams have been read."""
        return WordIndex(list(self.words))

    def _unexpected(self, expected: str) -> ValueError:
        return self.error(_mismatch(expected, self.line))


def _mismatch(expected: str, line: str) -> str:
    return f"expected {expected} but found {line!r:.80}."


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
