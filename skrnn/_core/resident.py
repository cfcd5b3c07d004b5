"""Work in rounds, in which each piece's data and state stay where the work is done.

joblib has only tasks that stand alone, so the place depends on its backend: Dask's workers, memory
and files that local processes share, or the caller's own memory.
"""

import pickle
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import partial
from operator import attrgetter
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from joblib import effective_n_jobs
from joblib.parallel import LokyBackend, MultiprocessingBackend, get_active_backend
from sklearn.utils.parallel import Parallel, delayed

from skrnn._core.parallel import in_parallel
from skrnn._core.threads import one_blas_thread

Step = Callable[[Any, Any, Any], tuple[Any, Any]]
"""(data, state, message) -> (new state, report). It changes none of them, so it can be rerun."""
Round = Callable[[Any], list[Any]]
"""Give every piece a message, and return their reports."""


@dataclass(frozen=True)
class _Piece:
    step: Step
    data: Any
    state: Any
    report: Any = None


def in_rounds(
    step: Step, shares: Sequence[Any], state: Any, n_jobs: int | None
) -> AbstractContextManager[Round]:
    """Start a piece on each share of the data, all from one state. `n_jobs` changes no result."""
    pieces, (backend, _) = [_Piece(step, data, state) for data in shares], get_active_backend()
    if len(pieces) > 1 and effective_n_jobs(n_jobs) > 1:
        if type(backend).__name__ == "DaskDistributedBackend":  # importing it would import Dask
            return _on_dask(pieces, backend)
        if isinstance(backend, LokyBackend | MultiprocessingBackend):
            return _in_processes(pieces, n_jobs)
    return _in_memory(pieces, n_jobs)


def _advance(message: Any, piece: _Piece) -> _Piece:
    with one_blas_thread():
        return _Piece(piece.step, piece.data, *piece.step(piece.data, piece.state, message))


@contextmanager
def _in_memory(pieces: list[_Piece], n_jobs: int | None) -> Iterator[Round]:
    def run(message: Any) -> list[Any]:
        pieces[:] = in_parallel([partial(_advance, message, piece) for piece in pieces], n_jobs)
        return [piece.report for piece in pieces]

    yield run


@contextmanager
def _in_processes(pieces: list[_Piece], n_jobs: int | None) -> Iterator[Round]:
    """While one `Parallel` is open, joblib shares the data's large arrays once, by memory map.

    It would also keep every round's states and messages, so those go through files of their own.
    """
    with TemporaryDirectory() as folder, Parallel(n_jobs, batch_size=1) as parallel:
        message_file, *state_files = (Path(folder, str(i)) for i in range(len(pieces) + 1))
        for piece, state_file in zip(pieces, state_files, strict=True):
            _save(piece.state, state_file)

        def run(message: Any) -> list[Any]:
            _save(message, message_file)
            return parallel(
                delayed(_advance_in_file)(piece.step, piece.data, state_file, message_file)
                for piece, state_file in zip(pieces, state_files, strict=True)
            )

        yield run


def _advance_in_file(step: Step, data: Any, state_file: Path, message_file: Path) -> Any:
    piece = _advance(_load(message_file), _Piece(step, data, _load(state_file)))
    _save(piece.state, state_file)
    return piece.report


def _save(value: Any, path: Path) -> None:
    with path.open("wb") as file:
        pickle.dump(value, file, protocol=5)  # which writes arrays without copying them


def _load(path: Path) -> Any:
    with path.open("rb") as file:
        return pickle.load(file)


@contextmanager
def _on_dask(pieces: list[_Piece], backend: Any) -> Iterator[Round]:
    """A piece is a chain of tasks, each of which Dask runs where the one before left its result.

    All that they read is inside them, and nothing is scattered, so Dask can run the chain again if
    its worker is lost.
    """
    submit = partial(backend.client.submit, pure=False, **backend.submit_kwargs)

    def run(message: Any) -> list[Any]:
        held[:] = [submit(partial(_advance, message), piece) for piece in held]
        return backend.client.gather([submit(attrgetter("report"), piece) for piece in held])

    with backend.retrieval_context(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        held = [submit(partial(_itself, piece)) for piece in pieces]
        yield run


def _itself(piece: _Piece) -> _Piece:
    return piece
