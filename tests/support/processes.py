"""New processes. One takes seconds to import skrnn, so `make test` forks them from a server."""

import multiprocessing
import os
from multiprocessing import forkserver
from unittest.mock import patch

_IS_QUICK = os.environ.get("SKRNN_SHORT_CHECKS") and os.name == "posix"


def start_method():
    """The start method. Either way, a process shares neither memory nor hash seed with this one."""
    if not _IS_QUICK:
        return "spawn"
    multiprocessing.set_forkserver_preload(["dask.bag", "distributed", "skrnn"])
    with _another_hash_seed():
        forkserver.ensure_running()
    return "forkserver"


def run_elsewhere(script):
    process = multiprocessing.get_context(start_method()).Process(target=exec, args=(script, {}))
    with _another_hash_seed():
        process.start()
    process.join()
    assert process.exitcode == 0


def _another_hash_seed():
    return patch.dict(os.environ, PYTHONHASHSEED="12345")
