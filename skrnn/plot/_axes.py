"""Get axes to draw on, and write the user's text on them."""

from typing import Any

import numpy as np

VERBATIM: dict[str, Any] = {"parse_math": False, "usetex": False}
"""Text properties under which $, _ and backslashes are only characters."""


def new_axes(size: tuple[float, float], n_panels: int = 1, **options: Any) -> Any:
    try:
        from matplotlib import pyplot
    except ImportError as error:
        raise ImportError("skrnn.plot needs matplotlib: pip install matplotlib.") from error
    return pyplot.subplots(1, n_panels, figsize=size, **{"layout": "constrained", **options})[1]


def one_panel(ax: Any, size: tuple[float, float]) -> Any:
    return new_axes(size) if ax is None else ax


def two_panels(ax: Any, size: tuple[float, float], **options: Any) -> Any:
    """The given pair of axes, or the two halves of a single one, or new ones."""
    if ax is None:
        return new_axes(size, 2, **options)
    axes = np.ravel(ax)
    if len(axes) == 1:
        axes[0].set_axis_off()
        return np.array([axes[0].inset_axes([left, 0, 0.42, 1]) for left in (0, 0.58)])
    if len(axes) != 2:
        raise ValueError(f"ax must be one Axes or a pair; got {len(axes)}.")
    return axes


def integer_ticks(*axes: Any) -> None:
    for axis in axes:
        axis.get_major_locator().set_params(integer=True, min_n_ticks=1)


def printable(token: object, limit: int = 30) -> str:
    """A token on one line, and short enough to draw."""
    text = "".join(c if c.isprintable() else " " for c in str(token))
    return text if len(text) <= limit else f"{text[: limit - 1]}…"
