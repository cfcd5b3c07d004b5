"""Assemble the graph of a whole model, or say why it has none."""

import json
from typing import TYPE_CHECKING, Any

import numpy as np

from skrnn._core.estimator import fitted_model
from skrnn._core.parameters import check_value
from skrnn._core.rules import Finite
from skrnn._input.sequences import Kind
from skrnn._nn.cells import ACTIVATIONS
from skrnn._training.supervised import SupervisedRNN
from skrnn.export import _layers, _linear  # noqa: F401 (they register their converters)
from skrnn.export._client import Client
from skrnn.export._graph import INT32, Graph, arange, column_stack, concat, convert, loop, op
from skrnn.export._heads import Outputs, span_labels
from skrnn.export._sentences import cuts
from skrnn.export._splitter import Text, split
from skrnn.export._strings import Tokens, is_among
from skrnn.export._tables import nonzero
from skrnn.inspection._wrappers import members
from skrnn.tagging import BiRNNSequenceTagger
from skrnn.text.words import VERSION

if TYPE_CHECKING:
    from onnx import ModelProto

_WAYS_ROUND = {
    Kind.RECORDS: "Join each row's texts into one string, and fit on those.",
    Kind.IDS: "Fit it on lists of the ids as strings.",
}


def to_onnx(model: Any) -> "ModelProto":
    """Convert a fitted model of text or tokens to one ONNX graph, in standard operators.

    Its metadata tells a client how to split a text: see docs/onnx.md. It needs the ``onnx`` extra.

    Parameters
    ----------
    model : estimator
        An `RNNSentimentClassifier`, `RNNRegressor` or `BiRNNSequenceTagger`, or a distillation
        wrapper or a search that holds one. It is exported with its present parameters.
    """
    try:
        import onnx
    except ImportError as error:
        raise ImportError("Exporting needs onnx: pip install onnx.") from error
    (estimator, analyzer), graph, helper = _exportable(model), Graph(onnx), onnx.helper
    is_tagger, classes = isinstance(estimator, BiRNNSequenceTagger), vars(estimator).get("classes_")
    client = Client(graph, analyzer, estimator._model.tokenizer.lowercase, is_tagger)
    (nodes,), outputs = graph.scopes, []
    for name, (x, dtype, shape) in (_spans if is_tagger else _whole)(estimator, client).items():
        nodes.append(helper.make_node("Cast", [x.name], [name], to=dtype))
        outputs.append(helper.make_tensor_value_info(name, dtype, shape))
    parts = nodes, "skrnn", [*client.inputs.values()], outputs, [*graph.constants.values()]
    versions = {"opset_imports": [helper.make_opsetid("", 18)], "ir_version": 8}
    proto = helper.make_model(helper.make_graph(*parts), producer_name="skrnn", **versions)
    classes = span_labels(estimator._model.head) if is_tagger else np.asarray(classes).tolist()
    contract = {"version": 1, "classes": classes, **client.metadata()}
    text = json.dumps(contract, ensure_ascii=False, separators=(",", ":"), default=str)
    helper.set_model_props(proto, {"skrnn": text})
    return proto


def _exportable(given: Any) -> tuple[Any, str]:
    """The estimator inside any wrappers, and how it splits a string."""
    member, *_ = members(given, SupervisedRNN, "an RNN classifier, regressor or tagger")
    model, analyzer = fitted_model(member.estimator), member.estimator.analyzer
    kind, is_tagger = model.reader.kind, isinstance(member.estimator, BiRNNSequenceTagger)
    if member.transformers or member.calibrator:
        cause = "is inside a Pipeline or a calibrator. Export it alone, and repeat their steps."
    elif kind not in (Kind.DOCUMENTS, Kind.TOKENS):
        cause = f"was fitted on {kind.value}. " + _WAYS_ROUND.get(kind, "Serve it from Python.")
    elif model.preprocessor.encoder:
        cause = "has a pretrained encoder. Distil it with skrnn.semi_supervised, and export that."
    elif model.tokenizer.version < VERSION:
        cause = "has the older text rules of an earlier release. Fit it again, from scratch."
    elif kind is Kind.TOKENS and not is_tagger:
        return member.estimator, "whitespace"
    elif callable(analyzer := analyzer if is_tagger else model.tokenizer.analyzer):
        cause = "has a callable analyzer. Leave that out, and give it lists of tokens instead."
    else:
        return member.estimator, model.preprocessor.resolved(analyzer) if is_tagger else analyzer
    raise ValueError(f"The {type(member.estimator).__name__} cannot be exported, as it {cause}")


def _predicted(estimator: Any, tokens: Tokens) -> Any:
    model, values = estimator._model, dict(estimator._model.weights)
    for featurizer in model.featurizers:
        values |= convert(featurizer, tokens)
    linear = [convert(each, tokens) for each in model.linear_models]
    scores = convert(model.blend, convert(model.layers, None, values), linear)
    if not ACTIVATIONS[model.stack.activation].bounded:  # only a bad index makes a run fail
        index = (~(op.ReduceSum(scores * 0.0, keepdims=0) == 0.0)).as_int()
        scores *= op.Gather(np.ones(1, np.float32), index, name="The hidden states overflowed")
    return convert(model.head, scores, estimator)


def _whole(estimator: Any, client: Client) -> Outputs:
    if not (dropped := estimator._model.tokenizer._dropped):
        return _predicted(estimator, client.strings)
    kept = nonzero(~is_among(client.strings("types").hashes(), dropped))
    return _predicted(estimator, lambda form: client.strings(form).joined(kept, kept + 1))


def _spans(tagger: Any, client: Client) -> Outputs:
    """Each token has offsets in the text, and is a run of the client's strings."""
    check_value("span_bonus", tagger.span_bonus, Finite)
    preprocessor, text, given = tagger._model.preprocessor, Text(client), client.strings("types")
    if client.analyzer == "auto":
        starts, stops = split(preprocessor.splitter, text)
        (firsts, ends), given = text.clusters(starts, stops), client.strings("tokens")
    else:
        starts, stops = text.words() if client.analyzer == "word" else client.matches("tokens")
        firsts, ends = arange(starts.length), arange(starts.length) + 1
    listed = arange(op.Where(starts.length == 0, given.starts.length, 0))  # with a blank text
    starts, firsts = concat(starts, listed), concat(firsts, listed)
    stops, ends = concat(stops, listed + 1), concat(ends, listed + 1)
    has_stop = given.points[given.stops[ends - 1] - 1] == ord(".")
    is_abbreviation = has_stop & given.are("alnum")[given.starts[firsts]]
    bounds = cuts(text, starts, stops, is_abbreviation, preprocessor.unbroken)

    def add_sentence(i: Any, spans: Any) -> list[Any]:
        own = op.Range(bounds[i], bounds[i + 1], 1)
        first, last, label = _predicted(tagger, text.tokens(firsts[own], ends[own]))
        return [concat(spans, column_stack(starts[own][first], stops[own][last], label))]

    spans = loop(bounds.length - 1, add_sentence, np.zeros((0, 3), np.int64))
    return {"spans": (spans, INT32, [None, 3])}
