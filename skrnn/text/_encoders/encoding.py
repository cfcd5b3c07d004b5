"""Encode many texts into one table. Duplicates are encoded once, and cached texts not at all."""

import tempfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import nullcontext
from typing import NamedTuple

import numpy as np
from tqdm import tqdm

from skrnn._core.arrays import Floats
from skrnn._input.sequences import Kind, Sequences
from skrnn.text._encoders.cache import CACHE
from skrnn.text._encoders.function import FunctionEncoder
from skrnn.text._encoders.transformer import Transformer
from skrnn.text.tokens import Tokens

Encoder = Transformer | FunctionEncoder
Text = tuple[str, ...]

MAX_BYTES_IN_MEMORY = 1 << 30
"""A larger table is kept in a temporary file."""
_TOKENS_AT_ONCE = 1 << 14


class Encoding(NamedTuple):
    tokens: Floats
    """(tokens, width)"""
    texts: Floats
    """(texts, width): each text's mean vector, or zeros for an empty text."""


def encode(encoder: Encoder, tokens: Tokens, width: int = 0, verbose: bool = False) -> Encoding:
    """`width` is the dimension of the encoder's earlier vectors, or 0 if there were none."""
    rows_of, offsets = defaultdict(list), tokens.offsets.tolist()
    for row, numbers in enumerate(tokens.index):
        if len(numbers):
            rows_of[tuple(tokens.types[i] for i in numbers.tolist())].append(row)

    encoding = _zeros(tokens, width)
    for text, vectors in _vectors(encoder, list(rows_of), verbose):
        if not width:
            encoding = _zeros(tokens, width := vectors.shape[1])
        if vectors.shape[1] != width:
            raise ValueError(
                f"The encoder returned {vectors.shape[1]} dimensions per token for "
                f"{list(text)!r:.60}, but {width} for earlier texts. Every vector must have the "
                "same size."
            )
        for row in rows_of[text]:
            encoding.tokens[offsets[row] : offsets[row + 1]] = vectors[:-1]
            encoding.texts[row] = vectors[-1]
    return encoding


def _vectors(encoder: Encoder, texts: list[Text], verbose: bool) -> Iterator[tuple[Text, Floats]]:
    """Cached texts come first, before new ones can evict them."""
    key, missing = encoder.key, []
    for text in texts:
        if (vectors := CACHE.get((key, text))) is None:
            missing.append(text)
        else:
            yield text, vectors
    if not missing:
        return
    missing.sort(key=len)  # so that texts of equal length are adjacent, and can share a batch
    bar = tqdm(desc="encoding", total=sum(map(len, missing)), unit="token") if verbose else None
    with bar or nullcontext():
        for chunk in Sequences(Kind.TOKENS, missing).chunks(_TOKENS_AT_ONCE):
            for text, vectors in zip(chunk.rows, encoder(chunk.rows), strict=True):
                if not np.isfinite(vectors).all():
                    raise ValueError(f"The encoder gave NaN or infinity for {list(text)!r:.60}.")
                CACHE.put((key, text), vectors)
                yield text, vectors
            if bar:
                bar.update(chunk.sizes.sum())


def _zeros(tokens: Tokens, width: int) -> Encoding:
    shape, of_texts = (int(tokens.offsets[-1]), width), np.zeros((len(tokens), width), np.float32)
    if 4 * shape[0] * width <= MAX_BYTES_IN_MEMORY:
        return Encoding(np.zeros(shape, np.float32), of_texts)
    with tempfile.TemporaryFile() as file:  # which lasts for as long as it is mapped
        return Encoding(np.asarray(np.memmap(file, np.float32, "w+", shape=shape)), of_texts)
