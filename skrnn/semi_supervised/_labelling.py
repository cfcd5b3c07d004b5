"""A classifier's labels for a block of unlabelled samples, and how sure it is of each."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array
from sklearn.neighbors import kneighbors_graph
from sklearn.preprocessing import normalize

from skrnn._core.arrays import Array, Floats, Ints
from skrnn._features.text.contextual import Contextual
from skrnn._input.label_matrix import LabelMatrix
from skrnn._linear.mean_vector import unit
from skrnn._training.model import CHUNK_WITH_ENCODER
from skrnn.semi_supervised._base import LabellingJob, require_same_classes
from skrnn.text.contextual import ContextualVectors

_N_NEIGHBOURS, _N_STEPS, _MAX_SPREAD = 10, 20, 0.9


def label(job: LabellingJob, rows: Ints, labelled: Ints) -> tuple[Array, Floats, Floats]:
    """The labels, their probabilities, and their margins over the alternatives.

    `labelled` indexes the samples whose true classes may spread to their neighbours.
    """
    if isinstance(job.y, LabelMatrix):
        return _several_labels(np.vstack([probabilities(job, X) for X in job.batches(rows)]))
    classes, y, counts = np.unique(job.y, return_inverse=True, return_counts=True)
    has_encoder = isinstance(getattr(job.teacher, "embeddings", None), ContextualVectors)
    vectors = [_vectors(job.teacher, X) for X in job.batches(labelled)] if has_encoder else []
    parts = []
    for X in job.batches(rows):  # so that each batch is still in the encoder's cache
        parts.append(probabilities(job, X))
        vectors += [_vectors(job.teacher, X)] if has_encoder else []
    found = np.vstack(parts)
    doubt = 1 - found.max(axis=1).mean()
    if has_encoder:
        known = y[labelled, None] == np.arange(len(classes))
        found = spread(np.vstack([known, found]), np.vstack(vectors), len(labelled))
    if not job.is_frozen:
        found = without_bias(found, counts, doubt)
    second, best = np.sort(found, axis=1)[:, -2:].T
    # An array of strings would take as much room for each as for the longest.
    names = classes.astype(object) if classes.dtype.kind == "U" else classes
    return names[found.argmax(axis=1)], best, best - second


def spread(probabilities: Floats, vectors: Floats, n_labelled: int) -> Floats:
    """The probabilities of the unlabelled texts. The labelled ones are first, and stay as given.

    Spreading (Zhou et al., 2004) repeats ``F = (1 - a) P + a W F``, where W averages a text's
    nearest neighbours. It gains much where similar texts share a class, as intents do, and loses as
    much where they need not. So `a` is measured, on the half of the texts of which the teacher is
    surest. It was calibrated on the labelled rows, and expects to get a fraction e of those wrong.
    If the neighbours' vote contradicts it on a fraction d, then a = 1 - 2 d / e, clipped to
    [0, 0.9]. That errs on the safe side: neighbours that were always right would also give d = e.
    """
    # Copies of a text would be each other's only neighbours.
    _, first, copy_of = np.unique(vectors, axis=0, return_index=True, return_inverse=True)
    start, is_free = probabilities[first], first >= n_labelled
    if is_free.sum() <= 2 * _N_NEIGHBOURS:
        return probabilities[n_labelled:]
    links = csr_array(kneighbors_graph(vectors[first], _N_NEIGHBOURS))
    links = links + links.T
    # A text that is near many others has no more say in all than any other.
    average = normalize(links / links.sum(axis=0), "l1")
    confidence = start.max(axis=1)
    sure = is_free & (confidence >= np.median(confidence[is_free]))
    contradicted = ((average @ start).argmax(axis=1) != start.argmax(axis=1))[sure].sum()
    expected_errors = (1 - confidence[sure]).sum()
    amount = np.clip(1 - 2 * contradicted / max(expected_errors, 1), 0, _MAX_SPREAD)
    votes = start
    for _ in range(_N_STEPS):
        votes = average @ (start + amount * is_free[:, None] * (votes - start))
    return (probabilities + amount * (votes[copy_of.ravel()] - probabilities))[n_labelled:]


def without_bias(probabilities: Floats, n_labelled: Ints, doubt: float) -> Floats:
    """Hold back the classes that the teacher favours, by as much as it is in doubt.

    An unsure teacher leans to the classes that happen to have more labels, or a broader name. A
    sure one has found the classes' real sizes, and they stay as they are.
    """
    favour = probabilities.mean(axis=0).clip(1e-12) * np.sqrt(n_labelled)
    return normalize(probabilities / favour**doubt, "l1")


def _several_labels(found: Floats) -> tuple[Array, Floats, Floats]:
    """Each label goes to as many samples as it is expected to have. At a threshold of 0.5, a rare
    one would go to none. Samples that tie for the last place do not get it."""
    n_expected = found.sum(axis=0).round().astype(int)
    ordered = np.vstack([-np.sort(-found, axis=0), np.zeros(found.shape[1])])
    labels = found > ordered[n_expected, np.arange(found.shape[1])].clip(max=0.5)
    confidences = np.where(labels, found, 1 - found).min(axis=1)
    return labels.astype(np.int8), confidences, confidences


def probabilities(job: LabellingJob, X: Any) -> Floats:
    """The teacher's, with the columns in the student's order. Without any, it is taken as sure."""
    teacher, y = job.teacher, job.y
    theirs = [np.asarray(each).tolist() for each in teacher.classes_]
    ours = getattr(y, "names", None) or (np.unique(y) if y.ndim == 1 else np.zeros(0)).tolist()
    if y.ndim > 1 and not (ours and isinstance(theirs[0], str)):  # so labels go by their position
        theirs, ours = list(range(len(theirs))), list(range(y.shape[1]))
    require_same_classes(set(theirs), set(ours))
    if not hasattr(teacher, "predict_proba"):
        found = np.asarray(teacher.predict(X))
        found = found if y.ndim > 1 else found[:, None] == np.asarray(teacher.classes_)
    elif isinstance(found := teacher.predict_proba(X), list):  # a classifier for each label
        found = np.column_stack([p @ of for p, of in zip(found, teacher.classes_, strict=True)])
    return np.asarray(found, np.float32)[:, [theirs.index(each) for each in ours]]


def _vectors(teacher: Any, X: Any) -> Floats:
    """The encoder's mean vector of each text, at unit length. A row's texts stand end to end."""
    model = teacher._model
    chunks = map(model.preprocessor.rows, model.read(teacher, X).chunks(CHUNK_WITH_ENCODER))
    width = len(model.featurizer(Contextual).mean)
    means = np.vstack([unit(rows.for_encoder.means(width)) for rows in chunks])
    return means.reshape(len(means), -1)
