"""Improve a teacher's probabilities with what the unlabelled samples show together.

Spreading (Zhou et al., 2004) repeats ``F = (1 - a) P + a W F``, where W averages a text's nearest
neighbours. It gains much where similar texts share a class, as intents do, and loses as much where
they need not. So `a` is measured, on the half of the texts of which the teacher is surest. It was
calibrated on the labelled rows, and expects to get a fraction e of those wrong. If the neighbours'
vote contradicts it on a fraction d, then a = 1 - 2 d / e, clipped to [0, 0.9]. That errs on the
safe side: neighbours that were always right would also give d = e.
"""

import numpy as np
from scipy.sparse import csr_array
from sklearn.neighbors import kneighbors_graph
from sklearn.preprocessing import normalize

from skrnn._core.arrays import Floats, Ints

_N_NEIGHBOURS, _N_STEPS, _MAX_SPREAD = 10, 20, 0.9


def spread(probabilities: Floats, vectors: Floats, n_labelled: int) -> Floats:
    """The probabilities of the unlabelled texts. The labelled ones are first, and stay as given."""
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
