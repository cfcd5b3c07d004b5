"""One output for a whole sequence: what the classifier and the regressor share."""

from dataclasses import dataclass
from typing import Annotated, Any, Self

from sklearn.utils import Tags

from skrnn._core.arrays import Floats
from skrnn._core.estimator import fitted_model
from skrnn._core.rules import Fixed, one_of
from skrnn._nn.layer import Context, chain
from skrnn._nn.stack import Stack
from skrnn._training.model import HeadType
from skrnn._training.networks import POOLINGS, PooledNetwork
from skrnn._training.supervised import SupervisedRNN


@dataclass(kw_only=True, repr=False, eq=False)
class PooledRNN(SupervisedRNN[HeadType]):
    """
    Parameters
    ----------
    pooling : {"max", "mean", "last", "attention"}, default=$
        How a sequence's states become one vector. "last" is each direction's final state, and
        "attention" a mean with learned weights.
    """

    pooling: Fixed[Annotated[str, one_of(POOLINGS)]] = "max"

    def _network(self, stack: Stack) -> PooledNetwork:
        return PooledNetwork(stack, self.pooling)

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, *, X_val: Any = None, y_val: Any = None
    ) -> Self:
        """Train on X, in any form that docs/input.md lists, and its targets y.

        y has a label for each sample or, for a regressor, a number or a row of them. A
        `sample_weight` of n counts as n copies. `X_val` and `y_val`, if given, take the place of a
        held-out part of X.
        """
        return self._fit(X, y, sample_weight, X_val, y_val)

    def embed(self, X: Any) -> Floats:
        """Return the pooled states: shape (n_samples, n_directions * hidden_size)."""
        model = fitted_model(self)
        assert isinstance(model.network, PooledNetwork)
        pooled = chain(model.inputs, model.stack.layers(), model.network.pool())
        return model.run(model.read(self, X), pooled, "rows", self.n_jobs, _as_it_is).values

    def _scores(self, X: Any) -> Floats:
        return fitted_model(self).predict(self._model.read(self, X), self.n_jobs)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


def _as_it_is(pooled: Floats, ctx: Context) -> Floats:
    return pooled
