"""Labels spread only where neighbours share a class, and classes keep their sizes."""

import numpy as np
import pytest
from scipy.special import softmax
from sklearn.preprocessing import normalize

from skrnn.semi_supervised._labelling import spread, without_bias

rng = np.random.default_rng(0)
CLASSES = rng.choice(3, 900, p=[0.8, 0.1, 0.1])
IN_CLUSTERS = 8 * np.eye(3)[CLASSES] + rng.normal(size=(900, 3))
UNRELATED = rng.normal(size=(900, 3))
# The exact posterior for a noisy reading of the class, so this teacher is calibrated.
TEACHER = softmax(1.5 * (1.5 * np.eye(3)[CLASSES] + rng.normal(size=(900, 3))), axis=1)


def accuracy(probabilities):
    return np.mean(probabilities.argmax(axis=1) == CLASSES)


def test_neighbours_that_share_a_class_correct_the_teacher():
    unsure = normalize(TEACHER**0.3, "l1")
    assert accuracy(unsure) < 0.8
    assert accuracy(spread(unsure, IN_CLUSTERS, 0)) > 0.98


@pytest.mark.parametrize("n_copies", [1, 12])
def test_neighbours_that_do_not_change_nothing(n_copies):
    teacher, vectors = np.tile(TEACHER, (n_copies, 1)), np.tile(UNRELATED, (n_copies, 1))
    np.testing.assert_array_equal(spread(teacher, vectors, 0), teacher)


def test_a_labelled_text_decides_its_cluster_where_the_teacher_cannot():
    vectors = np.vstack([UNRELATED[:12] - 20, IN_CLUSTERS])
    leaning = np.tile([0.33, 0.34, 0.33], (11, 1))
    probabilities = np.vstack([[0, 0, 1], leaning, 0.2 + 0.4 * np.eye(3)[CLASSES]])
    assert spread(probabilities, vectors, 1)[:11].argmax(axis=1).tolist() == [2] * 11


def test_a_sure_teachers_classes_keep_their_unequal_sizes():
    sure = 0.94 * np.eye(3)[CLASSES] + 0.02
    assert accuracy(without_bias(sure, np.full(3, 5), doubt=0.04)) == 1


def test_an_unsure_teachers_bias_towards_one_class_is_removed():
    truth = np.eye(3)[np.arange(90) % 3]
    biased = softmax(0.3 * truth + [0.5, 0, 0], axis=1)
    assert not biased.argmax(axis=1).any()
    corrected = without_bias(biased, np.full(3, 5), doubt=0.55)
    np.testing.assert_array_equal(corrected.argmax(axis=1), truth.argmax(axis=1))


def test_a_class_is_not_favoured_for_having_more_labels():
    even = np.array([[0.51, 0.49], [0.49, 0.51]])
    assert without_bias(even, np.array([9, 1]), doubt=0.49).argmax(axis=1).tolist() == [1, 1]
    assert without_bias(even, np.array([9, 9]), doubt=0.49).argmax(axis=1).tolist() == [0, 1]
