"""Run a pooled network over one long sequence, a window at a time, so that memory is bounded.

What a layer gives for a window is not kept. It is computed when the next layer asks for it.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial, reduce
from typing import cast

import numpy as np

from skrnn._nn.layer import Context, Layer, add, chain
from skrnn._nn.packing import PackedBatch
from skrnn._nn.pooling import Pooling
from skrnn._nn.stack import Recurrent
from skrnn._nn.types import Carry, Floats, Ints

LazyWindow = Callable[[], tuple[Floats, Context]]


def can_run_in_windows(layer: Layer) -> bool:
    """False if it has a layer that may read across tokens in a way that is not known here."""
    if type(layer) in (chain, add):
        return all(map(can_run_in_windows, cast(chain, layer).layers))
    return layer.is_tokenwise or isinstance(layer, Pooling) or type(layer) is Recurrent


def run_in_windows(layer: Layer, offsets: Ints, ctx_of: Callable[[PackedBatch], Context]) -> Floats:
    """A pooled layer's output, (1, width). Window i is the tokens ``offsets[i]:offsets[i + 1]``."""

    def start(window: int) -> tuple[Floats, Context]:
        ctx = ctx_of(PackedBatch(offsets, np.array([window])))
        return ctx.no_input, ctx

    (output,) = _apply([partial(start, window) for window in range(len(offsets) - 1)], layer)
    return output()[0]


def _apply(windows: list[LazyWindow], layer: Layer) -> list[LazyWindow]:
    if layer.is_tokenwise:
        return [partial(_call, layer, window) for window in windows]
    if isinstance(layer, chain):
        return reduce(_apply, layer.layers, windows)
    if isinstance(layer, add):
        paths = (_apply(windows, path) for path in layer.layers)
        return [partial(_sum, terms) for terms in zip(*paths, strict=True)]
    if isinstance(layer, Pooling):
        return [lambda: (layer.over_windows(window() for window in windows), windows[0]()[1])]
    return _recur(windows, cast(Recurrent, layer))


def _call(layer: Layer, window: LazyWindow) -> tuple[Floats, Context]:
    x, ctx = window()
    return layer(x, ctx)[0], ctx


def _sum(terms: tuple[LazyWindow, ...]) -> tuple[Floats, Context]:
    outputs, contexts = zip(*(term() for term in terms), strict=True)
    return reduce(np.add, outputs), contexts[0]


def _recur(windows: list[LazyWindow], layer: Recurrent) -> list[LazyWindow]:
    """Running a window gives the next its forward state, and the one before its backward state."""
    stack = layer.stack
    x, ctx = windows[0]()
    shape = layer.cell.n_states, 1 + stack.bidirectional, 1, stack.hidden_size
    starts = np.zeros((len(windows) + 1, *shape), x.dtype)  # the last is for the ends to spill into
    if stack.learn_initial_state:
        starts[:] = ctx.weights[f"layer{layer.depth}.initial_state"][:, :, None]

    def run(i: int) -> tuple[Floats, Context]:
        x, ctx = windows[i]()
        carry = Carry(np.stack([starts[i]] * stack.n_layers), continues=np.ones(1, bool))
        states = layer(x, replace(ctx, carry=carry))[0]
        final = ctx.final_states[-1]
        starts[i + 1, :, :1], starts[i - 1, :, 1:] = final[:, :1], final[:, 1:]
        return states, ctx

    if stack.bidirectional:
        # A pooling reads from first to last, but a bidirectional layer above also reads backward.
        forward = range(len(windows))
        for i in [*reversed(forward), *(forward if layer.depth < stack.n_layers - 1 else [])]:
            run(i)
    return [partial(run, i) for i in range(len(windows))]
