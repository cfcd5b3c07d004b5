"""Encoders: for each kind of input, the way from checked rows to the steps that a network reads."""

import os
from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

import numpy as np
from scipy.sparse import csr_array, issparse

from skrnn._core.arrays import Floats, Ints
from skrnn._core.estimator import State
from skrnn._core.hashing import Hashes, combine, float_bits, hash_rows
from skrnn._core.ragged import Ragged
from skrnn._core.saved import Saved
from skrnn._input.sequences import Kind, Sequences
from skrnn._training.steps import Lookup, Steps
from skrnn.io.vectors import read_word_vectors
from skrnn.text.parameters import TextParameters
from skrnn.text.tokens import Tokenizer, Tokens
from skrnn.text.vectors import WordVectors
from skrnn.text.vocabulary import UNKNOWN, Vocabulary


class Encoder(Saved, ABC):
    """Works in two stages, so that rows can be merged and chosen before anything is learned.

    `prepare` gives the inputs in a form that depends on nothing learned, and that can be indexed
    by rows. `grown` learns from those, and `encode` turns them into steps.
    """

    _by_name: ClassVar[dict[str, type["Encoder"]]] = {}
    _name: ClassVar[str]

    def __init_subclass__(cls, saved_as: str) -> None:
        cls._name = saved_as
        cls._by_name[saved_as] = cls

    @abstractmethod
    def prepare(self, sequences: Sequences) -> Any: ...

    @abstractmethod
    def hashes(self, inputs: Any) -> Hashes:
        """One for each row, equal for rows that are equal."""

    @abstractmethod
    def grown(self, inputs: Any, parameters: TextParameters) -> Self:
        """The encoder after training on these too. Rows of the embedding keep their meaning."""

    @abstractmethod
    def encode(self, inputs: Any) -> Steps: ...

    @property
    def dtype(self) -> np.dtype:
        return np.dtype(np.float32)

    @property
    def n_embedded(self) -> int | None:
        """How many rows the embedding needs; None if there is no embedding."""
        return None

    @property
    def n_given(self) -> int:
        return 0

    def to_state(self) -> State:
        return {"name": self._name, "fields": super().to_state()}

    @classmethod
    def from_state(cls, state: State) -> Any:
        return super(Encoder, cls._by_name[state["name"]]).from_state(state["fields"])


@dataclass(frozen=True)
class TextEncoder(Encoder, saved_as="text"):
    """A token reads its own row of the embedding and its pretrained vector, where it has them."""

    tokenizer: Tokenizer
    pretrained: WordVectors | None = None
    vocabulary: Vocabulary = field(default_factory=Vocabulary)

    def prepare(self, sequences: Sequences) -> Tokens:
        return self.tokenizer(sequences)

    def hashes(self, inputs: Tokens) -> Hashes:
        return hash_rows(inputs.hashes())

    def grown(self, inputs: Tokens, parameters: TextParameters) -> Self:
        return replace(self, vocabulary=parameters._grow_vocabulary(self.vocabulary, inputs))

    def encode(self, inputs: Tokens) -> Steps:
        numbers = self.vocabulary.look_up(inputs.types)
        known = Ragged(numbers, np.arange(len(numbers) + 1)).where(numbers != UNKNOWN)
        bags = Lookup(bags_of(known, len(self.vocabulary)), inputs.index.values)
        return Steps(inputs.index.offsets, bags, pretrained_steps(self.pretrained, inputs))

    def rows_of_words(self) -> dict[Any, int]:
        return dict(self.vocabulary.numbers)

    @property
    def n_embedded(self) -> int:
        return len(self.vocabulary)

    @property
    def n_given(self) -> int:
        return 0 if self.pretrained is None else self.pretrained.vectors.shape[1]


@dataclass(frozen=True)
class NumericEncoder(Encoder, saved_as="numeric"):
    """Numeric steps, standardised by the first data seen. A dense table's row is one step."""

    dtype_name: str
    mean: Floats | None = None
    scale: Floats | None = None

    def prepare(self, sequences: Sequences) -> Ragged:
        if sequences.kind is Kind.NUMERIC:
            return Ragged.from_rows(sequences.rows)
        table = sequences.rows.toarray() if issparse(sequences.rows) else sequences.rows
        return Ragged(table, np.arange(len(table) + 1))

    def hashes(self, inputs: Ragged) -> Hashes:
        return hash_rows(inputs)

    def grown(self, inputs: Ragged, parameters: TextParameters) -> Self:
        if self.mean is not None:
            return self
        mean, scale = mean_and_scale(inputs.values)
        return replace(self, mean=mean, scale=scale)

    def encode(self, inputs: Ragged) -> Steps:
        assert self.mean is not None and self.scale is not None
        standardised = (inputs.values - self.mean) / self.scale
        return Steps(inputs.offsets, given=Lookup(standardised.astype(self.dtype, copy=False)))

    @property
    def dtype(self) -> np.dtype:
        return np.dtype(self.dtype_name)

    @property
    def n_given(self) -> int:
        assert self.mean is not None
        return len(self.mean)


@dataclass(frozen=True)
class SparseEncoder(Encoder, saved_as="sparse"):
    """A sparse row is one step, a bag of its columns. Only columns seen in use are embedded."""

    dtype_name: str
    columns: Ints = field(default_factory=lambda: np.zeros(0, np.int64))
    scale: float | None = None

    def prepare(self, sequences: Sequences) -> csr_array:
        table = csr_array(sequences.rows, copy=True)
        table.sum_duplicates()
        table.eliminate_zeros()
        return table

    def hashes(self, inputs: csr_array) -> Hashes:
        return hash_rows(Ragged(combine(inputs.indices, float_bits(inputs.data)), inputs.indptr))

    def grown(self, inputs: csr_array, parameters: TextParameters) -> Self:
        columns = np.concatenate([self.columns, np.setdiff1d(inputs.indices, self.columns)])
        typical_norm = np.sqrt(np.square(inputs.data, dtype=float).sum() / inputs.shape[0])
        return replace(self, columns=columns, scale=self.scale or float(typical_norm) or 1.0)

    def encode(self, inputs: csr_array) -> Steps:
        bags = (inputs[:, self.columns] / self.scale).astype(self.dtype)
        return Steps(np.arange(inputs.shape[0] + 1), bags=Lookup(bags))

    @property
    def dtype(self) -> np.dtype:
        return np.dtype(self.dtype_name)

    @property
    def n_embedded(self) -> int:
        return len(self.columns)


def new_encoder(estimator: Any, sequences: Sequences) -> Encoder:
    """An encoder for this kind of input, which has learned nothing yet."""
    if sequences.kind is Kind.FEATURES:
        raise ValueError(
            f"{type(estimator).__name__} does not take dicts or lists of token features. Pass "
            "the texts, lists of tokens, or numeric sequences."
        )
    pretrained = load_pretrained(estimator.embeddings, sequences.kind)
    if sequences.kind is Kind.NUMERIC:
        return NumericEncoder(sequences.rows[0].dtype.name)
    if sequences.kind is Kind.TABLE:
        encoder = SparseEncoder if issparse(sequences.rows) else NumericEncoder
        return encoder(sequences.rows.dtype.name)
    return TextEncoder(Tokenizer.from_parameters(estimator), pretrained)


def load_pretrained(embeddings: Any, kind: Kind) -> WordVectors | None:
    """The table that an estimator's `embeddings` parameter stands for."""
    if embeddings is not None:
        require_words("embeddings", kind)
    if isinstance(embeddings, str | os.PathLike):
        return read_word_vectors(embeddings)
    return embeddings


def require_words(parameter: str, kind: Kind) -> None:
    if kind not in (Kind.DOCUMENTS, Kind.TOKENS):
        raise ValueError(
            f"The entries of {parameter} are looked up by word, but X holds {kind.value}. Pass the "
            f"texts or their tokens as strings, or leave {parameter}=None."
        )


def pretrained_steps(pretrained: WordVectors | None, tokens: Tokens) -> Lookup | None:
    if pretrained is None:
        return None
    return Lookup(pretrained._standardised(tokens.types), tokens.index.values)


def bags_of(rows: Ragged, n_columns: int, values: Floats | None = None) -> csr_array:
    """A CSR matrix that has `values`, or ones, in the columns that each row lists."""
    values = np.ones(len(rows.values), np.float32) if values is None else values
    return csr_array((values, rows.values, rows.offsets), shape=(len(rows), n_columns))


def mean_and_scale(values: Floats) -> tuple[Floats, Floats]:
    """Each column's mean and standard deviation; 1 in place of that, if the column is constant."""
    mean, deviation = values.mean(axis=0, dtype=float), values.std(axis=0, dtype=float)
    return mean, np.where(deviation > 4 * np.finfo(values.dtype).eps * abs(mean), deviation, 1.0)
