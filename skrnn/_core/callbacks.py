"""Report a fit to scikit-learn's callbacks, which arrived in 1.9. Before that it does nothing."""

import functools
import inspect
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Self, cast

from sklearn import get_config
from sklearn.utils.metadata_routing import process_routing

from skrnn._core.estimator import Method, all_or_nothing
from skrnn._core.parameters import check_parameters

try:
    from sklearn.callback import CallbackSupportMixin, with_callbacks
except ImportError:

    class CallbackSupportMixin:  # type: ignore[no-redef]
        def _init_callback_context(self, **_: Any) -> None: ...

    def with_callbacks(method: Method) -> Method:
        return method


class Task:
    """A fit, or one epoch of it, that has begun.

    Every hook is `shown` the estimator, X and y. `routed` holds the metadata for each hook.
    """

    def __init__(self, context: Any, shown: dict[str, Any], routed: Mapping[str, Any]) -> None:
        self.context, self.shown, self.routed = context, shown, routed
        if context:
            context.call_on_fit_task_begin(**shown, metadata=routed.get("on_fit_task_begin"))

    @classmethod
    def begin_fit(cls, estimator: Any, n_epochs: int, X: Any, y: Any, **metadata: Any) -> Self:
        """`metadata` is any of `sample_weight`, `X_val` and `y_val`, as `fit` was given them."""
        context = estimator._init_callback_context(max_subtasks=n_epochs)
        return cls(context, {"estimator": estimator, "X": X, "y": y}, _route(estimator, metadata))

    def begin_epoch(self) -> Self:
        context = self.context and self.context.subcontext(task_name="epoch")
        return type(self)(context, self.shown, self.routed)

    def end(self, attributes: Callable[[], dict[str, Any]] = dict) -> bool:
        """Show the estimator with those attributes, and return whether a callback asks to stop."""
        metadata = self.routed.get("on_fit_task_end")
        more = {"metadata": metadata, "reconstruction_attributes": attributes}
        return bool(self.context and self.context.call_on_fit_task_end(**self.shown, **more))


def _route(estimator: Any, metadata: dict[str, Any]) -> Mapping[str, Any]:
    """Callbacks request metadata since 1.10. This routes it as scikit-learn's estimators do."""
    given = {name: value for name, value in metadata.items() if value is not None}
    if not given or not hasattr(estimator, "_get_manual_callback_params"):
        return {}
    if get_config()["enable_metadata_routing"]:
        return process_routing(estimator, "fit", **given)["callback"]
    return estimator._get_manual_callback_params(given.get("sample_weight"))


def reported_fit(fit: Method, streams: bool = False) -> Method:
    """For a `fit` that begins a `Task`: undo it if it fails, and tear the callbacks down.

    An argument that is an iterator becomes a list, so that callbacks can read it too. If the fit
    `streams`, that is done only for a callback that asks for X.
    """

    @functools.wraps(fit)
    def with_lists(self: Any, *args: Any, **kwargs: Any) -> Any:
        if streams and not any(map(_asks_for_x, getattr(self, "_skl_callbacks", []))):
            return fit(self, *args, **kwargs)
        return fit(self, *map(listed, args), **{name: listed(v) for name, v in kwargs.items()})

    return cast(Method, all_or_nothing(with_callbacks(with_lists)))


def single_task_fit(fit: Method, streams: bool = False) -> Method:
    """`reported_fit` for a `fit` with no epochs. It also checks the parameters."""

    @functools.wraps(fit)
    def one_task(self: Any, X: Any, y: Any = None, **kwargs: Any) -> Any:
        check_parameters(self)
        task = Task.begin_fit(self, 0, X, y, X_val=kwargs.get("X_val"), y_val=kwargs.get("y_val"))
        result = fit(self, X, y, **kwargs)
        task.end()
        return result

    return reported_fit(cast(Method, one_task), streams)


def streaming_fit(fit: Method) -> Method:
    return single_task_fit(fit, streams=True)


def listed(argument: Any) -> Any:
    return list(argument) if isinstance(argument, Iterator) else argument


def _asks_for_x(callback: Any) -> bool:
    """scikit-learn passes a hook only what its signature names."""
    hooks = callback.on_fit_task_begin, callback.on_fit_task_end
    return any("X" in inspect.signature(hook).parameters for hook in hooks)
