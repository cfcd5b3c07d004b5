"""The base of every estimator: how it is saved, and how a failed fit is undone."""

import functools
from collections.abc import Callable
from typing import Any, ClassVar, Concatenate, ParamSpec, Self, TypeVar

from sklearn.base import BaseEstimator

FORMAT_VERSION = 1

State = dict[str, Any]


class Estimator(BaseEstimator):
    """An estimator whose pickle names no private class.

    Attributes are saved as they are, so they must be plain: arrays, numbers, strings, and lists
    or string-keyed dicts of those. The exception is ``_model``. An estimator may keep any object
    there if it names the class in ``_model_class``; the object is saved through its
    ``to_state()`` and rebuilt by the class's ``from_state(state)``.
    """

    _model_class: ClassVar[Any] = None
    _model: Any

    def __getstate__(self) -> State:
        state: State = dict(super().__getstate__(), _format_version=FORMAT_VERSION)
        if "_model" in state:
            state["_model"] = state["_model"].to_state()
        return state

    def __setstate__(self, state: State) -> None:
        state = dict(state)
        check_format(state.pop("_format_version"), type(self))
        if "_model" in state:
            state["_model"] = self._model_class.from_state(state["_model"])
        # A parameter that the file lacks falls back on the dataclass's default.
        super().__setstate__(state)

    def __sklearn_is_fitted__(self) -> bool:
        return any(name == "_model" or name.endswith("_") for name in vars(self))

    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        twin.__dict__.update(vars(self))
        return twin


def check_format(version: int, saved_class: type) -> None:
    """Refuse a file that a later release wrote."""
    if version > FORMAT_VERSION:
        raise ValueError(
            f"This {saved_class.__name__} was saved in skrnn's format {version}, but the installed "
            f"skrnn reads formats up to {FORMAT_VERSION}. Upgrade skrnn to load it."
        )


Arguments = ParamSpec("Arguments")
Fitted = TypeVar("Fitted", bound=Estimator)
Result = TypeVar("Result")


def all_or_nothing(
    fit: Callable[Concatenate[Fitted, Arguments], Result],
) -> Callable[Concatenate[Fitted, Arguments], Result]:
    """Put the estimator's attributes back if `fit` raises or is interrupted.

    `fit` must assign new arrays and never write into those that the estimator already holds.
    That also lets a model loaded with ``mmap_mode="r"`` go on training.
    """

    @functools.wraps(fit)
    def guarded(self: Fitted, /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        before = dict(vars(self))
        try:
            return fit(self, *args, **kwargs)
        except BaseException:
            self.__dict__ = before
            raise

    return guarded
