"""Each head's outputs, from one sequence's blended scores: a tensor, its type and its shape."""

from typing import Any

import numpy as np
from scipy.special import logit

from skrnn._core.moments import as_scale
from skrnn._heads.crf import CRFHead
from skrnn._heads.sigmoid import SigmoidHead
from skrnn._heads.softmax import SoftmaxHead
from skrnn._heads.squared_error import PerStepHead, SquaredErrorHead
from skrnn.export._graph import DOUBLE, FLOAT, INT32, converts, loop, op
from skrnn.export._tables import nonzero
from skrnn.text.schemes import BEGIN, END, SINGLE

Outputs = dict[str, tuple[Any, int, list[Any]]]


@converts(SoftmaxHead)
def _softmax(head: SoftmaxHead, logits: Any, classifier: Any) -> Outputs:
    n, least = head.n_outputs, logit(classifier._threshold())
    label = (logits[1] - logits[0]).as_double() > least if n == 2 else op.ArgMax(logits, keepdims=0)
    return {"label": (label, INT32, []), "probabilities": (op.Softmax(logits), FLOAT, [n])}


@converts(SigmoidHead)
def _sigmoid(head: SigmoidHead, logits: Any, classifier: Any) -> Outputs:
    n, labels = head.n_outputs, nonzero(logits.as_double() > logit(classifier._threshold()))
    return {"label": (labels, INT32, [None]), "probabilities": (op.Sigmoid(logits), FLOAT, [n])}


@converts(SquaredErrorHead, PerStepHead)
def _squared_error(head: SquaredErrorHead, scores: Any, regressor: Any) -> Outputs:
    values = scores.as_double() * as_scale(head.deviation) + head.mean
    shape = [None] * isinstance(head, PerStepHead) + [head.n_outputs] * (not head.is_flat)
    return {"value": (op.Squeeze(values, [-1]) if head.is_flat else values, DOUBLE, shape)}


def span_labels(head: CRFHead) -> list[Any]:
    return list(dict.fromkeys(name for role, name in head.tagset.states if role in (BEGIN, SINGLE)))


@converts(CRFHead)
def _crf(head: CRFHead, emissions: Any, tagger: Any) -> tuple[Any, Any, Any]:
    """The first token, the last token and the label of each span on the Viterbi path."""
    chain = head.chain(head.blended(tagger._model.weights, tagger._model.blend.network))
    emissions, n = emissions + head.bonuses(tagger.span_bonus), emissions.length

    def forward(t: Any, messages: Any) -> list[Any]:
        best = messages + emissions[t] - op.ReduceMax(messages + emissions[t])
        return [op.ReduceMax(best + chain.transitions.T, [1], keepdims=0), best]

    def backward(t: Any, suffix: Any) -> list[Any]:
        state = op.ArgMax(best[t] + suffix, keepdims=0)
        return [op.Gather(chain.transitions.T, state), state]

    best = loop(n, forward, chain.start)[1][op.Range(n - 1, -1, -1)]
    path = loop(n, backward, chain.end)[1][op.Range(n - 1, -1, -1)]
    roles, numbers = head.tagset.roles, {name: i for i, name in enumerate(span_labels(head))}
    first, last = (nonzero(op.Gather(np.isin(roles, [r, SINGLE]), path)) for r in (BEGIN, END))
    labels = [numbers.get(name, -1) for _, name in head.tagset.states]
    return first, last, op.Gather(labels, path[first])
