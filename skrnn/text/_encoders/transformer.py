"""A frozen transformer, run by onnxruntime: from tokens to their contextual vectors.

Only inputs of equal length share a batch. So no time is spent on padding, and a text's vectors do
not depend on the other texts.
"""

import hashlib
import json
import math
from collections.abc import Sequence
from functools import lru_cache
from itertools import chain, groupby, islice
from typing import Any

import numpy as np

from skrnn._core.arrays import Floats, Ints
from skrnn._core.caching import cached_property
from skrnn._core.threads import in_native_threads
from skrnn._persistence.parts import saved_part
from skrnn.text._encoders import graph, pieces
from skrnn.text._encoders.files import Files, imported, read_json
from skrnn.text._encoders.texts import Text

_DEFAULT_WINDOW = 512
_PIECES_PER_BATCH = 1024
_OVERLAP = 0.25


@saved_part("transformer", "graph tokenizer window batches version digest prefix")
class Transformer:
    graph: bytes
    """An ONNX model, whose only output is the chosen layer."""
    tokenizer: str
    """The text of tokenizer.json."""
    window: int
    """The maximum number of pieces in one input, including special ones."""
    batches: bool
    """Whether inputs may share a batch."""
    version: int
    """The version of the rules in `pieces`."""
    digest: str
    prefix: str

    def __repr__(self) -> str:
        return f"Transformer({len(self.graph):,} bytes, {self.digest[:8]})"

    @property
    def key(self) -> object:
        """A cache key, which is equal for encoders that give equal vectors."""
        return self.digest, self.window, self.version, self.prefix

    @property
    def reads_strings(self) -> bool:
        return self.version > 1

    def __call__(self, texts: Sequence[Text]) -> list[Floats]:
        """For each text, its tokens' vectors, followed by a row with the mean of all its pieces."""
        tokenized = self._to_pieces(texts, self.prefix, self.version)
        closing = self._to_pieces.closing
        plans = [windows(len(t.ids), self.window - len(t.opening + closing)) for t in tokenized]
        inputs = [
            np.array([*text.opening, *text.ids[encoded], *closing], np.int64)
            for text, plan in zip(tokenized, plans, strict=True)
            for encoded, _ in plan
        ]
        states, results = iter(self._states(inputs)), []
        for text, plan in zip(tokenized, plans, strict=True):
            read, n = [next(states) for _ in plan], len(text.opening)
            kept = [h[n:][part] for h, (_, part) in zip(read, plan, strict=True)]
            whole = np.concatenate([read[0][:n], *kept, read[-1][len(read[-1]) - len(closing) :]])
            mean = whole.sum(axis=0, keepdims=True) / max(len(whole), 1)
            results.append(np.concatenate([text.token_means(whole[n:]), mean]))
        return results

    def _states(self, inputs: Sequence[Ints]) -> list[Floats]:
        batches, session = list[list[int]](), self._session
        lengths = list(map(len, inputs))
        for length, group in groupby(np.argsort(lengths, kind="stable"), lengths.__getitem__):
            size = max(_PIECES_PER_BATCH // max(length, 1), 1) if self.batches else 1
            while batch := list(islice(group, size)):
                batches.append(batch)
        stacked = [np.stack([inputs[i] for i in batch]) for batch in batches]
        outputs = in_native_threads(lambda ids: _run(session, ids), stacked)
        by_input = dict(zip(chain(*batches), chain(*outputs), strict=True))
        return [by_input[i] for i in range(len(inputs))]

    @cached_property
    def _to_pieces(self) -> pieces.PieceTokenizer:
        return pieces.PieceTokenizer(self.tokenizer)

    @cached_property
    def _session(self) -> Any:
        runtime = imported("onnxruntime")
        options = runtime.SessionOptions()
        options.intra_op_num_threads = 1  # batches run in parallel instead
        return runtime.InferenceSession(self.graph, options, providers=["CPUExecutionProvider"])


def windows(length: int, size: int) -> list[tuple[slice, slice]]:
    """Overlapping windows of one size, evenly spaced, so that every position has context on both
    sides. Each is the part of the sequence that is encoded, and the part of that whose vectors are
    kept. Two neighbours each keep half of their overlap."""
    size = min(size, length)
    n_strides = math.ceil((length - size) / max(int(size * (1 - _OVERLAP)), 1))
    starts = np.linspace(0, length - size, n_strides + 1).round().astype(int)
    cuts = [0, *((starts[1:] + starts[:-1] + size) // 2).tolist(), length]
    return [
        (slice(start, start + size), slice(cuts[i] - start, cuts[i + 1] - start))
        for i, start in enumerate(starts.tolist())
    ]


def _run(session: Any, ids: Ints) -> Floats:
    """(batch, length) -> (batch, length, width)"""
    if not ids.size:  # a tokenizer with no special pieces has left out every character
        return _run(session, np.zeros((len(ids), 1), np.int64))[:, :0]
    feed = {}
    for each in session.get_inputs():
        dtype = np.int32 if each.type == "tensor(int32)" else np.int64
        feed[each.name] = graph.INPUTS[each.name](ids).astype(dtype)
    try:
        return session.run(None, feed)[0].astype(np.float32, copy=False)
    except Exception as error:  # onnxruntime's errors have no other common base
        raise ValueError(
            f"The encoder failed on an input of {ids.shape[1]} pieces: {error}\nIf that exceeds "
            "the model's maximum length, set a smaller window. Also check that tokenizer.json "
            "belongs to this model."
        ) from error


@lru_cache(maxsize=2, typed=True)
def load_transformer(files: Files, layer: float, window: int | None, prefix: str) -> Transformer:
    """`layer` is an index or, if a float, a fraction of the depth."""
    if window and files.max_pieces and window > files.max_pieces:
        raise ValueError(f"window={window}, but the model takes {files.max_pieces} pieces at most.")
    window = window or min(files.max_pieces or _DEFAULT_WINDOW, _DEFAULT_WINDOW)
    model = graph.read_model(files.graph)
    batches = not graph.is_dynamically_quantised(model.graph)
    serialised = graph.up_to_layer(model, layer)
    tokenizer = json.dumps(read_json(files.tokenizer) | {"padding": None, "truncation": None})
    digest = hashlib.sha256(hashlib.sha256(serialised).digest() + tokenizer.encode()).hexdigest()
    new = Transformer(serialised, tokenizer, window, batches, pieces.VERSION, digest, prefix)
    to_pieces = new._to_pieces
    if window <= (n_fixed := len(to_pieces.opening + to_pieces.ids(prefix) + to_pieces.closing)):
        raise ValueError(
            f"window={window} leaves no room for text after the {n_fixed} special pieces, counting "
            "those of any prefix. Set a larger window."
        )
    return new
