"""Convert between a back-off table and an ARPA file.

A file has separate start and end markers where the table has one BOUNDARY, logs to base 10, and
no way to write a token that holds a separator.
"""

import json
import math
import os
import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from skrnn._core.arrays import Bools, Floats, Ints, object_array
from skrnn._core.search import distinct_hashes
from skrnn._input.rows import errors_in
from skrnn.io._files import FilePath
from skrnn.io.arpa import Arpa, Section, read_arpa, write_arpa
from skrnn.language._codec import END_MARKER, START_MARKER, UNKNOWN_MARKER, Codec, settings_of
from skrnn.language._ngram.backoff import BackoffTable
from skrnn.language._ngram.trie import contexts_of, make_keys, spelled_out
from skrnn.language._symbols import BOUNDARY, FIRST_TOKEN, UNKNOWN
from skrnn.text.tokens import Tokenizer
from skrnn.text.vocabulary import Vocabulary

_LN_10 = math.log(10)
_LOG10_OF_UNLISTED_UNKNOWN = -100.0
_CAPITAL_UNKNOWN = "<UNK>"

_ESCAPES = {character: f"<U+{ord(character):04X}>" for character in " \t\n\r\v\f\0"}
_UNESCAPES = {escape: character for character, escape in _ESCAPES.items()}
_UNWRITABLE = re.compile("[ \t\n\r\0\ud800-\udfff]|^$")

_SETTINGS_COMMENT = "# skrnn "
_DEFAULT_SETTINGS = {"analyzer": "whitespace", "lowercase": False, "stop_words": [], "version": 1}


def save(path: FilePath, codec: Codec, table: BackoffTable) -> None:
    tokens = [_escaped(str(token)) for token in codec.vocabulary.numbers]
    words = [END_MARKER, UNKNOWN_MARKER, *tokens, START_MARKER]
    sizes = [len(words), *map(len, table.keys[1:])] if table.order > 1 else [len(words), 0]
    write_arpa(path, words, sizes, _sections(table), _preamble(codec.tokenizer))


def _sections(table: BackoffTable) -> Iterator[Section]:
    start = len(table.keys[0])
    log_backoffs = table.log_backoffs[0] if table.order > 1 else np.zeros(start)
    log_backoffs = np.append(log_backoffs, log_backoffs[BOUNDARY])
    log_backoffs[BOUNDARY] = 0
    log_probs = np.append(table.log_probs[0], -np.inf)
    yield Section(np.arange(start + 1)[:, None], log_probs / _LN_10, log_backoffs / _LN_10)
    if table.order == 1:  # KenLM refuses a file that has no section for bigrams.
        yield Section(np.zeros((0, 2), int), np.zeros(0), np.zeros(0))
    for k in range(1, table.order):
        grams = spelled_out(table.keys[: k + 1])
        grams[grams[:, 0] == BOUNDARY, 0] = start  # as a context, it is the start marker
        log_backoffs = table.log_backoffs[k] if k < table.order - 1 else np.zeros(len(grams))
        yield Section(grams, table.log_probs[k] / _LN_10, log_backoffs / _LN_10)


def _escaped(token: str) -> str:
    if token in _ESCAPES:
        return _ESCAPES[token]
    if token in _UNESCAPES or token == _CAPITAL_UNKNOWN:
        meaning = _UNESCAPES.get(token, UNKNOWN_MARKER)
        problem = f"it would be read back as {meaning!r}"
    elif _UNWRITABLE.search(token):
        problem = "it is empty, contains a space, tab, line ending or NUL, or is not valid Unicode"
    else:
        return token
    raise ValueError(
        f"An ARPA file cannot represent the token {token!r}: {problem}. Replace it in the text, or "
        "save the model with joblib."
    )


def _preamble(tokenizer: Tokenizer) -> list[str]:
    """A comment that records any non-default tokenizer settings. Other toolkits skip it."""
    every = settings_of(tokenizer) | {"stop_words": sorted(tokenizer.stop_words)}
    changed = [name for name, default in _DEFAULT_SETTINGS.items() if every[name] != default]
    settings = {name: every[name] for name in changed if not callable(every[name])}
    return [_SETTINGS_COMMENT + json.dumps(settings)] if settings else []


def load(path: FilePath, encoding: str) -> tuple[Vocabulary, BackoffTable, dict[str, Any]]:
    """A file's vocabulary and table, and the text parameters that `save` noted in it."""
    arpa = read_arpa(path, encoding)
    unknown = UNKNOWN_MARKER if UNKNOWN_MARKER in arpa.words else _CAPITAL_UNKNOWN
    markers = {START_MARKER: BOUNDARY, END_MARKER: BOUNDARY, unknown: UNKNOWN}
    tokens = [word for word in arpa.words if word not in markers]
    if not tokens:
        raise ValueError(f"{os.fspath(path)} has no words other than <s>, </s> and <unk>.")
    symbol_of = markers | {token: symbol for symbol, token in enumerate(tokens, FIRST_TOKEN)}
    symbols = np.array([symbol_of[word] for word in arpa.words], np.int32)
    is_start, is_end = (object_array(arpa.words) == marker for marker in (START_MARKER, END_MARKER))

    unigrams, *sections = arpa.sections  # Missing markers are scored as in KenLM.
    log_probs = np.full(FIRST_TOKEN + len(tokens), _LOG10_OF_UNLISTED_UNKNOWN * _LN_10)
    log_probs[symbols[~is_start]] = unigrams.log10_probs[~is_start] * _LN_10
    if not is_end.any():
        log_probs[BOUNDARY] = log_probs[UNKNOWN]
    log_backoffs = np.zeros(len(log_probs))
    log_backoffs[symbols[~is_end]] = unigrams.log10_backoffs[~is_end] * _LN_10
    longer = [_within_sentences(section, symbols, is_start, is_end) for section in sections]
    if len(longer) == 1 and not len(sections[0].grams) and not log_backoffs.any():
        longer = []  # a unigram model, as `save` writes one
    vocabulary = Vocabulary(_UNESCAPES.get(token, token) for token in tokens)
    return vocabulary, _table(log_probs, log_backoffs, longer), _settings(arpa, path)


def _within_sentences(
    section: Section, symbols: Ints, is_start: Bools, is_end: Bools
) -> tuple[Ints, Floats, Floats]:
    """Convert a section, dropping the cross-sentence n-grams that some toolkits count."""
    grams, log10_probs, log10_backoffs = section
    kept = ~(is_end[grams[:, :-1]] | is_start[grams[:, 1:]]).any(axis=1)
    return symbols[grams[kept]], log10_probs[kept] * _LN_10, log10_backoffs[kept] * _LN_10


def _table(
    log_probs: Floats, log_backoffs: Floats, longer: list[tuple[Ints, Floats, Floats]]
) -> BackoffTable:
    """Add the orders to the unigrams one at a time.

    A pruned file may list an n-gram without its context, which a key needs. Such a context is
    added, with the probability that backing off gives it, so that no score changes.
    """
    n_symbols = len(log_probs)
    table = BackoffTable([np.arange(n_symbols)], [log_probs], [])
    # For every n-gram still to be added, the number of its longest prefix in the table.
    prefixes: Sequence[Ints] = [grams[:, 0] for grams, _, _ in longer]
    for k, (_, listed_log_probs, listed_log_backoffs) in enumerate(longer, start=1):
        # These sort as their keys would, and faster, since they have fewer bits.
        wanted = [
            prefix.astype(np.int64) * n_symbols + grams[:, k]
            for prefix, (grams, _, _) in zip(prefixes, longer[k - 1 :], strict=True)
        ]
        distinct, numbers = distinct_hashes(np.concatenate(wanted))
        keys = make_keys(*np.divmod(distinct, n_symbols))
        listed, *prefixes = np.split(numbers, np.cumsum([len(each) for each in wanted])[:-1])
        log_probs = np.full(len(keys), np.nan)
        log_probs[listed] = listed_log_probs
        if (added := np.isnan(log_probs)).any():
            grams = spelled_out([*table.keys, keys[added]])
            backed_off = table.score(grams.ravel())[k :: k + 1]
            log_probs[added] = log_backoffs[contexts_of(keys[added])] + backed_off
        table = BackoffTable(
            [*table.keys, keys], [*table.log_probs, log_probs], [*table.log_backoffs, log_backoffs]
        )
        log_backoffs = np.zeros(len(keys))
        log_backoffs[listed] = listed_log_backoffs
    return table


def _settings(arpa: Arpa, path: FilePath) -> dict[str, Any]:
    for line in arpa.preamble:
        if line.startswith(_SETTINGS_COMMENT + "{"):
            with errors_in(f"the JSON of the skrnn settings comment of {os.fspath(path)}"):
                settings = json.loads(line.removeprefix(_SETTINGS_COMMENT))
            return {name: settings[name] for name in _DEFAULT_SETTINGS if name in settings}
    return {}
