"""Settings for the tests and the doctests."""

import gc
import os
from importlib import metadata
from pathlib import Path

import numpy as np
import pytest
from packaging.version import Version

# Without this, which SciPy reads at import, check_estimator skips its array API check.
os.environ.setdefault("SCIPY_ARRAY_API", "1")

MAY_SKIP = pytest.StashKey[bool]()
"""True for a test that needs a later scikit-learn than SKRNN_SKLEARN_UP_TO, and lacks it."""


@pytest.fixture(scope="session")
def data_dir():
    """The folder of real data sets. A test that asks for it skips where there is none."""
    folder = os.environ.get("SKRNN_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("SKRNN_DATA does not name a folder of data sets")
    return Path(folder)


@pytest.fixture(scope="session")
def real_encoder():
    """A test that asks for it skips without the `pretrained` extra, or if the download fails."""
    from skrnn.text import ContextualVectors  # late, so that SciPy sees the setting above

    try:
        ContextualVectors("Xenova/all-MiniLM-L6-v2").encode(["a"])
    except (ImportError, OSError) as error:
        pytest.skip(str(error))


@pytest.fixture(scope="session", autouse=True)
def quick_workers():
    """Under `make test`, joblib's workers are forked from a server too."""
    from joblib.externals.loky.backend.context import set_start_method

    from tests.support.processes import start_method

    if start_method() == "forkserver":
        set_start_method("forkserver")


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """Spare the garbage collector from scanning the modules, as they are imported and after."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.set_threshold(20_000)  # tests make many short-lived objects, and few cycles
        gc.enable()


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup():
    """Seed the generator that `random_state=None` draws from, before any fixture is built."""
    np.random.seed(0)  # noqa: NPY002


def _release(version):
    return Version(version).release[:2]


def _needs_sklearn_after(item, version):
    marker = item.get_closest_marker("needs_sklearn")
    return bool(marker and version) and _release(marker.args[0]) > _release(version)


def pytest_collection_modifyitems(items):
    installed = metadata.version("scikit-learn")
    for item in items:
        if _needs_sklearn_after(item, installed):
            (needed,) = item.get_closest_marker("needs_sklearn").args
            reason = f"needs scikit-learn {needed}, but {installed} is installed"
            item.add_marker(pytest.mark.skip(reason=reason))
            item.stash[MAY_SKIP] = _needs_sklearn_after(item, os.environ.get("SKRNN_SKLEARN_UP_TO"))


def _fail_if_skipped(report):
    if report.skipped and os.environ.get("SKRNN_NO_SKIPS"):
        report.outcome = "failed"
        report.longrepr = f"skipped, with SKRNN_NO_SKIPS set: {report.longrepr}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    return report if item.stash.get(MAY_SKIP, False) else _fail_if_skipped(report)


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _fail_if_skipped((yield))


def pytest_make_parametrize_id(val, argname):
    """Gzipped bytes hold the time, and pytest-xdist's workers must all collect the same ids."""
    return argname if isinstance(val, bytes) else None
