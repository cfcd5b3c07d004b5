"""DistillationClassifier: a small classifier that learns from a teacher's labels."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import expit, logit
from sklearn.utils import _safe_indexing
from sklearn.utils.metaestimators import available_if

from skrnn._core.arrays import Floats
from skrnn._core.docstrings import estimator_class, shared_parameters
from skrnn._input.label_matrix import LabelMatrix
from skrnn._linear.blend import PRIOR_DEVIATION, Blend
from skrnn.semi_supervised._base import Distillation, LabellingJob
from skrnn.semi_supervised._labelling import label, probabilities
from skrnn.sentiment.classifier import RNNSentimentClassifier

BLOCK = 1 << 14
"""The most unlabelled samples among which neighbours are sought at a time."""
_MAX_HELD = 200


@estimator_class()
class DistillationClassifier(Distillation):
    """A classifier that learns from a few labelled samples and a teacher's labels for many more.

    With a pretrained encoder as the teacher, a default `~skrnn.RNNSentimentClassifier` gets near
    the encoder's accuracy, and keeps its own size and speed. It takes one class or several labels
    per sample. See docs/unlabelled.md.

    Attributes
    ----------
    pseudo_labels_ : ndarray of shape (n_unlabeled,) or (n_unlabeled, n_classes)
        The class, or the 0/1 labels, that each unlabelled sample was given.
    confidences_ : ndarray of shape (n_unlabeled,)
        The probability of that class, or the lowest of any of those 0s and 1s.

    Examples
    --------
    >>> from skrnn.semi_supervised import DistillationClassifier
    >>> texts, labels = ["a fine film", "a dull film"], ["pos", "neg"]
    >>> more = ["fine and moving", "dull and long", "so fine, so moving", "so dull, so long"]
    >>> model = DistillationClassifier(random_state=0).fit(texts, labels, X_unlabeled=more)
    >>> model.pseudo_labels_.tolist()
    ['pos', 'neg', 'pos', 'neg']
    >>> model.predict(["moving", "long"]).tolist()
    ['pos', 'neg']
    """

    _default = RNNSentimentClassifier

    def _teach(self, student: Any, job: LabellingJob, seed: int) -> Any:
        y, rng = job.y, np.random.default_rng(seed)
        if np.ndim(job.teacher.predict(_safe_indexing(job.samples, [0]))) != y.ndim:
            raise ValueError("The teacher and y must both be multi-label, or neither.")
        labelled = rng.permutation(len(y))[:BLOCK]
        # A random block is like the whole, even if the samples are sorted.
        order = rng.permutation(job.unlabelled)
        blocks = np.array_split(order, -(-len(order) // BLOCK))
        parts = zip(*(label(job, block, labelled) for block in blocks), strict=True)
        as_given = order.argsort()
        labels, confidences, margins = (np.concatenate(each)[as_given] for each in parts)
        margins /= margins.max() or 1
        self.pseudo_labels_, self.confidences_ = labels, confidences
        targets: Any = np.concatenate([y, labels.astype(y.dtype)])
        if isinstance(y, LabelMatrix):
            targets = targets.view(LabelMatrix)
            targets.names = y.names
        if not isinstance(student, RNNSentimentClassifier):
            return job.fit(student, np.asarray(targets), margins)
        held = blocks[-1][: min(len(order) // 20, _MAX_HELD)]
        margins[held - len(y)] = 0
        job.fit(student, targets, margins)
        if len(held):
            X = _safe_indexing(job.samples, held)
            _calibrate(student, X, probabilities(job, X))
        return student

    @available_if(lambda self: hasattr(self._student(), "predict_log_proba"))
    @shared_parameters()
    def predict_log_proba(self, X: Any) -> Floats:
        """Return the student's log-probabilities."""
        return self._fitted_student().predict_log_proba(X)

    @available_if(lambda self: hasattr(self._student(), "decision_function"))
    @shared_parameters()
    def decision_function(self, X: Any) -> Floats:
        """Return the student's scores."""
        return self._fitted_student().decision_function(X)


def _calibrate(student: Any, X: Any, of_teacher: Floats) -> None:
    """Scale the student's scores to fit the teacher's probabilities on samples that it never saw.

    It has learned to be as sure as it is of the teacher's label, and not of the true one.
    """
    model, scores = student._model, student._scores(X).astype(float)

    def loss(scale: float) -> float:
        misfit = model.head.loss_of_rows(scale * scores, of_teacher, np.ones(len(scores)))[0]
        return misfit + ((scale - 1) / PRIOR_DEVIATION) ** 2 / 2

    scale, old = float(minimize_scalar(loss, bounds=(0.1, 1)).x), model.blend
    blend = Blend(scale * old.network, [scale * each for each in old.linear], scale * old.bias)
    student._model = replace(model, blend=blend)
    if hasattr(student, "thresholds_"):
        student.thresholds_ = expit(scale * logit(student.thresholds_))
