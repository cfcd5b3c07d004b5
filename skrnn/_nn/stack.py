"""Recurrent layers, one above another."""

import numpy as np

from skrnn._nn.cells import Cell, make_cell
from skrnn._nn.layer import Context, Layer, chain
from skrnn._nn.linear import Dropout
from skrnn._nn.recurrent import run_rnn
from skrnn._nn.types import Backprop, Floats, Weights
from skrnn._persistence.parts import saved_part

_SHORT_SEQUENCE = 32


@saved_part(
    "stack", "cell activation hidden_size n_layers bidirectional learn_initial_state typical_length"
)
class Stack:
    """The settings of a deep, perhaps bidirectional, recurrent network."""

    cell: str
    activation: str
    hidden_size: int
    n_layers: int = 1
    bidirectional: bool = False
    learn_initial_state: bool = False
    typical_length: float = 1.0
    """The typical length of the training sequences. It decides the gates' initial biases."""

    @property
    def width(self) -> int:
        return (1 + self.bidirectional) * self.hidden_size

    def layers(self) -> Layer:
        """(tokens, inputs) -> the top layer's states, (tokens, width)."""
        above = (chain(Dropout(), Recurrent(self, depth)) for depth in range(1, self.n_layers))
        return chain(Recurrent(self, 0), *above)


class Recurrent(Layer):
    """One layer of a stack. Its maths is in `recurrent.py`."""

    def __init__(self, stack: Stack, depth: int) -> None:
        self.stack, self.depth = stack, depth

    @property
    def cell(self) -> Cell:
        # Not an attribute: a layer is pickled for workers, and a cell may hold a lambda.
        return make_cell(self.stack.cell, self.stack.activation)

    def init(self, n_in: int, rng: np.random.Generator) -> tuple[Weights, int]:
        stack, cell = self.stack, self.cell
        n_directions, hidden = 2 if stack.bidirectional else 1, stack.hidden_size
        bound = np.sqrt(6 / (n_in + hidden))
        square = rng.standard_normal((n_directions, cell.n_gates, hidden, hidden))
        orthogonal, _ = np.linalg.qr(square)
        bias = np.tile(_initial_bias(cell, hidden, stack.typical_length), (n_directions, 1))
        weights = {
            "input": rng.uniform(-bound, bound, (n_directions, n_in, bias.shape[1])),
            "recurrent": cell.recurrent_gain * np.concatenate(orthogonal.swapaxes(0, 1), -1),
            "bias": bias,
        }
        if cell.separate_products:
            weights["recurrent_bias"] = np.zeros_like(bias)
        if stack.learn_initial_state:
            weights["initial_state"] = np.zeros((cell.n_states, n_directions, hidden))
        return {f"layer{self.depth}.{name}": w for name, w in weights.items()}, stack.width

    def __call__(self, x: Floats, ctx: Context) -> tuple[Floats, Backprop]:
        return run_rnn(self.cell, self.depth, x, ctx)


def _initial_bias(cell: Cell, hidden: int, typical_length: float) -> Floats:
    """For long sequences, half the units start with memories of up to twice that length.

    A gate with the bias log(T) lets the state decay over about T steps (Tallec & Ollivier, 2018).
    With a short memory in every unit, no gradient would arrive to teach a long one.
    """
    bias = np.repeat(np.array(cell.initial_bias, float)[:, None], hidden, axis=1)
    if cell.memory_signs and typical_length > _SHORT_SEQUENCE:
        memories = np.geomspace(2 * typical_length, _SHORT_SEQUENCE / 4, hidden // 2)
        bias[:, : len(memories)] = np.outer(cell.memory_signs, np.log(memories))
    return bias.ravel()
