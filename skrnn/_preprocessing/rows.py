"""X in a form that depends on nothing learned, so that rows can be merged and chosen first."""

from collections.abc import Callable
from dataclasses import dataclass, field, fields, replace
from functools import reduce
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array

from skrnn._core.arrays import Floats, Hashes, Ints, Ragged
from skrnn._core.caching import cached_property
from skrnn._core.hashing import combine, float_bits, hash_in_blocks, hash_rows
from skrnn.text._encoders.encoding import Encoding
from skrnn.text._encoders.texts import Text
from skrnn.text.tokens import Tokens, hash_types

_NONE: Any = None
SEVERAL = -1


@dataclass(frozen=True)
class EncoderInput:
    """Texts for a pretrained encoder. It runs when first needed: after rows have been chosen."""

    texts: list[Text]
    row_hashes: Hashes
    is_kept: Ragged
    """For each token of the texts, whether the network reads it too. It skips stop words."""
    encode: Callable[[list[Text], int], Encoding]
    n_texts: int = 1
    """The consecutive texts that make up a row. Each is encoded by itself."""
    _result: list[Encoding] = field(default_factory=list, init=False)

    def __getitem__(self, rows: Ints) -> Self:
        chosen = (self.n_texts * rows[:, None] + np.arange(self.n_texts)).ravel()
        texts, is_kept = [self.texts[i] for i in chosen.tolist()], self.is_kept[chosen]
        return replace(self, texts=texts, row_hashes=self.row_hashes[rows], is_kept=is_kept)

    def means(self, width: int) -> Floats:
        """(rows, texts, width): each text's mean vector."""
        means = self.vectors(width).texts
        return means.reshape(len(means) // self.n_texts, self.n_texts, means.shape[1])

    def vectors(self, width: int) -> Encoding:
        """`width` is that of the encoder's earlier vectors, or 0 if there were none."""
        if not self._result:
            self._result.append(self.encode(self.texts, width))
        return self._result[0]


@dataclass(frozen=True)
class TokenFeatures:
    """Sentences of tokens, each of which is a row of `names`, with a value for each name."""

    names: Tokens
    values: Floats
    sentences: Ragged

    def __getitem__(self, rows: Ints) -> Self:
        return replace(self, sentences=self.sentences[rows])

    @property
    def row_hashes(self) -> Hashes:
        names = self.names.index.with_values(hash_types(self.names.types)[self.names.index.values])
        of_tokens = names.with_values(combine(names.values, float_bits(self.values))).sums()
        return hash_rows(self.sentences.with_values(of_tokens[self.sentences.values]))


@dataclass(frozen=True)
class Rows:
    """Each field has an entry for each row, or is None if X has no such part."""

    tokens: Tokens = _NONE
    """Words or token ids. A table's texts stand end to end."""
    text_columns: Ragged = _NONE
    """For each token of a table, the number of its column among the text columns."""
    for_encoder: EncoderInput = _NONE
    token_features: TokenFeatures = _NONE
    series: Ragged = _NONE
    """A vector for each time step."""
    sparse: csr_array = _NONE
    categories: Tokens = _NONE
    """A table's categories, each as "column index=value"."""
    numbers: Floats = _NONE
    """A table's number columns, with NaN for an empty cell."""
    samples: Ints = _NONE
    """In training, the sample of X that each row came from, or `SEVERAL`. None if the model may
    keep any text."""
    folds: Ints = _NONE
    """For texts drawn from the learned lexicon, the fold that each came from."""

    def __getitem__(self, rows: Ints) -> Self:
        parts = (getattr(self, each.name) for each in fields(self))
        return type(self)(*(_NONE if part is None else part[rows] for part in parts))

    @property
    def offsets(self) -> Ints:
        """Row i is the steps ``offsets[i]:offsets[i + 1]``. Without a sequence, a row is a step."""
        sentences = self.token_features.sentences if self.token_features else None
        for part in (self.tokens, self.series, sentences):
            if part is not None:
                return part.offsets
        return np.arange((self.numbers if self.sparse is None else self.sparse).shape[0] + 1)

    @property
    def lengths(self) -> Ints:
        return np.diff(self.offsets)

    def renumbered(self) -> Self:
        """With types in order of appearance, so that no sum depends on an earlier order of rows."""
        if self.tokens is None:
            return self
        types, index = self.tokens.types, self.tokens.index
        first = np.full(len(types), len(index.values))
        first[index.values[::-1]] = np.arange(len(index.values))[::-1]
        order = np.argsort(first)
        renumbered = index.with_values(order.argsort().astype(np.int32).take(index.values))
        return replace(self, tokens=Tokens([types[i] for i in order.tolist()], renumbered))

    def cells(self) -> Ragged:
        """A table's tokens, with a row for each cell of text."""
        changes = np.flatnonzero(np.diff(self.text_columns.values)) + 1
        return Ragged(self.tokens.index.values, np.union1d(self.offsets, changes))

    @cached_property
    def derived(self) -> dict[Any, Any]:
        """What a part has computed from these rows, and will need again in the same fit."""
        return {}

    def private(self, tokens: Tokens) -> set[str]:
        """The strings that only one sample has, of tokens that have an entry for each row."""
        if self.samples is None or not tokens.are_strings:
            return set()
        types, samples = tokens.index.values, self.samples.repeat(tokens.index.lengths)
        owner = np.full(len(tokens.types), SEVERAL)
        owner[types] = samples
        owner[types[owner[types] != samples]] = SEVERAL
        return {tokens.types[i] for i in np.flatnonzero(owner != SEVERAL).tolist()}

    @cached_property
    def hashes(self) -> Hashes:
        """A hash of each row's content. Saved models hold some, so they are part of the format."""
        if self.series is not None:
            return hash_rows(self.series)
        if self.sparse is not None:
            offsets, columns, values = self.sparse.indptr, self.sparse.indices, self.sparse.data
            return hash_in_blocks(offsets, lambda i: combine(columns[i], float_bits(values[i])))
        text = self.for_encoder or self.tokens
        parts = [p.row_hashes for p in (text, self.token_features) if p is not None]
        cells = [] if self.categories is None else [self.categories.row_hashes]
        if self.numbers is not None and self.numbers.size:
            cells.append(hash_rows(self.numbers))
        return reduce(combine, [*parts, reduce(combine, cells)] if cells else parts)


def joined_texts(texts: Tokens, n_texts: int) -> Tokens:
    """Every `n_texts` consecutive texts, end to end."""
    return Tokens(texts.types, Ragged(texts.index.values, texts.offsets[::n_texts]))
