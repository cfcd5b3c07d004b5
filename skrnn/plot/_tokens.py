"""Plots of a score or a hidden state for each token."""

import math
import unicodedata
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from skrnn.inspection import Explanation
from skrnn.inspection._colours import Palette
from skrnn.inspection._spans import name_of
from skrnn.plot._axes import VERBATIM, integer_ticks, new_axes, one_panel, printable

_FONT_SIZE = 11.0
_CHARACTER, _LINE = 0.61, 1.8
"""The width of a monospaced character, and the height of a line, in font sizes."""
_WIDTH, _MARGIN, _FOOTER = 8.0, 0.2, 0.75
"""The dimensions of a new figure, in inches."""
_TOKENS_PER_INCH = 7
_NEUTRAL = (0.97, 0.97, 0.97)


def plot_tokens(explanation: Sequence[Any], *, ax: Any = None) -> Any:
    """Draw a text with each token coloured by its score.

    A class has the same colour in every plot of a model. docs/inspection.md lists the colours.

    Parameters
    ----------
    explanation : Explanation or list of (token, score)
        One sample's result from `skrnn.inspection.token_importance` or
        `skrnn.inspection.running_scores`, or one class's from `skrnn.inspection.top_features`.
        For a row of a table, each column's name is written before its tokens.
    ax : matplotlib Axes or None, default=None
        The axes to draw on, which are returned. The text is shrunk to fit them. A new figure is as
        tall as the text.

    Examples
    --------
    >>> from skrnn.plot import plot_tokens
    >>> ax = plot_tokens([("not", -2.0), ("very", 0.1), ("good", 1.0)])
    >>> [text.get_text() for text in ax.texts]
    ['not', 'very', 'good']
    """
    if any(isinstance(record, list) and hasattr(record, "target") for record in explanation):
        raise ValueError("Got a list of explanations. Pass one of them, such as result[0].")
    if isinstance(explanation, Mapping):
        raise ValueError("Got an explanation for each class. Pass one, such as result[name].")
    tokens, values = _words_and_headings(explanation)
    scores = np.array(values, float)
    if ax is None:
        n_lines = _wrap(tokens, 72 * (_WIDTH - 2 * _MARGIN) / _FONT_SIZE / _CHARACTER)[1]
        height = n_lines * _LINE * _FONT_SIZE / 72 + 0.02 + _FOOTER + 2 * _MARGIN
        ax = new_axes((_WIDTH, height), layout="none")
        side, end = _MARGIN / _WIDTH, _MARGIN / height
        ax.set_position([side, end, 1 - 2 * side, 1 - 2 * end])
    from matplotlib import cm, colors, patches

    width, height = ax.get_position().size * ax.figure.bbox.size * 72 / ax.figure.dpi
    footer = min(72 * _FOOTER, height / 2)
    for size in _FONT_SIZE * 0.95 ** np.arange(60):
        positions, n_lines = _wrap(tokens, width / size / _CHARACTER)
        if n_lines * _LINE * size <= height - footer:
            break
    ax.set(xlim=(0, width / size / _CHARACTER), ylim=(height / size / _LINE, 0))
    ax.set_axis_off()

    largest = np.abs(np.nan_to_num(scores)).max(initial=0) or 1
    target = getattr(explanation, "target", None)
    palette = Palette.of(explanation)
    negative, positive = palette.colours(target)
    ramp = colors.LinearSegmentedColormap.from_list("", [negative, _NEUTRAL, positive], N=255)
    scale = cm.ScalarMappable(colors.Normalize(-largest, largest), ramp)
    for token, score, (column, line, length) in zip(tokens, scores, positions, strict=True):
        box = patches.Rectangle((column + 0.1, line + 0.1), length - 0.2, 0.8)
        box.set(color=scale.to_rgba(score))  # clear, for a heading
        ax.add_patch(box)
        ink = "white" if abs(score) > 0.7 * largest else "black"
        font = {"family": "monospace", "size": size, "color": ink, **VERBATIM}
        font["weight"] = "bold" if np.isnan(score) else "normal"
        ax.text(column + length / 2, line + 0.5, token, ha="center", va="center", **font)
    strip = ax.inset_axes([0.25, 0.6 * footer / height, 0.5, 0.15 * footer / height])
    bar = ax.figure.colorbar(scale, cax=strip, orientation="horizontal")
    strip.locator_params(axis="x", nbins=5)
    label = "score" if target is None else f"score for {printable(name_of(target))}"
    bar.set_label(label, **VERBATIM)
    if palette.is_binary:
        ends = (palette.other_class(target), -0.02, "right"), (target, 1.02, "left")
        for name, x, alignment in ends:
            style = {"ha": alignment, "va": "center", "transform": strip.transAxes, **VERBATIM}
            written = name if isinstance(name, str) else f"class {name}"  # unlike a tick's number
            strip.text(x, 0.5, printable(written, 20), **style)
    return ax


def _words_and_headings(explanation: Sequence[Any]) -> tuple[list[str], list[float]]:
    """What to write, and its score. A column's name, before its first token, has NaN."""
    words = [token for token, _ in explanation]
    if isinstance(explanation, Explanation):
        words = explanation.words()
    written, scores, last = [], [], None
    for word, record in zip(words, explanation, strict=True):
        if (column := getattr(record, "column", None)) != last:
            written.append(f"{printable(column)}:")
            scores.append(math.nan)
        written.append(printable(word))
        scores.append(record[1])
        last = column
    return written, scores


def _wrap(tokens: list[str], n_columns: float) -> tuple[list[tuple[int, int, int]], int]:
    """Each token's column, line and width, in characters; and the number of lines."""
    positions, column, line = [], 0, 0
    for token in tokens:
        length = 1 + sum(1 + (unicodedata.east_asian_width(c) in "WF") for c in token)
        if column and column + length > n_columns:
            column, line = 0, line + 1
        positions.append((column, line, length))
        column += length
    return positions, line + 1


def plot_hidden_states(states: Any, tokens: Sequence[Any] | None = None, *, ax: Any = None) -> Any:
    """Draw one sequence's hidden states as a heat map, with a column per step and a row per unit.

    Parameters
    ----------
    states : array-like of shape (n_steps, n_units)
        One item of the result of an estimator's ``hidden_states`` method.
    tokens : list or None, default=None
        A label for each step. For a long sequence, only as many are written as fit.
    ax : matplotlib Axes or None, default=None
        The axes to draw on, which are returned. By default, those of a new figure.

    Examples
    --------
    >>> from skrnn import LexiconRNNClassifier
    >>> from skrnn.plot import plot_hidden_states
    >>> model = LexiconRNNClassifier(positive=["good"], inverters=["not"]).fit()
    >>> plot_hidden_states(model.hidden_states(["not good"])[0], ["not", "good"]).get_xlabel()
    'token'
    """
    states = np.asarray(states)
    if states.ndim != 2 or not states.size:
        raise ValueError(
            "states must be one sequence's (n_steps, n_units) array, such as hidden_states(X)[0], "
            f"with at least one step; its shape is {states.shape}."
        )
    n_steps, n_units = states.shape
    if tokens is not None and (isinstance(tokens, str) or len(tokens) != n_steps):
        raise ValueError(f"tokens must be a list with one label for each of the {n_steps} steps.")
    ax = one_panel(ax, (min(3 + 0.45 * n_steps, 14), min(2 + 0.25 * n_units, 5)))
    largest = np.abs(states).max() or 1
    colours = ("Blues", 0) if states.min() >= 0 else ("RdBu", -largest)
    image = ax.imshow(
        states.T, colours[0], vmin=colours[1], vmax=largest, aspect="auto", interpolation="nearest"
    )
    ax.figure.colorbar(image, ax=ax, label="value")
    ax.set(xlabel="step" if tokens is None else "token", ylabel="hidden unit")
    integer_ticks(ax.xaxis, ax.yaxis)
    if tokens is not None:
        inches = ax.get_position().width * ax.figure.bbox.width / ax.figure.dpi
        stride = math.ceil(n_steps / (_TOKENS_PER_INCH * inches))
        labels = [printable(token, 16) for token in list(tokens)[::stride]]
        slant = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
        style = slant if n_steps <= 3 * inches else {"rotation": 90, "size": 8}
        ax.set_xticks(range(0, n_steps, stride), labels, **style, **VERBATIM)
        ax.set_xlabel("token" if stride == 1 else f"token (one in {stride} is written)")
    if n_steps <= 20 and n_units <= 8:
        for (step, unit), value in np.ndenumerate(states):
            ink = "white" if abs(value) > 0.6 * largest else "black"
            ax.text(step, unit, f"{round(value, 1) + 0:g}", ha="center", va="center", color=ink)
    return ax
