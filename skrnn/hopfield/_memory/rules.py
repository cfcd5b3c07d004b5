"""Learning rules: patterns of +1 and -1 in, symmetric weights with a zero diagonal out."""

import numpy as np
from scipy.linalg import orth

from skrnn._core.arrays import Bools, Floats
from skrnn.hopfield._memory.binary import BinaryNetwork

NOISE = 0.1
TRIAL_CUES, TRIAL_SWEEPS = 100, 10
MIN_RECALL = 0.9  # as a fraction of the cues that a search for the nearest pattern restores


def hebb(patterns: Floats) -> Floats:
    """Each pattern adds x_i x_j / (n - 1) to w_ij."""
    weights = patterns.T @ patterns
    weights /= max(len(weights) - 1, 1)
    np.fill_diagonal(weights, 0)
    return weights


def storkey(patterns: Floats, earlier_weights: Floats | None = None) -> Floats:
    """Each pattern adds (x_i x_j - x_i h_ji - h_ij x_j) / n to w_ij (Storkey, 1997).

    h_ij, the field at i from all units but j, is ``h_i - w_ij x_j``, where h = W x. So the whole
    change is ``(x x' - x h' - h x' + 2 W) / n``, which is ``(x g' + g x' + 2 W) / n`` for
    g = x / 2 - h.
    """
    n = patterns.shape[1]
    weights = np.zeros((n, n)) if earlier_weights is None else np.array(earlier_weights)
    with np.errstate(over="ignore", invalid="ignore"):
        for x in patterns:
            g = (x / 2 - weights @ x) / n
            weights *= 1 + 2 / n
            # The products are exact, since x is +1 or -1, so the weights stay symmetric.
            weights += np.column_stack([x, g]) @ np.stack([g, x])
            np.fill_diagonal(weights, 0)
    if not np.isfinite(weights).all():
        raise ValueError(
            f"Storkey's weights overflowed: too many patterns for {n} units. Use rule='dense'."
        )
    return weights


def pseudo_inverse(patterns: Floats) -> Floats:
    """The projection onto the patterns' span, which leaves each as it is, however correlated."""
    basis = orth(patterns.T)
    weights = basis @ basis.T
    np.fill_diagonal(weights, 0)
    # A unit that the span leaves free has no weights, and rounding must not give it any.
    weights[(weights > -1e-12) & (weights < 1e-12)] = 0
    return weights


def pseudo_inverse_if_it_holds(patterns: Floats) -> Floats | None:
    """Those weights, unless a trial shows that they do not restore the patterns from noise."""
    if len(np.unique(np.packbits(patterns > 0, axis=1), axis=0)) > patterns.shape[1] / 2:
        return None
    network, rng = BinaryNetwork(pseudo_inverse(patterns), "random", 0), np.random.default_rng(0)
    wanted = rng.choice(patterns, TRIAL_CUES)
    cues = np.where(noisy_units(wanted.shape, rng), -wanted, wanted)
    recalled, _ = network.settle(cues, np.ones(cues.shape, bool), TRIAL_SWEEPS)
    nearest = patterns[(cues @ patterns.T).argmax(axis=1)]
    n_recalled, n_nearest = ((found == wanted).all(axis=1).sum() for found in (recalled, nearest))
    return network.weights if n_recalled >= MIN_RECALL * n_nearest else None


def noisy_units(shape: tuple[int, ...], rng: np.random.Generator) -> Bools:
    """Choose a tenth of each row's units at random."""
    shuffled = rng.permuted(np.broadcast_to(np.arange(shape[1]), shape), axis=1)
    return shuffled < max(round(NOISE * shape[1]), 1)
