"""Run scikit-learn's estimator checks, allowing no failure and no skip, and keep fits short."""

import os

from sklearn.base import clone
from sklearn.utils.estimator_checks import check_estimator

from skrnn.semi_supervised._base import Distillation

_SMALL_AND_QUICK = {"hidden_size": 8, "embedding_size": 8, "max_iter": 2, "batch_size": 32}
_SMALL_AND_QUICK |= {"learning_rate_init": 0.05}


def with_few_updates(case):
    """The case with two epochs of large batches, for a test that needs nothing to be learned."""
    estimator = clone(case.estimator)
    for part in [estimator, *estimator.get_params().values()]:
        if hasattr(part, "max_iter") and hasattr(part, "batch_size"):
            part.set_params(max_iter=2, batch_size=12)
    return case._replace(estimator=estimator)


def assert_passes_every_check(estimator, at_least):
    """`at_least` guards against a tag that makes the suite run one check and report success."""
    if os.environ.get("SKRNN_SHORT_CHECKS"):
        if isinstance(estimator, Distillation):
            estimator = type(estimator)(estimator._default(**_SMALL_AND_QUICK))
        elif getattr(estimator, "max_iter", None) == "auto":
            estimator = clone(estimator).set_params(**_SMALL_AND_QUICK)
    results = check_estimator(estimator, on_fail=None, on_skip=None)
    problems = [
        f"{result['check_name']} {result['status']}: {result['exception']!r}"
        for result in results
        if result["status"] != "passed"
    ]
    assert not problems, "\n".join(problems)
    assert len(results) >= at_least
