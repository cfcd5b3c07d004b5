"""Explain predictions, rank the features of each class, and diagnose vanishing gradients.

Each function takes a fitted estimator and an ``X`` in the form that its ``predict`` method accepts.
The estimator may be inside a ``Pipeline``, a search or another wrapper: see docs/inspection.md.
"""

from skrnn.inspection._explain import running_scores, token_importance, top_features
from skrnn.inspection._gradients import gradient_flow
from skrnn.inspection.explanation import Explanation, TokenScore, TopFeatures

__all__ = [
    "Explanation",
    "TokenScore",
    "TopFeatures",
    "gradient_flow",
    "running_scores",
    "token_importance",
    "top_features",
]
