"""Pictures of training."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from skrnn.plot._axes import VERBATIM, one_panel, printable, two_panels, whole_ticks


def plot_training(estimator: Any, *, ax: Any = None) -> Any:
    """Draw the learning curves, and beside them the gradient's norm against its clipping bounds.

    Parameters
    ----------
    estimator : a fitted RNN estimator
    ax : pair of matplotlib Axes, one to divide, or None, default=None
    """
    check_is_fitted(estimator, "loss_curve_")
    learning, norms = axes = two_panels(ax, (9, 3.4))
    epochs = np.arange(1, len(estimator.loss_curve_) + 1)
    style = {"marker": "o" if len(epochs) <= 30 else None, "markersize": 4}
    lines = learning.plot(epochs, estimator.loss_curve_, label="training", **style)
    scores, by_loss = np.array(estimator.validation_scores_), estimator.scoring == "loss"
    if len(scores):
        panel = learning if by_loss else learning.twinx()
        held_out = -scores if by_loss else scores
        lines += panel.plot(epochs[-len(scores) :], held_out, "C1", label="held out", **style)
        panel.set_ylabel("held-out score")
    learning.set(xlabel="epoch", ylabel="loss")
    learning.legend(handles=lines)

    norms.semilogy(epochs, estimator.grad_norm_curve_, label="mean, before clipping", **style)
    for name, dashes in (("max_grad_norm", "--"), ("min_grad_norm", ":")):
        if bound := getattr(estimator, name):
            norms.axhline(bound, color="grey", linestyle=dashes, label=name)
    norms.set(xlabel="epoch", ylabel="gradient norm")
    norms.legend()
    whole_ticks(learning.xaxis, norms.xaxis)
    return axes


def plot_gradient_flow(flow: Any, *, ax: Any = None) -> Any:
    """Draw gradient norm against distance back in time, on a logarithmic scale.

    Parameters
    ----------
    flow : array, or dict of arrays
        A result of `skrnn.inspection.gradient_flow`, or several by name, to compare them.
    ax : matplotlib Axes or None, default=None
    """
    ax = one_panel(ax, (6, 3.8))
    flows = flow if isinstance(flow, Mapping) else {"": flow}
    lines = [ax.plot(norms)[0] for norms in flows.values()]
    ax.set_yscale("log", nonpositive="mask")
    ax.set(xlabel="steps back in time", ylabel="gradient norm")
    whole_ticks(ax.xaxis)
    if isinstance(flow, Mapping):
        # Named afterwards, since a legend leaves out any label that begins with an underscore.
        for text, name in zip(ax.legend(lines, ["-"] * len(lines)).get_texts(), flows, strict=True):
            text.set(text=printable(name, 60), **VERBATIM)
    return ax
