"""Plots of explanations, of training and of Hopfield networks.

They need matplotlib, from the ``plot`` extra. Each function draws on ``ax``, or on a new figure if
that is None, and returns the axes. A function that draws two panels takes and returns a pair.
"""

from skrnn.plot._hopfield import plot_recall, plot_schedule, plot_tour
from skrnn.plot._tokens import plot_hidden_states, plot_tokens
from skrnn.plot._training import plot_gradient_flow, plot_training

__all__ = [
    "plot_gradient_flow",
    "plot_hidden_states",
    "plot_recall",
    "plot_schedule",
    "plot_tokens",
    "plot_tour",
    "plot_training",
]
