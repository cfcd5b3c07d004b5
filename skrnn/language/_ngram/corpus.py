"""Count X wherever it is: in memory, in a stream, or on the workers that hold a Dask bag."""

import sys
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

from skrnn._core.allocator import keeping_freed_memory
from skrnn._input.reader import forget_features
from skrnn._input.sequences import Kind, Sequences
from skrnn._input.streams import TextStream, is_stream
from skrnn._input.text import read_text
from skrnn.language._codec import Codec
from skrnn.language._ngram.tally import Counter, Tally
from skrnn.language._symbols import BOUNDARY

_CHUNK = 1 << 18
"""About how many tokens are split and numbered at a time."""
_FAN_IN = 8
"""How many tallies a worker merges at once."""


class CountResult(NamedTuple):
    kind: Kind | None
    """None if it could not be inferred from any row, as when every row is an empty list."""
    tally: Tally


@dataclass(frozen=True)
class CorpusCounter:
    """The counting settings. Input validation names the estimator and sets its attributes."""

    estimator: Any
    codec: Codec
    order: int
    n_jobs: int | None

    def count(self, X: Any, earlier: Tally | None) -> CountResult:
        """The n-grams of X, added to any earlier ones."""
        # Dask is optional, and whoever has a bag has imported it.
        if isinstance(X, getattr(sys.modules.get("dask.bag"), "Bag", ())):
            return self._count_bag(X, earlier)
        if not is_stream(X):
            sequences = read_text(self.estimator, X, self.codec.fitted_kind)
            return CountResult(sequences.kind, self._tally(sequences.chunks(_CHUNK), earlier))
        stream = TextStream(self.estimator, X, self.codec.fitted_kind)
        tally = self._tally(stream.chunks(_CHUNK), earlier)
        if not stream.n_rows:
            raise ValueError(
                "X is empty: at least one sample is required. An iterator or an open file can be "
                "read only once, so if this one was used before, recreate or reopen it."
            )
        return CountResult(stream.kind, tally)

    def _tally(self, chunks: Iterable[Sequences], *earlier: Tally | None) -> Tally:
        counter = Counter(self.order, self.n_jobs)
        for tally in filter(None, earlier):
            counter.add_tally(tally)
        for chunk in chunks:
            counter.add_text(self.codec.tokenize(chunk))
        return counter.finished()

    def _count_bag(self, bag: Any, earlier: Tally | None) -> CountResult:
        """Count in a tree of tasks. Each leaf runs where its partition is, so no text moves."""
        from dask import delayed

        # A worker needs neither the old model nor its vocabulary, and Dask allots its cores.
        codec = Codec(self.codec.tokenizer, self.codec.fitted_kind)
        remote = CorpusCounter(type(self.estimator)(), codec, self.order, n_jobs=1)
        leaves = bag.map_partitions(remote._count_partition).to_delayed()
        level = [delayed(_checked)(leaf, number) for number, leaf in enumerate(leaves)]
        while len(level) > 1:
            groups = (level[at : at + _FAN_IN] for at in range(0, len(level), _FAN_IN))
            level = [delayed(remote._merged)(*g) if len(g) > 1 else g[0] for g in groups]
        counted = level[0].compute()
        if not counted.tally.counts.counts[0][BOUNDARY]:
            raise ValueError("X is empty: no partition of the bag has a row.")
        if earlier:
            return self._merged(CountResult(self.codec.fitted_kind, earlier), counted)
        forget_features(self.estimator)
        return counted

    def _count_partition(self, rows: Iterable[Any]) -> list[CountResult | ValueError]:
        """Dask does not say which partition this is, so an error is left for `_checked`."""
        stream = TextStream(self.estimator, rows, self.codec.fitted_kind)
        try:
            with keeping_freed_memory():
                tally = self._tally(stream.chunks(_CHUNK))
        except ValueError as error:
            return [error]
        return [CountResult(stream.kind, tally)]

    def _merged(self, *parts: CountResult) -> CountResult:
        kinds = list(dict.fromkeys(part.kind for part in parts if part.kind))
        if len(kinds) > 1:
            raise ValueError(
                f"Some partitions of X contain {kinds[0].value}, and others {kinds[1].value}. "
                "All rows must be of the same type."
            )
        with keeping_freed_memory():
            tally = self._tally([], *(part.tally for part in parts))
        return CountResult(kinds[0] if kinds else None, tally)


def _checked(partition: list[CountResult | ValueError], number: int) -> CountResult:
    (result,) = partition
    if isinstance(result, ValueError):
        raise ValueError(f"In partition {number} of the bag: {result}") from result
    return result
