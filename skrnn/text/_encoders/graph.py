"""Read an ONNX graph, find its layers, and truncate it after one of them.

Node names differ between exporters, so layers are found from the data flow. Going back from the
output, a layer begins at the first point past an attention node where all depends on one tensor.
"""

from collections.abc import Callable, Container, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from skrnn._core.arrays import Ints
from skrnn.text._encoders.files import imported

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
_NO_STATES = {"Shape", "Size", "Equal", "Greater", "Less"}
"""These make sizes and masks, which every layer may read."""


def read_model(path: Path) -> Any:
    try:
        model = imported("onnx").load(path, format="protobuf", load_external_data=False)
        _read_external_weights(model.graph, path)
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


def _read_external_weights(graph: Any, path: Path) -> None:
    """onnx follows no link, so that a model cannot take in a private file. But the Hub's cache is
    made of links, to blobs/HASH or blobs/XX/HASH, and those are followed here."""
    helper = imported("onnx.external_data_helper")
    attributes = [each for node in graph.node for each in node.attribute]
    for tensor in [*graph.initializer, *(each.t for each in attributes)]:
        for entry in [entry for entry in tensor.external_data if entry.key == "location"]:
            file = (path.parent / entry.value).resolve()
            if not (file.is_relative_to(path.parent.resolve()) or "blobs" in file.parts[-3:-1]):
                raise ValueError(f"its weights are outside its folder, in {file}. Copy them there.")
            entry.value = file.name
            helper.load_external_data_for_tensor(tensor, str(file.parent))
            tensor.ClearField("data_location")
            tensor.ClearField("external_data")
    for branch in (each.g for each in attributes if each.HasField("g")):
        _read_external_weights(branch, path)


def up_to_layer(model: Any, layer: int | float) -> bytes:
    """The model with that layer's states as its only output. A float is a fraction of depth."""
    graph = model.graph
    tensors = _layer_outputs(graph, _state_output(graph))
    if isinstance(layer, float):
        layer = round(layer * (len(tensors) - 1))
    elif len(tensors) == 1 and layer != -1:
        raise ValueError(
            f"layer={layer}, but the encoder's layers cannot be told apart in its graph. Set "
            "layer=-1, or use an ONNX file that was exported without optimisation."
        )
    if not -len(tensors) <= layer < len(tensors):
        raise ValueError(f"layer={layer}, but the encoder has layers 0 to {len(tensors) - 1}.")
    needed = {tensors[layer]}
    for i, node in reversed(list(enumerate(graph.node))):  # ONNX keeps them in topological order
        if needed.isdisjoint(node.output):
            del graph.node[i]
        else:
            needed.update(_inputs(node))
    for items in graph.initializer, graph.input, graph.value_info:
        for i in reversed([i for i, each in enumerate(items) if each.name not in needed]):
            del items[i]
    del graph.output[:]
    graph.output.add(name=tensors[layer])
    return model.SerializeToString()


def _inputs(node: Any, ignored: Container[str] = ()) -> Iterator[str]:
    """The tensors that a node reads, also from inside the branches of an If or a Loop."""
    if node.op_type not in ignored:
        yield from filter(None, node.input)
        for inner in (inner for each in node.attribute for inner in each.g.node):
            yield from _inputs(inner, ignored)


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


def _layer_outputs(graph: Any, output: str) -> list[str]:
    """The tensors that hold the embeddings and each layer's states. The last is `output`, which
    comes alone unless there is exactly one attention node between each two."""
    from_text, steps = {"input_ids"}, []
    for node in graph.node:
        if read := from_text.intersection(_inputs(node, _NO_STATES)):
            has_mask = node.op_type.endswith("EmbedLayerNormalization")  # as its second output
            from_text.update(node.output[::2] if has_mask else node.output)
            steps.append((node, read))

    found, needed, n_attentions = [output], {output}, 0
    for node, read in reversed(steps):
        if needed.intersection(node.output):
            needed = needed.difference(node.output) | read
            n_attentions += node.op_type in _ATTENTION
            if n_attentions == len(found) and len(needed) == 1 and "input_ids" not in needed:
                found.extend(needed)
    return found[::-1] if n_attentions == len(found) - 1 else [output]


def is_dynamically_quantised(graph: Any) -> bool:
    """Whether the graph quantises dynamically, using the range of a whole batch."""
    return any(node.op_type.startswith(("DynamicQuantize", "QAttention")) for node in graph.node)
