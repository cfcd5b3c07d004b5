"""Report a fit to scikit-learn's callbacks, which arrived in 1.9. Before that it does nothing."""

import functools
from typing import Any, Self, cast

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
    """A fit, or one epoch of it, that has begun. `shown` is the estimator, X and any y."""

    def __init__(self, context: Any, **shown: Any) -> None:
        self.context, self.shown = context, shown
        if context:
            context.call_on_fit_task_begin(**shown)

    @classmethod
    def begin_fit(cls, estimator: Any, n_epochs: int = 0, **data: Any) -> Self:
        context = estimator._init_callback_context(max_subtasks=n_epochs)
        return cls(context, estimator=estimator, **data)

    def begin_epoch(self) -> Self:
        return type(self)(self.context and self.context.subcontext(task_name="epoch"), **self.shown)

    def end(self, **more: Any) -> bool:
        """Return whether a callback asks to stop."""
        return bool(self.context and self.context.call_on_fit_task_end(**self.shown, **more))


def single_task_fit(fit: Method) -> Method:
    """For a `fit` with no epochs: check the parameters, report it, and undo it if it fails."""

    @functools.wraps(fit)
    def reported(self: Any, X: Any, *args: Any, **kwargs: Any) -> Any:
        check_parameters(self)
        task = Task.begin_fit(self, X=X)
        result = fit(self, X, *args, **kwargs)
        task.end()
        return result

    return cast(Method, all_or_nothing(with_callbacks(reported)))
