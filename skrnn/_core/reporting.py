"""What a running fit tells its caller: warnings, and one progress bar that its stages share."""

import inspect
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from tqdm import tqdm

_LIBRARIES = "skrnn", "sklearn", "joblib", "contextlib"
_BAR: ContextVar["tqdm | None"] = ContextVar("bar", default=None)


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Point at the line that called skrnn, be it through a Pipeline or a search."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] in _LIBRARIES:
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


@contextmanager
def progress_bar(verbose: object) -> Iterator[None]:
    """A fit within another uses that one's bar. Even a disabled tqdm would start a thread."""
    if not verbose or _BAR.get() is not None:
        yield
        return
    layout = "{l_bar}{bar}| {elapsed}<{remaining}{postfix}"
    with tqdm(desc="reading", total=0, miniters=0, bar_format=layout) as bar:
        token = _BAR.set(bar)
        try:
            yield
        finally:
            _BAR.reset(token)


def begin_stage(stage: str, total: float) -> None:
    """While an earlier stage is unfinished, this one counts as part of it."""
    if (bar := _BAR.get()) is not None and bar.n == bar.total:
        bar.desc, bar.postfix = stage, ""
        bar.reset(total)


def advance(stage: str, amount: float, note: str = "") -> None:
    if (bar := _BAR.get()) is not None and bar.desc == stage:
        bar.n = bar.total if bar.n + amount > bar.total - 1e-6 else bar.n + amount  # for rounding
        bar.postfix = note or bar.postfix
        bar.update(0)
