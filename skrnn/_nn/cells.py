"""One time step of each recurrent cell, forward and backward.

The matrix products are the layer's job (`recurrent.py`). A cell is handed

    from_input = U x + b     (gates, sequences, directions, hidden)
    from_state = W h         the same shape; the cell may overwrite it
    state                    (h, ...), each (sequences, directions, hidden)

and returns the new state and its backprop function. That takes the new state's gradient, and
returns the gradients of `from_input`, of `from_state`, and of h by any path other than `W h` (None
if there is none). It turns the gradient of any further state into the old state's, in place.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from skrnn._nn.types import Floats

CellState = Sequence[Floats] | Floats
StepGradients = tuple[Floats, Floats, Floats | None]
Step = tuple[CellState, Callable[[CellState], StepGradients]]


class Activation(NamedTuple):
    value: Callable[[Floats], Floats]
    derivative: Callable[[Floats], Floats]
    """As a function of the value."""
    bounded: bool


def logistic_in_place(a: Floats) -> Floats:
    """1 / (1 + exp(-a)), which is faster than `expit`. Where exp overflows, it is rightly 0."""
    np.exp(np.negative(a, out=a), out=a)
    a += 1
    return np.reciprocal(a, out=a)


ACTIVATIONS = {
    "tanh": Activation(np.tanh, lambda h: 1 - h * h, bounded=True),
    "logistic": Activation(lambda a: logistic_in_place(a.copy()), lambda h: h - h * h, True),
    "relu": Activation(lambda a: np.maximum(a, 0), np.sign, bounded=False),
    "softplus": Activation(lambda a: np.logaddexp(a, 0), lambda h: -np.expm1(-h), bounded=False),
}


@dataclass(frozen=True)
class Cell:
    """A step function, and what the layer must know to make and apply its weights."""

    step: Callable[[Floats, Floats, CellState], Step]
    initial_bias: tuple[float, ...]
    """One value for each gate."""
    n_states: int = 1
    memory_signs: tuple[int, ...] = ()
    """For each gate, which way its bias moves to make a unit keep its state for longer."""
    separate_products: bool = False
    """Whether `from_state` is used apart from `from_input`, and so has a bias of its own."""
    recurrent_gain: float = 1.0
    """The spectral radius of each gate's initial recurrent weights."""

    @property
    def n_gates(self) -> int:
        return len(self.initial_bias)


def elman_step(
    activation: Activation, from_input: Floats, from_state: Floats, _: CellState
) -> Step:
    """h' = activation(U x + W h + b)"""
    from_state += from_input
    new_h = activation.value(from_state[0])

    def backprop(d_state: CellState) -> StepGradients:
        d_sum = (d_state[0] * activation.derivative(new_h))[None]
        return d_sum, d_sum, None

    return (new_h,), backprop


def gru_step(from_input: Floats, from_state: Floats, state: CellState) -> Step:
    """The gated recurrent unit, with the reset gate applied after the product, as in PyTorch.

    r = logistic(U_r x + b_r + W_r h + c_r)        reset gate
    z = logistic(U_z x + b_z + W_z h + c_z)        update gate
    n = tanh(U_n x + b_n + r * (W_n h + c_n))      candidate
    h' = z * h + (1 - z) * n
    """
    (h,) = state
    gates, w_h = from_state[:2], from_state[2]
    gates += from_input[:2]
    logistic_in_place(gates)
    r, z = gates
    n = np.tanh(from_input[2] + r * w_h)
    h_minus_n = h - n
    new_h = n + z * h_minus_n

    def backprop(d_state: CellState) -> StepGradients:
        (d_new_h,) = d_state
        d_h = d_new_h * z
        d_from_input = np.empty_like(from_state)
        d_r, d_z, d_n = d_from_input
        np.multiply(d_new_h - d_h, 1 - n * n, out=d_n)
        np.multiply(d_n, w_h, out=d_r)
        np.multiply(d_new_h, h_minus_n, out=d_z)
        d_from_input[:2] *= gates * (1 - gates)
        d_from_state = d_from_input.copy()
        d_from_state[2] *= r
        return d_from_input, d_from_state, d_h

    return (new_h,), backprop


def lstm_step(from_input: Floats, from_state: Floats, state: CellState) -> Step:
    """Long short-term memory.

    i, f, o = logistic(U x + W h + b)      input, forget and output gates
    g = tanh(U_g x + W_g h + b_g)          candidate
    c' = f * c + i * g
    h' = o * tanh(c')
    """
    _, c = state
    gates = from_state
    gates += from_input
    logistic_in_place(gates[:3])
    i, f, o, g = gates[0], gates[1], gates[2], gates[3]
    np.tanh(g, out=g)
    new_c = f * c
    new_c += i * g
    tanh_c = np.tanh(new_c)
    new_h = o * tanh_c

    def backprop(d_state: CellState) -> StepGradients:
        # A logistic gate's derivative is s (1 - s), and the candidate's is (1 + g) (1 - g).
        # The second factor has the same form in all four, so it is applied to them at once, last.
        d_new_h, d_c = d_state
        d_gates = np.empty_like(gates)
        d_i, d_f, d_o, d_g = d_gates[0], d_gates[1], d_gates[2], d_gates[3]
        np.multiply(d_new_h, new_h, out=d_o)
        d_c += d_new_h * o
        d_c -= d_o * tanh_c  # together, d_new_h o (1 - tanh(c')^2)
        np.multiply(d_c, i, out=d_g)
        np.multiply(d_g, g, out=d_i)
        d_g += d_i
        d_c *= f
        np.multiply(d_c, c, out=d_f)
        d_gates *= np.subtract(1, gates, out=gates)
        return d_gates, d_gates, None

    return (new_h, new_c), backprop


def make_cell(name: str, activation: str = "tanh") -> Cell:
    """The cell that an estimator's `cell` and `activation` parameters name."""
    if name == "lstm":
        # The forget gate starts mostly open, so that early gradients reach far back.
        return Cell(lstm_step, initial_bias=(0, 1, 0, 0), n_states=2, memory_signs=(-1, 1, 0, 0))
    if name == "gru":
        return Cell(
            gru_step, initial_bias=(0, 1, 0), separate_products=True, memory_signs=(0, 1, 0)
        )
    step = partial(elman_step, ACTIVATIONS[activation])
    if ACTIVATIONS[activation].bounded:
        return Cell(step, initial_bias=(0,))
    # With no bound on the state, a gain of 1 would let it grow along a sequence. The bias keeps
    # ReLU active while the embedding is still zero.
    return Cell(step, initial_bias=(0.1,), recurrent_gain=0.5)
