"""Generated tasks."""

from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from skrnn._core.arrays import Floats, Ints
from skrnn._core.parameters import check_value
from skrnn._core.rules import Count


def make_binary_addition(
    n_samples: int = 1000, n_bits: int = 8, *, random_state: Any = None
) -> tuple[Floats, Ints]:
    """Generate random binary additions, as a sequence tagging task.

    Parameters
    ----------
    n_samples : int, default=1000
        The number of additions.
    n_bits : int, default=8
        The length of each number. The carry out of the last bit is dropped.
    random_state : int, RandomState or None, default=None
        Makes the result reproducible.

    Returns
    -------
    X : ndarray of shape (n_samples, n_bits, 2)
        The bits of the two numbers: one of each per time step, least significant first.
    y : ndarray of shape (n_samples, n_bits)
        The tags, which are the bits of their sum.

    Examples
    --------
    >>> from skrnn.datasets import make_binary_addition
    >>> X, y = make_binary_addition(1, n_bits=4, random_state=0)
    >>> X[0].T, y[0]
    (array([[0., 1., 1., 1.],
           [1., 0., 1., 1.]]), array([1, 1, 0, 1]))
    """
    check_value("n_samples", n_samples, Count)
    check_value("n_bits", n_bits, Count)
    bits = check_random_state(random_state).randint(2, size=(n_samples, n_bits, 2))
    sums = np.empty((n_samples, n_bits), np.int64)
    carry = np.zeros(n_samples, np.int64)
    for bit in range(n_bits):
        carry, sums[:, bit] = np.divmod(bits[:, bit].sum(axis=1) + carry, 2)
    return bits.astype(np.float64), sums
