"""Write an ONNX graph as NumPy code is written: `op.Tanh(x @ weights + bias)`.

A Python int stands for an int64 and a float for a float32. ONNX converts neither to the other.
"""

from collections.abc import Callable
from functools import partial
from hashlib import sha256
from itertools import count
from typing import Any

import numpy as np

FLOAT, INT32, INT64, BOOL, DOUBLE = 1, 6, 7, 9, 11
"""ONNX's numbers for these types."""


class Graph:
    """A repeated constant or operation is written once, and outside any loop that it can leave."""

    def __init__(self, onnx: Any) -> None:
        self.onnx, self.names = onnx, map("t{}".format, count())
        self.constants, self.results = dict[Any, Any](), dict[str, Any]()
        self.scopes: list[list[Any]] = [[]]  # the graph's nodes, and then those of each open loop

    def tensor(self, value: Any) -> Any:
        if isinstance(value, Tensor):
            return value
        array = np.asarray(value, np.float32 if type(value) is float else None)
        key = array.dtype, array.shape, sha256(array.tobytes()).digest()
        if key not in self.constants:
            self.constants[key] = self.onnx.numpy_helper.from_array(array, next(self.names))
        return Tensor(self, self.constants[key].name)


def _apply(kind: str, *inputs: Any, n_outputs: int = 1, **attributes: Any) -> Any:
    innermost = max((each for each in inputs if isinstance(each, Tensor)), key=lambda x: x.scope)
    graph, scope = innermost.graph, innermost.scope
    names = ["" if each is None else graph.tensor(each).name for each in inputs]
    if (key := repr((kind, names, attributes))) not in graph.results:
        outputs = graph.results[key] = [next(graph.names) for _ in range(n_outputs)]
        attributes.setdefault("name", outputs[0])  # some runtimes fail to optimise unnamed nodes
        graph.scopes[scope].append(graph.onnx.helper.make_node(kind, names, outputs, **attributes))
    tensors = [Tensor(graph, name, scope) for name in graph.results[key]]
    return tensors if n_outputs > 1 else tensors[0]


class _Operators:
    def __getattr__(self, kind: str) -> Callable[..., Any]:
        return partial(_apply, kind)


op = _Operators()
"""The standard operators, by name. One of the inputs must be a `Tensor`."""


def _method(kind: str, **attributes: Any) -> Any:
    return lambda *inputs: _apply(kind, *inputs, **attributes)


class Tensor:
    def __init__(self, graph: Graph, name: str, scope: int = 0) -> None:
        self.graph, self.name, self.scope = graph, name, scope

    __add__, __sub__, __mul__, __matmul__ = map(_method, ["Add", "Sub", "Mul", "MatMul"])
    __truediv__, __floordiv__, __mod__, __invert__ = map(_method, ["Div", "Div", "Mod", "Not"])
    __lt__, __le__, __eq__, __and__ = map(_method, ["Less", "LessOrEqual", "Equal", "And"])
    __gt__, __ge__, __or__ = map(_method, ["Greater", "GreaterOrEqual", "Or"])
    reshape, where = _method("Reshape"), _method("Compress", axis=0)
    at = _method("GatherElements")  # x[index], far faster, if both have one dimension
    as_int, as_float, as_double = (_method("Cast", to=to) for to in (INT64, FLOAT, DOUBLE))

    def __getitem__(self, index: Any) -> Any:
        """By axis: None adds one, a slice cuts it, and anything else is gathered from it."""
        x = self
        for axis, each in reversed(list(enumerate(index if type(index) is tuple else [index]))):
            if not isinstance(each, slice):
                x = op.Unsqueeze(x, [axis]) if each is None else op.Gather(x, each, axis=axis)
            elif each.start or each.stop is not None:
                bounds: Any = each.start or 0, 2**62 if each.stop is None else each.stop
                x = op.Slice(x, *([i] if type(i) is int else i[None] for i in bounds), [axis])
        return x

    @property
    def length(self) -> Any:
        return op.Shape(self)[0]

    def sum(self, axis: int = 0) -> Any:
        return op.ReduceSum(self, [axis], keepdims=0)


def concat(*parts: Any, axis: int = 0) -> Any:
    return op.Concat(*parts, axis=axis)


def column_stack(*columns: Any) -> Any:
    return concat(*(column[:, None] for column in columns), axis=1)


def arange(n: Any) -> Any:
    return op.Range(0, n, 1)


def loop(n: Tensor, step: Callable[..., list[Any]], *state: Any) -> Any:
    """Run `step(i, *state)` n times. It returns the next state, and then any values to be stacked.
    The result is the last state, and then those stacks."""
    graph, helper, scope = n.graph, n.graph.onnx.helper, len(n.graph.scopes)
    graph.scopes.append([])
    i, goes_on, *given = (Tensor(graph, next(graph.names), scope) for _ in range(2 + len(state)))
    returned = [op.Identity(each) for each in (goes_on, *step(i, *given))]
    inputs = [
        helper.make_tensor_value_info(*x, []) for x in ((i.name, INT64), (goes_on.name, BOOL))
    ]
    inputs += [helper.make_empty_tensor_value_info(each.name) for each in given]
    outputs = [helper.make_empty_tensor_value_info(each.name) for each in returned]
    body = helper.make_graph(graph.scopes.pop(), "step", inputs, outputs)
    return op.Loop(
        Tensor(graph, n.name, scope - 1), None, *state, body=body, n_outputs=len(returned) - 1
    )


CONVERTERS: dict[type, Any] = {}
"""What writes each part of a model. It goes by exact type: a subclass computes something else."""


def converts(*kinds: type) -> Callable[..., Any]:
    return lambda converter: CONVERTERS.update(dict.fromkeys(kinds, converter)) or converter


def convert(part: object, *arguments: Any) -> Any:
    if type(part) not in CONVERTERS:
        raise ValueError(
            f"The model has a {type(part).__name__}, which cannot be exported to ONNX. Serve it "
            "from Python, or let it teach a default model with skrnn.semi_supervised."
        )
    return CONVERTERS[type(part)](part, *arguments)
