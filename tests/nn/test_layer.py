import numpy as np

from skrnn._nn.layer import Context, add, chain, concatenate
from skrnn._nn.linear import Linear
from tests.support.gradients import assert_gradients_match, batch_of


def test_combined_layers_compute_their_formula_and_sum_a_shared_weights_gradients():
    shared = Linear("W", 3)
    network = chain(concatenate(shared, Linear("V", 1)), Linear("U", 3), add(shared, shared))
    rng = np.random.default_rng(0)
    (w, width), x = network.init(3, rng), rng.standard_normal((5, 3))

    def formula():
        return 2 * np.hstack([x @ w["W"], x @ w["V"]]) @ w["U"] @ w["W"]

    ctx = Context(w, batch_of([5]))
    y, backprop = network(x, ctx)
    np.testing.assert_allclose(y, formula())
    assert width == 3
    d_x = backprop(np.ones_like(y))
    assert_gradients_match(lambda: formula().sum(), w | {"x": x}, ctx.gradients | {"x": d_x})
