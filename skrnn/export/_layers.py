"""Each layer's forward pass, on one sequence: x is (tokens, width), or (width,) once pooled.

`values` holds the network's weights, as arrays, and the featurizers' outputs, as tensors.
"""

from functools import reduce
from typing import Any

import numpy as np

from skrnn._features.text import lexicon_layers as lexicon
from skrnn._features.text.known_names import NameEmbed
from skrnn._features.text.ngram_counts import N_KINDS, N_WORD_KINDS
from skrnn._features.text.spelling import SpellingEmbed
from skrnn._nn import inputs, linear, pooling, recurrent, stack
from skrnn._nn.layer import add, chain, concatenate
from skrnn.export._graph import concat, convert, converts, op

Values = dict[str, Any]

_CELLS = {"lstm": ("LSTM", [0, 2, 1, 3]), "gru": ("GRU", [1, 0, 2]), "elman": ("RNN", [0])}
"""Each cell's operator, and the order in which that takes its gates."""
_ACTIVATIONS = {"tanh": "Tanh", "logistic": "Sigmoid", "relu": "Relu", "softplus": "Softplus"}

converts(chain)(lambda own, x, values: reduce(lambda x, f: convert(f, x, values), own.layers, x))
converts(linear.Dropout)(lambda layer, x, values: x)
converts(linear.Scale)(lambda layer, x, values: x * np.float32(layer.factor))
converts(inputs.Input)(lambda layer, x, values: values[layer.name])
converts(NameEmbed)(lambda layer, x, values: values[layer.name] @ values[layer.weight][:-1])


@converts(add, concatenate)
def _side_by_side(layer: add | concatenate, x: Any, values: Values) -> Any:
    outputs = [convert(each, x, values) for each in layer.layers]
    return op.Sum(*outputs) if type(layer) is add else concat(*outputs, axis=1)


@converts(linear.Linear)
def _linear(layer: linear.Linear, x: Any, values: Values) -> Any:
    return x @ values[layer.weight] + values[layer.bias] if layer.bias else x @ values[layer.weight]


@converts(inputs.Embed, SpellingEmbed)
def _embed(layer: inputs.Embed, x: Any, values: Values) -> Any:
    """The index -1 reads a row of zeros. A word's spelling is several indices."""
    rows = op.Gather(inputs.padded(values[layer.weight], layer.n_rows + 1), values[layer.name])
    return rows.sum(axis=1) if isinstance(layer, SpellingEmbed) else rows


@converts(stack.Recurrent)
def _recurrent(layer: stack.Recurrent, x: Any, values: Values) -> Any:
    own, weights = layer.stack, recurrent.layer_weights(values, layer.depth)
    (kind, gates), hidden = _CELLS[own.cell], own.hidden_size
    order = (hidden * np.c_[gates] + np.arange(hidden)).ravel()
    U, W, b = (weights[name][..., order] for name in ("input", "recurrent", "bias"))
    bias = np.hstack([b, weights.get("recurrent_bias", np.zeros_like(b))[:, order]])
    elman = {"activations": [_ACTIVATIONS[own.activation]] * len(b)}
    options: Any = {"GRU": {"linear_before_reset": 1}, "RNN": elman}.get(kind, {})
    options |= {"direction": ["forward", "bidirectional"][len(b) - 1], "hidden_size": hidden}
    start = [state[:, None] for state in weights.get("initial_state", [])]
    steps = concat(x, 0 * U[:1, :, 0])[: op.Max(x.length, 1)]  # the operators need at least one
    states = getattr(op, kind)(steps[:, None], U.mT, W.mT, bias, None, *start, **options)
    return states.reshape([-1, own.width])[: x.length]


@converts(pooling.MaxPool)
def _max(layer: pooling.MaxPool, x: Any, values: Values) -> Any:
    return op.ReduceMax(op.Pad(x, (x.length == 0).as_int() * [0, 0, 1, 0]), [0], keepdims=0)


@converts(pooling.MeanPool)
def _mean(layer: pooling.MeanPool, x: Any, values: Values) -> Any:
    return x.sum() / op.Pow(op.Max(x.length, 1).as_float(), float(layer.power))


@converts(pooling.LastPool)
def _last(layer: pooling.LastPool, x: Any, values: Values) -> Any:
    last, first = (end.sum().reshape([1 + layer.bidirectional, -1]) for end in (x[-1:], x[:1]))
    return concat(last[:1], first[1:]).reshape([-1])


@converts(pooling.AttentionPool)
def _attention(layer: pooling.AttentionPool, x: Any, values: Values) -> Any:
    return (op.Softmax(x @ values["attention.query"], axis=0) * x).sum()


@converts(lexicon.ClassScores)
def _class_scores(layer: lexicon.ClassScores, x: Any, values: Values) -> Any:
    return op.Flatten(values["ngrams"] - op.ReduceMean(values["ngrams"], [2]))


@converts(lexicon.LabelScores, lexicon.MeanScores)
def _scores_of_counts(layer: lexicon.ClassScores, x: Any, values: Values) -> Any:
    seen, n, a = values["ngrams"][:, :, :-1], values["ngrams"][:, :, -1:], lexicon.LABEL_SMOOTHING
    if not isinstance(layer, lexicon.LabelScores):
        return op.Flatten(seen / (n + a))
    present = (seen + a) / (n * layer.priors + a)
    return op.Flatten(op.Log(present * (n - n * layer.priors + a) / (op.Relu(n - seen) + a)))


@converts(lexicon.LexiconVote)
def _vote(layer: lexicon.LexiconVote, x: Any, values: Values) -> Any:
    scores = convert(layer.scores, x, values).reshape([-1, N_KINDS, layer.scores.n_classes])
    trust = op.Gather(values[lexicon.TRUST], values["ngram_hashes"] % len(values[lexicon.TRUST]))
    scales = np.float32(layer.trust_scale * np.c_[np.arange(N_KINDS) < N_WORD_KINDS])
    return ((trust * scales + abs(values[lexicon.VOTE])[:, None]) * scores).sum(axis=1)
