"""The two textbook travelling salesman networks, which enforce a valid tour by penalties.

``x[i, a]`` is 1 when city i is at position a, and positions wrap round. With a penalty A,

    E = A/2 sum_a (sum_i x[i, a] - 1)^2 + A/2 sum_i (sum_a x[i, a] - 1)^2
        + sum_ija d[i, j] x[i, a] x[j, a+1]

which on a valid tour is its length. A high penalty makes every tour stable, however long, and a
low one leaves cities out, so the restarts of a batch try a range of penalties.
"""

from typing import Any

import numpy as np
from scipy.special import expit

from skrnn._core.arrays import Floats
from skrnn._core.parameters import check_size, check_value
from skrnn._core.rules import NonNegative
from skrnn.hopfield._arrays import read_square
from skrnn.hopfield._graded import FASTEST_RATE, inner, next_rate
from skrnn.hopfield._restarts import has_passed

MAX_CITIES = 128

COOLING = 0.9
STEPS_PER_TEMPERATURE = 20
MAX_COOLINGS = 80


def tsp_weights(D: Any, penalty: float) -> tuple[Floats, Floats, float]:
    """Return the explicit weights of the travelling salesman network, for a small number of cities.

    Unit ``i * n + a`` is 1 when city i is at position a, and the energy of a 0/1 state x is
    ``-x @ weights @ x / 2 - bias @ x + constant``. `HopfieldTSPSolver` never builds this matrix.

    Parameters
    ----------
    D : array-like of shape (n, n)
        The distances between at most 128 cities. The diagonal is ignored, and the two directions of
        an asymmetric edge are averaged.
    penalty : float
        The weight of the constraints. Each city and each position adds
        ``penalty / 2 * (s - 1) ** 2`` to the energy, where ``s`` is the sum of its units.

    Returns
    -------
    weights : ndarray of shape (n * n, n * n)
        The symmetric weights between units.
    bias : ndarray of shape (n * n,)
        The bias of each unit.
    constant : float
        The constant term of the energy.

    Examples
    --------
    On a valid tour the energy is the tour's length.

    >>> import numpy as np
    >>> from skrnn.hopfield import tsp_weights
    >>> weights, bias, constant = tsp_weights([[0, 3, 4], [3, 0, 5], [4, 5, 0]], penalty=10)
    >>> x = np.eye(3).ravel()
    >>> float(-x @ weights @ x / 2 - bias @ x + constant)
    12.0
    """
    check_value("penalty", penalty, NonNegative)
    D = read_square(D, "D")
    n = len(D)
    check_size(n, MAX_CITIES, "cities", "there are n^4 weights. HopfieldTSPSolver needs none")
    same = np.eye(n)
    other = 1 - same
    adjacent = np.roll(same, 1, axis=1) + np.roll(same, -1, axis=1)
    weights = np.kron(-other * (D / 2 + D.T / 2), adjacent)
    units = weights.reshape(n, n, n, n)  # a view, as (city, position, city, position)
    for i in range(n):
        units[i, :, i, :] -= penalty * other
        units[:, i, :, i] -= penalty * other
    return weights, np.full(n * n, float(penalty)), float(penalty * n)


def field(x: Floats, d: Floats, penalty: Floats | float) -> Floats:
    """``weights @ x + bias``, without the weights. `x` is (..., city, position)."""
    conflicts = x.sum(axis=-1, keepdims=True) + x.sum(axis=-2, keepdims=True) - 2 * x
    travel = d @ np.roll(x, -1, axis=-1) + d.T @ np.roll(x, 1, axis=-1)
    return penalty * (1 - conflicts) - travel


def energy(x: Floats, fields: Floats, penalty: Floats) -> Floats:
    """Each restart's energy, from its state and that state's field."""
    return (penalty * x.shape[-1] - inner(x, fields + penalty) / 2).ravel()


def descend(
    costs: Floats, restarts: int, rng: np.random.Generator, deadline: float
) -> tuple[Floats, Floats]:
    """Run the discrete network: flip one unstable unit at a time, at random, until none is left.

    Returns the states, (restarts, city, position), and the energies, (restarts, flips + 1).
    """
    n = len(costs)
    penalties = _penalties(costs, restarts)
    x = (rng.random((restarts, n, n)) < 1 / n).astype(float)
    fields = field(x, costs, penalties)
    energies = [energy(x, fields, penalties)]
    tolerance = 1e-9 * penalties
    while not has_passed(deadline):
        unstable = (1 - 2 * x) * fields > tolerance
        if not unstable.any():
            break
        energies.append(energies[-1].copy())
        for r in np.flatnonzero(unstable.any(axis=(1, 2))):
            i, a = divmod(rng.choice(np.flatnonzero(unstable[r])), n)
            change = 1 - 2 * x[r, i, a]
            energies[-1][r] -= change * fields[r, i, a]
            x[r, i, a] += change
            # Only the unit's row, its column and the two columns beside it feel the flip.
            inhibition = change * penalties[r].item()
            fields[r, i, :] -= inhibition
            fields[r, :, a] -= inhibition
            fields[r, i, a] += 2 * inhibition
            fields[r, :, a - 1] -= change * costs[:, i]
            fields[r, :, (a + 1) % n] -= change * costs[i, :]
    return x, np.stack(energies, axis=1)


def relax(
    costs: Floats, restarts: int, rng: np.random.Generator, deadline: float
) -> tuple[Floats, Floats]:
    """Run Hopfield and Tank's (1985) network: du/dt = field(v) - u, with v = sigmoid(u / T).

    The gain 1 / T rises until every unit is on or off. Returns the outputs, (restarts, city,
    position), and the energies, (restarts, temperatures).
    """
    n = len(costs)
    penalties = _penalties(costs, restarts)
    temperature = float(costs.mean())
    u = temperature * (rng.uniform(-0.1, 0.1, (restarts, n, n)) - np.log(n - 1))
    v = expit(u / temperature)
    fields = field(v, costs, penalties)
    rate = np.full((restarts, 1, 1), FASTEST_RATE / n)
    energies = [energy(v, fields, penalties)]
    for _ in range(MAX_COOLINGS):
        # Every shift of a tour is as good as another, and only noise can choose between them.
        u += temperature * rng.uniform(-0.1, 0.1, u.shape)
        for _ in range(STEPS_PER_TEMPERATURE):
            if has_passed(deadline):
                return v, np.stack(energies, axis=1)
            u += rate * (fields - u)
            new_v = expit(np.maximum(u / temperature, -100))
            new_fields = field(new_v, costs, penalties)
            rate = next_rate(rate, v, new_v, new_fields - fields, temperature)
            v, fields = new_v, new_fields
        energies.append(energy(v, fields, penalties))
        if np.all(v.max(axis=(1, 2)) > 0.5) and np.minimum(v, 1 - v).max() < 0.05:
            break
        temperature *= COOLING
    return v, np.stack(energies, axis=1)


def _penalties(costs: Floats, restarts: int) -> Floats:
    """Penalties from more than any two edges together down to the mean edge length."""
    return np.geomspace(2.1 * costs.max(), costs.mean(), restarts)[:, None, None]
