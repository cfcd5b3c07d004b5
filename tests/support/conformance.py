"""Run scikit-learn's estimator checks, allowing no failure and no skip."""

from sklearn.utils.estimator_checks import check_estimator


def assert_passes_every_check(estimator, at_least):
    """`at_least` guards against a tag that makes the suite run one check and report success."""
    results = check_estimator(estimator, on_fail=None, on_skip=None)
    problems = [
        f"{result['check_name']} {result['status']}: {result['exception']!r}"
        for result in results
        if result["status"] != "passed"
    ]
    assert not problems, "\n".join(problems)
    assert len(results) >= at_least
