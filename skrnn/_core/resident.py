"""Work in rounds, in which each shard's data and state stay on the worker that processes it.

joblib's tasks are stateless, so where a shard is kept depends on the backend: on Dask's workers, in
memory and files that local processes share, or in the caller's own memory.
"""

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from copy import copy
from dataclasses import dataclass
from functools import partial
from operator import attrgetter
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from joblib import dump, effective_n_jobs, load
from joblib.parallel import LokyBackend, MultiprocessingBackend, get_active_backend
from sklearn.utils.parallel import Parallel, delayed

from skrnn._core.parallel import in_parallel
from skrnn._core.threads import one_blas_thread

Step = Callable[[Any, Any, Any], tuple[Any, Any]]
"""(data, state, message) -> (new state, report). It changes none of them, so it can be rerun."""
Round = Callable[[Any], list[Any]]
"""Give every shard a message, and return their reports."""


@dataclass(frozen=True)
class _Shard:
    step: Step
    data: Any
    state: Any
    report: Any = None


def in_rounds(
    step: Step, parts: Sequence[Any], state: Any, n_jobs: int | None
) -> AbstractContextManager[Round]:
    """Start a shard on each part of the data, all from one state. `n_jobs` changes no result."""
    shards, (backend, _) = [_Shard(step, data, state) for data in parts], get_active_backend()
    if len(shards) > 1 and effective_n_jobs(n_jobs) > 1:
        if type(backend).__name__ == "DaskDistributedBackend":  # importing it would import Dask
            return _on_dask(shards, backend)
        if isinstance(backend, LokyBackend | MultiprocessingBackend):
            return _in_processes(shards, n_jobs)

    def in_memory(message: Any) -> list[Any]:
        shards[:] = in_parallel([partial(_advance, message, shard) for shard in shards], n_jobs)
        return [shard.report for shard in shards]

    return nullcontext(in_memory)


def _advance(message: Any, shard: _Shard) -> _Shard:
    with one_blas_thread():
        return _Shard(shard.step, shard.data, *shard.step(shard.data, shard.state, message))


@contextmanager
def _in_processes(shards: list[_Shard], n_jobs: int | None) -> Iterator[Round]:
    """While one `Parallel` is open, joblib shares the data's large arrays once, by memory map.

    It would also keep every round's states and messages, so those go through files of their own.
    """
    with TemporaryDirectory() as folder, Parallel(n_jobs, batch_size=1) as parallel:
        message_file, *state_files = (Path(folder, str(i)) for i in range(len(shards) + 1))
        for shard, state_file in zip(shards, state_files, strict=True):
            dump(shard.state, state_file)

        def run(message: Any) -> list[Any]:
            dump(message, message_file)
            return parallel(
                delayed(_advance_in_file)(shard.step, shard.data, state_file, message_file)
                for shard, state_file in zip(shards, state_files, strict=True)
            )

        yield run


def _advance_in_file(step: Step, data: Any, state_file: Path, message_file: Path) -> Any:
    shard = _advance(load(message_file), _Shard(step, data, load(state_file)))
    dump(shard.state, state_file)
    return shard.report


@contextmanager
def _on_dask(shards: list[_Shard], backend: Any) -> Iterator[Round]:
    """A shard is a chain of tasks, each of which Dask runs where the one before left its result.

    All that they read is inside them, and nothing is scattered, so Dask can run the chain again if
    its worker is lost.
    """
    submit = partial(backend.client.submit, pure=False, **backend.submit_kwargs)

    def run(message: Any) -> list[Any]:
        futures[:] = [submit(partial(_advance, message), shard) for shard in futures]
        return backend.client.gather([submit(attrgetter("report"), shard) for shard in futures])

    with backend.retrieval_context(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        futures = [submit(partial(copy, shard)) for shard in shards]
        yield run
