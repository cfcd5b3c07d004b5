"""Read an ONNX graph, find its layers, and truncate it after one of them.

Node names differ between exporters, so layers are found from the data flow. Going back from the
output, a layer begins at the first point past an attention node where everything depends on a
single tensor.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from skrnn._core.arrays import Ints
from skrnn.text._encoders.extra import imported

INPUTS: dict[str, Callable[[Ints], Ints]] = {
    "input_ids": np.asarray,
    "attention_mask": np.ones_like,
    "token_type_ids": np.zeros_like,
    "position_ids": lambda ids: np.indices(ids.shape)[1],
}
"""The inputs that an encoder may require, as functions of the ids of an unpadded batch."""
_STATE_OUTPUTS = "last_hidden_state", "token_embeddings"
_MAX_BYTES = (1 << 31) - 1
_ATTENTION = {"Softmax", "Attention", "QAttention", "MultiHeadAttention", "GroupQueryAttention"}
_READ_SHAPES_ONLY = {"Shape", "Size"}


def read_model(path: Path) -> Any:
    try:
        model = imported("onnx").load(path, format="protobuf")
    except Exception as error:  # protobuf's, or onnx's about weights in another file
        raise ValueError(f"{path} cannot be read as an ONNX model: {error}") from error
    inputs = {each.name for each in model.graph.input} - {w.name for w in model.graph.initializer}
    if "input_ids" not in inputs or inputs - INPUTS.keys():
        raise ValueError(
            f"{path} is not a text encoder: its inputs are {sorted(inputs)!r:.200}. It must take "
            f"input_ids, and nothing but {', '.join(INPUTS)}."
        )
    if sum(len(weight.raw_data) for weight in model.graph.initializer) > _MAX_BYTES:
        raise ValueError(f"{path} has over 2 GB of weights, more than a saved model can hold.")
    return model


def up_to_layer(model: Any, layer: int | float) -> bytes:
    """The model with that layer's states as its only output. A float is a fraction of depth."""
    graph = model.graph
    tensors = layer_outputs(graph, _state_output(graph))
    if isinstance(layer, float):
        layer = round(layer * (len(tensors) - 1))
    if not -len(tensors) <= layer < len(tensors):
        raise ValueError(f"layer={layer}, but the encoder has layers 0 to {len(tensors) - 1}.")
    chosen = tensors[layer]
    if [output.name for output in graph.output] != [chosen]:
        if chosen not in [value.name for value in (*graph.value_info, *graph.output)]:
            graph.value_info.add(name=chosen)
        inputs = [each.name for each in graph.input if each.name in INPUTS]
        model = imported("onnx").utils.Extractor(model).extract_model(inputs, [chosen])
    return model.SerializeToString()


def _state_output(graph: Any) -> str:
    """The output that has a vector for each piece."""
    ranks = {each.name: len(each.type.tensor_type.shape.dim) for each in graph.output}
    others = [name for name, rank in ranks.items() if rank == 3 and "logits" not in name]
    for name in [*_STATE_OUTPUTS, *others]:
        if name in ranks:
            return name
    raise ValueError(
        f"The model gives no vector for each token, only {list(ranks)!r:.200}. Export it without "
        "its head: optimum-cli export onnx --task feature-extraction --model NAME FOLDER"
    )


def layer_outputs(graph: Any, output: str) -> list[str]:
    """The tensors that hold the embeddings and each layer's states. The last is `output`."""
    from_text, nodes = {"input_ids"}, []
    for node in graph.node:  # which ONNX keeps in topological order
        if node.op_type not in _READ_SHAPES_ONLY and from_text.intersection(node.input):
            from_text.update(node.output)
            nodes.append(node)

    found, needed, is_past_attention = [output], {output}, False
    for node in reversed(nodes):
        if needed.intersection(node.output):
            needed = needed.difference(node.output) | from_text.intersection(node.input)
            is_past_attention |= node.op_type in _ATTENTION
            if is_past_attention and len(needed) == 1 and "input_ids" not in needed:
                found.extend(needed)
                is_past_attention = False
    return found[::-1]


def is_dynamically_quantised(graph: Any) -> bool:
    """Whether the graph quantises dynamically, using the range of a whole batch."""
    return any(node.op_type.startswith(("DynamicQuantize", "QAttention")) for node in graph.node)
