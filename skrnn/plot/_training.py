"""Plots of training: learning curves and gradients."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from skrnn.plot._axes import VERBATIM, integer_ticks, one_panel, printable, two_panels


def plot_training(estimator: Any, *, ax: Any = None) -> Any:
    """Draw the learning curves, and beside them the gradient norm with its clipping thresholds.

    If early stopping restored the weights of an epoch, a vertical line marks it.

    Parameters
    ----------
    estimator : estimator
        A fitted RNN classifier, regressor, tagger or language model.
    ax : pair of matplotlib Axes, one Axes, or None, default=None
        The two panels, which are returned. One Axes is split in two. By default, a new figure's.

    Examples
    --------
    >>> from skrnn import RNNSentimentClassifier
    >>> from skrnn.plot import plot_training
    >>> model = RNNSentimentClassifier(max_iter=3).fit(["fine", "dull"], [1, 0])
    >>> loss, norm = plot_training(model)
    >>> loss.get_ylabel(), norm.get_ylabel()
    ('loss', 'gradient norm')
    """
    check_is_fitted(estimator, "loss_curve_")
    learning, norms = axes = two_panels(ax, (9, 3.4))
    epochs = np.arange(1, len(estimator.loss_curve_) + 1)
    style = {"marker": "o" if len(epochs) <= 30 else None, "markersize": 4}
    lines = learning.plot(epochs, estimator.loss_curve_, label="training", **style)
    scores, by_loss = np.array(estimator.validation_scores_), estimator.scoring == "loss"
    if len(scores):
        panel = learning if by_loss else learning.twinx()
        curve = estimator.validation_epochs_, -scores if by_loss else scores
        lines += panel.plot(*curve, "C1", label="validation", **style)
        panel.set_ylabel("validation score")
    if best := estimator.best_iter_:
        label = f"restored: epoch {best}"
        lines.append(learning.axvline(best, color="grey", linestyle="--", label=label))
    learning.set(xlabel="epoch", ylabel="loss")
    learning.legend(handles=lines)

    norms.semilogy(epochs, estimator.grad_norm_curve_, label="mean, before clipping", **style)
    for name, dashes in (("max_grad_norm", "--"), ("min_grad_norm", ":")):
        if bound := getattr(estimator, name):
            norms.axhline(bound, color="grey", linestyle=dashes, label=name)
    norms.set(xlabel="epoch", ylabel="gradient norm")
    norms.legend()
    integer_ticks(learning.xaxis, norms.xaxis)
    return axes


def plot_gradient_flow(flow: Any, *, ax: Any = None) -> Any:
    """Draw the gradient norm against the distance back in time, on a logarithmic scale.

    Parameters
    ----------
    flow : array-like or dict of array-like
        A result of `skrnn.inspection.gradient_flow`, or several by name, to compare them.
    ax : matplotlib Axes or None, default=None
        The axes to draw on, which are returned. By default, those of a new figure.

    Examples
    --------
    >>> from skrnn.plot import plot_gradient_flow
    >>> len(plot_gradient_flow({"LSTM": [1, 0.9, 0.8], "Elman": [1, 0.1, 0.01]}).lines)
    2
    """
    ax = one_panel(ax, (6, 3.8))
    flows = flow if isinstance(flow, Mapping) else {"": flow}
    lines = [ax.plot(norms)[0] for norms in flows.values()]
    ax.set_yscale("log", nonpositive="mask")
    ax.set(xlabel="steps back in time", ylabel="gradient norm")
    integer_ticks(ax.xaxis)
    if isinstance(flow, Mapping):
        # Named afterwards, since a legend leaves out any label that begins with an underscore.
        for text, name in zip(ax.legend(lines, ["-"] * len(lines)).get_texts(), flows, strict=True):
            text.set(text=printable(name, 60), **VERBATIM)
    return ax
