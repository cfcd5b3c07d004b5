"""Plots of Hopfield networks' results."""

import contextlib
import math
from typing import Any

import numpy as np
from scipy.sparse import coo_array
from sklearn.utils.validation import check_is_fitted

from skrnn._input.frames import names_of
from skrnn.hopfield._arrays import mask_of, refuse_masked
from skrnn.hopfield._jobshop import table
from skrnn.plot._axes import VERBATIM, integer_ticks, one_panel, printable, two_panels

_MAX_SNAPSHOTS = 5
_MAX_CELLS_ACROSS = 200
_LONGEST_NAME = 60
_TIME_UNITS = {"D": "days", "h": "hours", "m": "minutes", "s": "seconds", "ms": "ms", "us": "µs"}


def plot_recall(trajectory: Any, *, shape: tuple[int, int] | None = None, ax: Any = None) -> Any:
    """Draw the states through which a memory recalls a pattern, and beside them the energy.

    Parameters
    ----------
    trajectory : Trajectory
        A result of `skrnn.HopfieldMemory.trajectory`.
    shape : (rows, columns) or None, default=None
        The shape in which to draw a pattern. By default a square if possible, or else a column.
    ax : pair of matplotlib Axes, one Axes, or None, default=None
        The two panels, which are returned. One Axes is split in two. By default, a new figure's.

    Examples
    --------
    >>> from skrnn import HopfieldMemory
    >>> from skrnn.plot import plot_recall
    >>> memory = HopfieldMemory(random_state=0).fit([[1, 0, 1, 0, 1, 0, 1, 0, 1]])
    >>> states, energy = plot_recall(memory.trajectory([1, 0, 1, 0, 0, 0, 1, 0, 1]))
    """
    states, energies = trajectory
    n_units, side = states.shape[1], math.isqrt(states.shape[1])
    shape = shape or ((side, side) if side**2 == n_units else (n_units, 1))
    if math.prod(shape) != n_units:
        raise ValueError(f"shape={shape} does not hold the pattern's {n_units} units.")
    pictures, curve = axes = two_panels(ax, (10, 2.8), width_ratios=[2, 1])
    shown = np.unique(np.linspace(0, len(states) - 1, _MAX_SNAPSHOTS).round().astype(int))
    gap = np.full((shape[0], max(shape[1] // 8, 1)), np.nan)
    strip = np.hstack([part for i in shown for part in (gap, states[i].reshape(shape))][1:])
    aspect = "equal" if shape[1] > 1 else "auto"
    image = pictures.imshow(strip, "gray_r", aspect=aspect, interpolation="nearest")
    image.set_cmap(image.get_cmap().with_extremes(bad="lightsteelblue"))
    centres = np.arange(len(shown)) * (shape[1] + gap.shape[1]) + (shape[1] - 1) / 2
    pictures.set_xticks(centres, [f"update {i}" if i else "cue" for i in shown])
    pictures.set_yticks([])

    curve.plot(energies)
    curve.plot(shown, energies[shown], "C0o")
    curve.set(xlabel="update", ylabel="energy")
    integer_ticks(curve.xaxis)
    return axes


def plot_tour(solver: Any, coordinates: Any, *, ax: Any = None) -> Any:
    """Draw the tour before and after local search, and beside it the network's final activations.

    Parameters
    ----------
    solver : HopfieldTSPSolver
        A fitted solver.
    coordinates : array-like of shape (n_cities, 2)
        Where to draw each city: (latitude, longitude) if the metric is ``"haversine"``.
    ax : pair of matplotlib Axes, one Axes, or None, default=None
        The two panels, which are returned. One Axes is split in two. By default, a new figure's.

    Examples
    --------
    >>> from skrnn import HopfieldTSPSolver
    >>> from skrnn.plot import plot_tour
    >>> cities = [[0, 0], [2, 1], [0, 1], [2, 0], [1, 2]]
    >>> tour, activations = plot_tour(HopfieldTSPSolver(random_state=0).fit(cities), cities)
    """
    check_is_fitted(solver)
    points: Any = np.ma.asarray(coordinates, float).filled(np.nan)
    if points.shape != (len(solver.tour_), 2):
        raise ValueError(f"coordinates need shape ({len(solver.tour_)}, 2); got {points.shape}.")
    on_earth = solver.metric == "haversine"
    points = points[:, ::-1] if on_earth else points
    chart, matrix = axes = two_panels(ax, (10.5, 4.6))

    def route(tour: Any) -> Any:
        return points[np.append(tour, tour[0]) if solver.closed else tour].T

    name = "network" if solver.network_valid_ else "network, repaired"
    own, result = f"{name}: {solver.network_tour_length_:.6g}", f"result: {solver.tour_length_:.6g}"
    size = min(10 / len(points) ** 0.5, 1) ** 0.7
    chart.plot(*route(solver.network_tour_), "C1", linewidth=4 * size, alpha=0.4, label=own)
    chart.plot(*route(solver.tour_), "C0.-", linewidth=1.5 * size, ms=6 * size, label=result)
    chart.plot(*points[solver.tour_[0]], "ks", label="start")
    chart.set(xlabel="longitude" if on_earth else "x", ylabel="latitude" if on_earth else "y")
    chart.set_aspect("equal", "datalim")
    chart.locator_params(nbins=5)  # coordinates often have many digits
    chart.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3, frameon=False)

    _draw_activations(solver.activations_, matrix)
    return axes


def _draw_activations(activations: Any, ax: Any) -> None:
    n, colours = activations.shape[0], {"cmap": "Blues", "vmin": 0, "vmax": 1}
    if n <= _MAX_CELLS_ACROSS:
        drawn = ax.imshow(activations, interpolation="nearest", **colours)
    else:  # a cell would be smaller than a pixel, so each unit that is on gets a dot
        units = coo_array(activations * (activations > 0.1))
        drawn = ax.scatter(units.col, units.row, 3, units.data, linewidths=0, **colours)
        ax.set(xlim=(-0.5, n - 0.5), ylim=(n - 0.5, -0.5), aspect="equal")
    ax.figure.colorbar(drawn, ax=ax, label="activation")
    ax.set(xlabel="position", ylabel="city")
    integer_ticks(ax.xaxis, ax.yaxis)


def plot_schedule(X: Any, start_times: Any, *, ax: Any = None) -> Any:
    """Draw a Gantt chart, with a row for each machine and a colour for each job.

    Parameters
    ----------
    X : array-like or DataFrame of shape (n_operations, 3)
        The operations, as (job, machine, duration), or in columns with those names.
    start_times : array-like of shape (n_operations,)
        When each operation starts, such as a `skrnn.HopfieldJobShopScheduler`'s ``start_times_``.
        These are time deltas if the durations are, and the axis then has a suitable unit.
    ax : matplotlib Axes or None, default=None
        The axes to draw on, which are returned. By default, those of a new figure.

    Examples
    --------
    >>> from skrnn.plot import plot_schedule
    >>> plot_schedule([("door", "saw", 2), ("door", "paint", 3)], [0, 2]).get_title()
    'Jobs on machines; makespan 5'
    """
    refuse_masked(mask_of(start_times), "start_times")
    cells, starts = table.read_cells(X), np.asarray(start_times)
    if cells.shape != (len(starts), 3):
        raise ValueError(f"X must have shape ({len(starts)}, 3); got {cells.shape}.")
    jobs, machines, durations = table.split_columns(cells, names_of(X))
    starts, durations, unit = _on_time_axis(starts, durations)
    colour_of, row_of = _ranks(jobs), _ranks(machines)
    rows = [row_of[machine] for machine in machines]
    makespan = (starts + durations).max()
    ax = one_panel(ax, (9, min(1.4 + 0.4 * len(row_of), 12)))
    from matplotlib import colormaps

    colours = colormaps["Set3"]([colour_of[job] % 12 for job in jobs])
    ax.barh(rows, durations, left=starts, color=colours, edgecolor="black", linewidth=0.5)
    for start, duration, row, name in zip(starts, durations, rows, map(_name, jobs), strict=True):
        if duration >= 0.012 * len(name) * makespan:
            ax.text(start + duration / 2, row, name, ha="center", va="center", **VERBATIM)
    ax.set_yticks(range(len(row_of)), map(_name, row_of), **VERBATIM)
    ax.set_xlabel(f"time ({unit})" if unit else "time")
    ax.set(ylabel="machine", ylim=(len(row_of) - 0.5, -0.5))
    length = f"{makespan:.6g} {unit}" if unit else f"{makespan:.12g}"
    ax.set_title(f"Jobs on machines; makespan {length}")
    return ax


def _on_time_axis(starts: Any, durations: Any) -> tuple[Any, Any, str]:
    """Return both as numbers, and the name of their unit if they were time deltas."""
    deltas = durations.dtype.kind == "m"
    for row, start in enumerate(starts):
        if start != start or table.is_time_delta(start) != deltas:
            raise ValueError(
                f"start_times[{row}] is {start!r}, but must be "
                f"{'a time delta' if deltas else 'a number'}, as X's durations are."
            )
    if not deltas:
        return starts.astype(float), durations, ""
    starts, durations = (np.array([*map(table.nanoseconds, x)], float) for x in (starts, durations))
    makespan = (starts + durations).max()
    unit = next((unit for unit in _TIME_UNITS if makespan >= 3 * table.NANOSECONDS[unit]), "us")
    return starts / table.NANOSECONDS[unit], durations / table.NANOSECONDS[unit], _TIME_UNITS[unit]


def _ranks(labels: list[Any]) -> dict[Any, int]:
    """Number the distinct labels: in sorted order if they have one, and else as they appear."""
    distinct = list(dict.fromkeys(labels))
    with contextlib.suppress(TypeError):
        distinct = sorted(distinct)
    return {label: rank for rank, label in enumerate(distinct)}


def _name(label: object) -> str:
    # In an array with fractional durations, the id 7 has become 7.0.
    whole = isinstance(label, float | np.floating) and label.is_integer()
    return printable(f"{label:.0f}" if whole else label, _LONGEST_NAME)
