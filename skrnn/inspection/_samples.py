"""A sample as a list of steps, any of which can be deleted."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from skrnn.text._encoders.texts import Located, tokens_of
from skrnn.text.tokens import Tokenizer

MAX_TOKENS, MAX_ENCODED_TOKENS = 5000, 512
"""A text is run once for each of its tokens, so the work grows with the square of its length."""


class TableCell(NamedTuple):
    """One step of a table row: a token from a text column, a category or a number."""

    column: Any
    value: Any


class Sample(NamedTuple):
    steps: Any
    """A list of tokens or of cells, or an array of ids or of vectors. A string's tokens are
    `Located`, so they have offsets."""
    text: str | None = None


def sample_of_text(text: str | Sequence[str], tokenizer: Tokenizer) -> Sample:
    tokens = list(tokens_of(text, tokenizer))
    has_offsets = isinstance(text, str) and all(isinstance(t, Located) for t in tokens[:1])
    return Sample(tokens, str(text) if has_offsets else None)


def sample_of_record(row: Sequence[Any], types: Mapping[Any, str], tokenizer: Tokenizer) -> Sample:
    steps: list[TableCell] = []
    for (column, kind), cell in zip(types.items(), row, strict=True):
        if cell is not None:
            values = tokens_of(cell, tokenizer) if kind == "text" else [cell]
            steps += (TableCell(column, value) for value in values)
    return Sample(steps)


def record_of(steps: Sequence[TableCell], types: Mapping[Any, str]) -> tuple[Any, ...]:
    """Rebuild a table row from these steps. A column with no steps gets a missing value."""
    values: dict[Any, list[Any]] = {column: [] for column in types}
    for column, value in steps:
        values[column].append(value)
    return tuple(
        (cell if kind == "text" else cell[0]) if cell else None
        for cell, kind in zip(values.values(), types.values(), strict=True)
    )


def require_short(n_tokens: int, has_encoder: bool, name: str) -> None:
    if n_tokens > (limit := MAX_ENCODED_TOKENS if has_encoder else MAX_TOKENS):
        raise ValueError(
            f"{name} has {n_tokens} tokens, and at most {limit} can be explained, because the "
            "model is run once per token. Pass a shorter part of the text."
        )
