"""The progress bar that `verbose` shows."""

from tqdm import tqdm


class Progress:
    """Unless shown, it makes no tqdm: even a disabled one starts a thread, and takes a lock."""

    def __init__(self, shown: bool) -> None:
        self.shown = shown
        self.bar: tqdm | None = None

    def begin_epoch(self, epoch: int, n_batches: int) -> None:
        if self.shown:
            self.bar = tqdm(desc=f"epoch {epoch}", total=n_batches, unit="batch")

    def update(self) -> None:
        if self.bar:
            self.bar.update()

    def close(self, summary: str = "") -> None:
        if self.bar:
            self.bar.set_postfix_str(summary)
            self.bar.close()
        self.bar = None
