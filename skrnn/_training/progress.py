"""The progress bar that `verbose` shows."""

from contextlib import AbstractContextManager, nullcontext
from typing import Any

from tqdm import tqdm


class _NoBar:
    """Even a disabled tqdm starts a thread, and takes a lock that is shared between processes."""

    def update(self) -> None: ...

    def set_postfix_str(self, text: str) -> None: ...


def epoch_bar(epoch: int, n_batches: int, shown: bool) -> AbstractContextManager[Any]:
    if shown:
        return tqdm(desc=f"epoch {epoch}", total=n_batches, unit="batch")
    return nullcontext(_NoBar())
