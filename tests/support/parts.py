"""Reach inside an estimator, for what no public attribute shows."""

from skrnn._core.estimator import fitted_model
from skrnn._training.history import TrainingHistory
from skrnn._training.plan import plan
from skrnn._training.recipes import RECIPES, Problem


def part_of(estimator, kind):
    """Its one featurizer or linear model of that class."""
    model = fitted_model(estimator)
    (part,) = (each for each in [*model.featurizers, *model.linear_models] if type(each) is kind)
    return part


def rows_of(estimator, X):
    """X as its featurizers and linear models are given it."""
    model = fitted_model(estimator)
    return model.preprocessor.rows(model.read(estimator, X))


def planned_params(estimator, n_rows, n_tokens, n_outputs, recipe=None):
    """The `training_params_` of a first fit on more text than a test has time for.

    `recipe` names one, for an estimator that needs a fitted model to choose it.
    """
    data = Problem(
        n_rows,
        n_tokens,
        n_outputs,
        count_batches=lambda size: -(-n_rows // size),
        n_shards=1,
        has_embedding=True,
        has_pretrained_vectors=False,
    )
    chosen = RECIPES[recipe] if recipe else estimator._recipe(None, data)
    return plan(estimator, chosen, data, TrainingHistory(0, 0, {}), False, False)[1]


def linear_scores(estimator, X):
    """Each of its linear models' own scores."""
    return fitted_model(estimator).linear_scores(rows_of(estimator, X))
