"""Report each epoch to scikit-learn's callbacks, and in the progress bar that `verbose` shows."""

from collections.abc import Callable
from typing import Any

from tqdm import tqdm

from skrnn._core.callbacks import Task
from skrnn._training.loop import FittedNetwork, Monitor


class Reporter(Monitor):
    """Unless verbose, it makes no tqdm: even a disabled one starts a thread, and takes a lock."""

    def __init__(
        self, fit_task: Task, attributes: Callable[[FittedNetwork], dict[str, Any]], verbose: bool
    ) -> None:
        self.fit_task, self.attributes, self.verbose = fit_task, attributes, verbose
        self.bar: tqdm | None = None

    def begin_epoch(self, number: int, n_batches: int) -> None:
        self.epoch_task = self.fit_task.begin_epoch()
        if self.verbose:
            self.bar = tqdm(desc=f"epoch {number}", total=n_batches, unit="batch")

    def update(self) -> None:
        if self.bar:
            self.bar.update()

    def end_epoch(self, so_far: FittedNetwork) -> bool:
        if self.bar:
            summary = f"loss {so_far.loss_curve[-1]:.4f}"
            if len(so_far.loss_curve) in so_far.validation_epochs[-1:]:
                summary += f", validation score {so_far.validation_scores[-1]:.4f}"
            self.bar.set_postfix_str(summary)
        self.close()
        return self.epoch_task.end(lambda: self.attributes(so_far))

    def close(self) -> None:
        if self.bar:
            self.bar.close()
        self.bar = None
