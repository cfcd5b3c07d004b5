"""Encode many texts into one table. Duplicates are encoded once, and cached texts not at all."""

import hashlib
import tempfile
from collections import OrderedDict, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from skrnn._core.arrays import Floats
from skrnn._core.reporting import advance, begin_stage
from skrnn._core.threads import fork_safe_lock
from skrnn._input.sequences import Kind, Sequences
from skrnn.text._encoders.function import FunctionEncoder
from skrnn.text._encoders.texts import Text, running_text, tokens_of
from skrnn.text._encoders.transformer import Transformer
from skrnn.text.tokens import Tokenizer, Tokens

Encoder = Transformer | FunctionEncoder

MAX_BYTES_IN_MEMORY = 1 << 30
"""A larger table is kept in a temporary file."""
_TOKENS_AT_ONCE, _BLOCK = 1 << 14, 1 << 24
Key = tuple[object, bytes]
"""An encoder's key, and the digest of a text. The text itself is not kept."""
_ENTRY_BYTES = 512
"""Python's overhead for an entry, beyond its vectors."""


class Cache:
    """The vectors of the texts last used, by any fit. Its size is 0 until a fit sets it."""

    def __init__(self) -> None:
        self.entries: OrderedDict[Key, Floats] = OrderedDict()
        self.n_bytes = self.max_bytes = 0
        self.lock = fork_safe_lock()

    def resize(self, max_bytes: int) -> None:
        with self.lock:
            self.max_bytes = max_bytes
            self._evict()

    def get(self, key: Key) -> Floats | None:
        with self.lock:
            if key in self.entries:
                self.entries.move_to_end(key)
            return self.entries.get(key)

    def put(self, key: Key, vectors: Floats) -> None:
        size = _ENTRY_BYTES + vectors.nbytes
        with self.lock:
            if key not in self.entries and size <= self.max_bytes:
                self.entries[key] = vectors
                self.n_bytes += size
                self._evict()

    def _evict(self) -> None:
        while self.n_bytes > self.max_bytes:
            self.n_bytes -= _ENTRY_BYTES + self.entries.popitem(last=False)[1].nbytes


CACHE = Cache()


class Encoding(NamedTuple):
    tokens: Floats
    """(tokens, width)"""
    texts: Floats
    """(texts, width): each text's mean vector, or zeros for an empty text."""


def texts_for(
    encoder: Encoder, tokens: Tokens, given: Iterable[str | Sequence[str]], tokenizer: Tokenizer
) -> Iterator[Text]:
    """`tokens` are what the tokenizer made of the `given` texts, after any token that marks the
    start of a text, which gets no characters."""
    rows = (tuple(tokens.types[i] for i in row.tolist()) for row in tokens.index)
    if not encoder.reads_strings:
        yield from map(Text, rows)
        return
    for row, text in zip(rows, given, strict=True):
        string, bounds = running_text(tokens_of(text, tokenizer))
        bounds = [(0, 0)] * (len(row) - len(bounds)) + bounds
        yield Text(row, string, np.array(bounds, np.int64).tobytes())


def encode(encoder: Encoder, texts: list[Text], width: int = 0) -> Encoding:
    """`width` is the dimension of the encoder's earlier vectors, or 0 if there were none."""
    rows_of, offsets = defaultdict(list), [0, *accumulate(len(text.tokens) for text in texts)]
    for row, text in enumerate(texts):
        if text.tokens:
            rows_of[text].append(row)

    encoding = _zeros(offsets[-1], len(texts), width)
    for text, vectors in _vectors(encoder, list(rows_of)):
        if not width:
            encoding = _zeros(offsets[-1], len(texts), width := vectors.shape[1])
        if vectors.shape[1] != width:
            raise ValueError(
                f"The encoder returned {vectors.shape[1]} dimensions per token for "
                f"{list(text.tokens)!r:.60}, but {width} for earlier texts. Every vector must have "
                "the same size."
            )
        for row in rows_of[text]:
            encoding.tokens[offsets[row] : offsets[row + 1]] = vectors[:-1]
            encoding.texts[row] = vectors[-1]
    return encoding


def _vectors(encoder: Encoder, texts: list[Text]) -> Iterator[tuple[Text, Floats]]:
    """Cached texts come first, before new ones can evict them."""
    owner, missing = encoder.key, []
    keys = {text: (owner, hashlib.sha256(ascii(text).encode()).digest()) for text in texts}
    for text, key in keys.items():
        if (vectors := CACHE.get(key)) is None:
            missing.append(text)
        else:
            yield text, vectors
    if not missing:
        return
    missing.sort(key=lambda text: len(text.tokens))  # so that equal lengths can share a batch
    rows = Sequences(Kind.TOKENS, [text.tokens for text in missing])
    begin_stage("encoding", rows.sizes.sum())
    for chunk in rows.chunks(_TOKENS_AT_ONCE):
        some, missing = missing[: len(chunk)], missing[len(chunk) :]
        for text, vectors in zip(some, encoder(some), strict=True):
            if not np.isfinite(vectors).all():
                raise ValueError(f"The encoder gave NaN or infinity for {text.tokens!r:.60}.")
            CACHE.put(keys[text], vectors)
            yield text, vectors
        advance("encoding", chunk.sizes.sum())


def _zeros(n_tokens: int, n_texts: int, width: int) -> Encoding:
    shape, of_texts = (n_tokens, width), np.zeros((n_texts, width), np.float32)
    if (n_bytes := 4 * n_tokens * width) <= MAX_BYTES_IN_MEMORY:
        return Encoding(np.zeros(shape, np.float32), of_texts)
    try:
        with tempfile.TemporaryFile() as file:  # which lasts for as long as it is mapped
            # A write to a hole in a mapped file kills the process if the disk is full.
            file.writelines(bytes(min(_BLOCK, n_bytes - i)) for i in range(0, n_bytes, _BLOCK))
            file.flush()
            return Encoding(np.asarray(np.memmap(file, np.float32, "r+", shape=shape)), of_texts)
    except OSError as error:
        size = f"{n_bytes / 2**30:.1f} GB in {tempfile.gettempdir()}"
        error.add_note(f"The encoder's vectors need {size}. Set TMPDIR to a folder with room.")
        raise
