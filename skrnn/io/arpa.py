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
from array import array
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from skrnn._core.arrays import Floats, Ints, object_array
from skrnn.io._files import FilePath, atomic_write, line_error, read_lines

_COUNT = re.compile(r"ngram\s+(\d+)\s*=\s*(\d+)", re.ASCII)
_LOG_OF_ZERO = -99.0
_ROUNDING = 1e-4
"""How far above 0 a toolkit's arithmetic may leave a log-probability."""
_LINES_AT_A_TIME = 1 << 15

_COMPILE = "Convert it to ARPA with IRSTLM's `compile-lm --text=yes IN OUT`."
_USE_THE_SOURCE = "Read the ARPA file that it was made from."
# Each by the line that opens it. IRSTLM's text formats look like ARPA below that line, but iARPA's
# probabilities are yet to be interpolated, and qARPA's are places in a codebook.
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
    """(n-grams, order): places in the list of words."""
    log10_probs: Floats
    log10_backoffs: Floats
    """0 where a line has none. Those of the top order are never written."""


@dataclass(frozen=True)
class Arpa:
    preamble: list[str]
    words: list[str]
    """In the order of the unigrams."""
    sections: list[Section]


def read_arpa(path: FilePath, encoding: str = "utf-8") -> Arpa:
    """Read a file. Whatever is wrong with it is reported with its line."""
    return _Parser(path, encoding).parse()


def write_arpa(
    path: FilePath,
    words: Sequence[str],
    sizes: Sequence[int],
    sections: Iterable[Section],
    preamble: Sequence[str] = (),
) -> None:
    """Write sections of these `sizes`, holding one at a time. No word may contain a separator."""
    names = object_array(words)
    with atomic_write(path) as file:
        counts = (f"ngram {order}={size}" for order, size in enumerate(sizes, start=1))
        file.write("\n".join([*preamble, "\\data\\", *counts, ""]))
        for grams, log10_probs, log10_backoffs in sections:
            order = grams.shape[1]
            file.write(f"\n\\{order}-grams:\n")
            line = "%.8g\t" + " ".join(["%s"] * order)
            line += "\t%.8g\n" if order < len(sizes) else "\n"
            for start in range(0, len(grams), _LINES_AT_A_TIME):
                block = slice(start, start + _LINES_AT_A_TIME)
                columns = [_writable(log10_probs[block]), names[grams[block]]]
                if order < len(sizes):
                    columns.append(_writable(log10_backoffs[block]))
                file.write(
                    line * len(columns[0]) % tuple(np.column_stack(columns).ravel().tolist())
                )
        file.write("\n\\end\\\n")


def _writable(logs: Floats) -> Floats:
    return np.where(logs == -np.inf, _LOG_OF_ZERO, logs)


class _Parser:
    """Reads a file from top to bottom. `line` is the latest that is not blank, and `number` its."""

    def __init__(self, path: FilePath, encoding: str) -> None:
        self.path = path
        self.number, self.line = 1, ""
        self.lines = self._lines(encoding)
        self.words: dict[str, int] = {}

    def parse(self) -> Arpa:
        preamble = []
        while self._next("a \\data\\ line; is this an ARPA file?") != "\\data\\":
            for mark, description in _OTHER_FORMATS.items():
                if re.match(mark, self.line):
                    raise self._error(f"this is not plain ARPA, but {description}")
            preamble.append(self.line)
        sizes: list[int] = []
        while count := _COUNT.fullmatch(self._next("the n-grams.")):
            if int(count[1]) != len(sizes) + 1:
                raise self._unexpected(f"the count of {len(sizes) + 1}-grams")
            sizes.append(int(count[2]))
        if not sizes:
            raise self._unexpected("a count, such as 'ngram 1=100',")
        sections = [self._section(order, size) for order, size in enumerate(sizes, start=1)]
        if self.line != "\\end\\":
            raise self._unexpected("\\end\\")
        for line in self.lines:  # reading to the end also checks a compressed file's sum
            if line == "\\data\\":
                raise self._error("a second model begins. Keep each in a file of its own.")
        return Arpa(preamble, list(self.words), sections)

    def _section(self, order: int, size: int) -> Section:
        """Read from a section's heading up to the next line that begins with a backslash."""
        if self.line != f"\\{order}-grams:":
            raise self._unexpected(f"\\{order}-grams:")
        numbers, grams, log_probs, backoffs = array("q"), array("i"), array("d"), array("d")
        number_of = self.words.__getitem__ if order > 1 else self._add_word
        for line in self.lines:
            if line[0] == "\\":
                break
            # Not str.split(), which would also cut a word at a no-break space.
            fields = line.replace("\t", " ").split(" ")
            if "" in fields:
                fields = [field for field in fields if field]
            if not order < len(fields) <= order + 2:
                raise self._not_an_entry(order)
            try:
                log_probs.append(float(fields[0]))
                backoffs.append(float(fields[-1]) if len(fields) == order + 2 else 0.0)
                grams.extend(map(number_of, fields[1 : order + 1]))
            except ValueError:
                raise self._not_an_entry(order) from None
            except KeyError as error:
                raise self._error(f"the word {error} is not among the 1-grams.") from None
            numbers.append(self.number)
        else:
            raise self._error(
                f"the file ends after {len(numbers)} of its {size} {order}-grams, with no \\end\\. "
                "It may have been cut off."
            )
        if len(numbers) != size:
            raise self._error(
                f"the header promises {size} {order}-grams, but their section has {len(numbers)}."
            )
        section = Section(
            np.array(grams).reshape(-1, order), np.array(log_probs), np.array(backoffs)
        )
        self._check(section, numbers)
        return section._replace(log10_probs=np.minimum(section.log10_probs, 0))

    def _add_word(self, word: str) -> int:
        return self.words.setdefault(word, len(self.words))

    def _check(self, section: Section, line_numbers: Sequence[int]) -> None:
        grams, log10_probs, log10_backoffs = section
        order = np.lexsort(grams.T)
        is_repeat = np.zeros(len(grams), bool)
        is_repeat[order[1:]] = np.all(grams[order[1:]] == grams[order[:-1]], axis=1)
        for is_wrong, problem in [
            (~(log10_probs <= _ROUNDING), "a log-probability must be a number, at most 0."),
            (~(log10_backoffs < math.inf), "the back-off weight is NaN or infinite."),
            (is_repeat, "this n-gram is listed twice."),
        ]:
            if is_wrong.any():
                raise line_error(self.path, line_numbers[int(is_wrong.argmax())], problem)

    def _lines(self, encoding: str) -> Iterator[str]:
        try:
            for number, line in read_lines(self.path, encoding):
                if line := line.strip(" \t"):
                    self.number, self.line = number, line
                    yield line
        except ValueError as error:
            if isinstance(error.__cause__, EOFError):
                raise self._error("the compressed data is cut off soon after.") from error
            raise

    def _next(self, awaited: str) -> str:
        line = next(self.lines, None)
        if line is None:
            raise self._error(f"the file ends without {awaited}")
        return line

    def _not_an_entry(self, order: int) -> ValueError:
        words = "a word" if order == 1 else f"{order} words"
        return self._unexpected(f"a log-probability, {words} and perhaps a back-off weight")

    def _unexpected(self, expected: str) -> ValueError:
        return self._error(f"expected {expected} but found {self.line!r:.80}.")

    def _error(self, problem: str) -> ValueError:
        return line_error(self.path, self.number, problem)
