"""Run scikit-learn's estimator checks, allowing no failure and no skip."""

import os

from sklearn.base import clone
from sklearn.utils.estimator_checks import check_estimator


def assert_passes_every_check(estimator, at_least):
    """`at_least` guards against a tag that makes the suite run one check and report success."""
    if os.environ.get("SKRNN_SHORT_CHECKS") and getattr(estimator, "max_iter", None) == "auto":
        estimator = clone(estimator).set_params(max_iter=15)
    results = check_estimator(estimator, on_fail=None, on_skip=None)
    problems = [
        f"{result['check_name']} {result['status']}: {result['exception']!r}"
        for result in results
        if result["status"] != "passed"
    ]
    assert not problems, "\n".join(problems)
    assert len(results) >= at_least
