import numpy as np
import pytest
from scipy.sparse import csr_array

from skrnn._features.tables.tabular import relevance

RNG = np.random.default_rng(0)


@pytest.mark.parametrize("form", [lambda y: y[:, None], lambda y: 1 * (y > 0)])
def test_relevance_is_the_share_of_a_columns_observed_effects_that_is_real(form):
    related, unrelated = RNG.integers(200, size=(2, 4000))
    y = form(RNG.normal(0, 0.25, 200)[related] + RNG.standard_normal(4000))
    features = csr_array(np.hstack([np.eye(200)[related], np.eye(200)[unrelated]]))
    # A value's 20 rows have a mean whose variance is 1 / 16 real and 1 / 20 noise. Cutting y in
    # two keeps 2 / pi of the first.
    real = 1 / 16 * (1 if y.ndim == 2 else 2 / np.pi)
    found = relevance(features, np.arange(400) // 200, y, n_groups=2)
    np.testing.assert_allclose(found, [real / (real + 1 / 20), 0], atol=0.15)
