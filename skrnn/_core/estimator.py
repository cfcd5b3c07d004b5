"""The base of every estimator: how it is saved, and how a failed fit is undone."""

import functools
from collections.abc import Callable
from typing import Any, ClassVar, Generic, Self, TypeVar, cast

from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from skrnn._core.mapped import StaysMapped, in_memory
from skrnn._core.reporting import progress_bar
from skrnn._persistence import format1, format2, parts

ModelType = TypeVar("ModelType")
Method = TypeVar("Method", bound=Callable[..., Any])


class Estimator(BaseEstimator, Generic[ModelType]):
    """An estimator whose pickle names no private class.

    A private attribute, such as the fitted `_model`, may be a part that `parts` knows. Every
    other is saved as it is, so it must be plain: arrays, numbers, strings, lists and dicts.
    """

    _model: ModelType

    # With metadata routing, Pipeline.score passes sample_weight=None, and before scikit-learn 1.10
    # it fails unless the last step knows that name.
    __metadata_request__score: ClassVar = {"sample_weight": None}

    def __getstate__(self) -> parts.SavedState:
        state = _convert_private(super().__getstate__(), parts.to_state)
        return state | {"_format_version": parts.FORMAT_VERSION}

    def __setstate__(self, state: parts.SavedState) -> None:
        state = dict(state)
        parts.check_format(version := state.pop("_format_version"), type(self))
        for upgrade in [format1.upgrade, format2.upgrade][version - 1 :]:
            state = upgrade(state)
        super().__setstate__(_convert_private(state, parts.from_state))
        in_memory(vars(self), but=StaysMapped)

    def __sklearn_is_fitted__(self) -> bool:
        return any(name == "_model" or name.endswith("_") for name in vars(self))

    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        twin.__dict__.update(vars(self))
        return twin


def _convert_private(state: parts.SavedState, convert: Callable) -> parts.SavedState:
    return {name: convert(value) if name[0] == "_" else value for name, value in state.items()}


def fitted_model(estimator: Estimator[ModelType]) -> ModelType:
    """All that an estimator needs in order to predict. It raises NotFittedError before `fit`."""
    if not hasattr(estimator, "_model"):
        check_is_fitted(estimator, "_model")
    return estimator._model


def all_or_nothing(fit: Method) -> Method:
    """Put the estimator's attributes back if `fit` raises or is interrupted.

    `fit` must assign new arrays and never write into those that the estimator already holds. Any
    that are still memory-mapped are first copied, so that the model can be saved over its file.
    """

    @functools.wraps(fit)
    def guarded(self: Estimator, /, *args: Any, **kwargs: Any) -> Any:
        before = dict(in_memory(vars(self)) if self.__sklearn_is_fitted__() else vars(self))
        try:
            with progress_bar(getattr(self, "verbose", False)):
                return fit(self, *args, **kwargs)
        except BaseException:
            self.__dict__ = before
            raise

    return cast(Method, guarded)
