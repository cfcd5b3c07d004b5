"""A sample as a list of steps, any of which can be deleted."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from skrnn._input.sequences import Kind
from skrnn.text.tokens import Tokenizer

Bounds = tuple[int, int] | None

MAX_TOKENS, MAX_ENCODED_TOKENS = 5000, 512
"""A text is run once for each of its tokens, so the work grows with the square of its length."""


class TableCell(NamedTuple):
    """One step of a table row: a token from a text column, a category or a number."""

    column: Any
    value: Any


@dataclass(frozen=True)
class Sample:
    steps: Any
    """A list of tokens or of cells, or an array of ids or of vectors."""
    bounds: Sequence[Bounds] | None = None
    """Each step's offsets in its text."""
    text: str | None = None


def sample_of_text(text: str | Sequence[str], tokenizer: Tokenizer) -> Sample:
    if not isinstance(text, str):
        return Sample(list(text))
    tokens = list(tokenizer.split(text))
    try:
        return Sample(tokens, tokenizer.offsets(text), text)
    except ValueError:  # an analyzer that rewrites its tokens gives no offsets
        return Sample(tokens)


def sample_of_record(
    row: tuple[Any, ...], types: Mapping[Any, str], tokenizer: Tokenizer
) -> Sample:
    steps: list[TableCell] = []
    bounds: list[Bounds] = []
    for (column, kind), cell in zip(types.items(), row, strict=True):
        if cell is not None:
            part = sample_of_text(cell, tokenizer) if kind == "text" else Sample([cell])
            steps += (TableCell(column, value) for value in part.steps)
            bounds += part.bounds or [None] * len(part.steps)
    return Sample(steps, bounds)


def record_of(steps: Sequence[TableCell], types: Mapping[Any, str]) -> tuple[Any, ...]:
    """Rebuild a table row from these steps. A column with no steps gets a missing value."""
    values: dict[Any, list[Any]] = {column: [] for column in types}
    for column, value in steps:
        values[column].append(value)
    return tuple(
        (cell if kind == "text" else cell[0]) if cell else None
        for cell, kind in zip(values.values(), types.values(), strict=True)
    )


def require_tokens(kind: Kind) -> None:
    if kind is Kind.TABLE:
        raise ValueError("X is a table of features, which has no tokens to explain.")


def require_short(n_tokens: int, has_encoder: bool, name: str) -> None:
    if n_tokens > (limit := MAX_ENCODED_TOKENS if has_encoder else MAX_TOKENS):
        raise ValueError(
            f"{name} has {n_tokens} tokens, and at most {limit} can be explained, because the "
            "model is run once per token. Pass a shorter part of the text."
        )
