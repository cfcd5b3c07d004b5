"""Run a benchmark's worker on the package as it was at a git revision, and as it is now."""

import io
import os
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).parents[1]


def _start(script: str, tree: Path | str) -> subprocess.Popen:
    settings = {**os.environ, "PYTHONPATH": str(tree), "OPENBLAS_NUM_THREADS": "1"}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    return subprocess.Popen([sys.executable, script, "--serve"], env=settings, **pipes)


@contextmanager
def before_and_now(script: str, revision: str) -> Iterator[list[subprocess.Popen]]:
    """Two processes that run `script --serve`, each on one BLAS thread."""
    archive = subprocess.check_output(["git", "archive", revision, "skrnn"], cwd=ROOT)
    with tempfile.TemporaryDirectory() as folder, tarfile.open(fileobj=io.BytesIO(archive)) as tar:
        tar.extractall(folder, filter="data")
        with _start(script, folder) as before, _start(script, ROOT) as now:
            yield [before, now]
