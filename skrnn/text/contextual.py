"""ContextualVectors: a pretrained encoder whose token vectors are the input of an RNN."""

import copy
import os
from dataclasses import field
from typing import Any, Literal, Self

from sklearn.base import BaseEstimator

from skrnn._core.arrays import Array, Ragged, object_array
from skrnn._core.docstrings import estimator_class
from skrnn._core.parameters import check_parameters
from skrnn._core.rules import Count, Function, NonNegative, Path, Whole
from skrnn._input.reader import Reader
from skrnn._input.sequences import Kind
from skrnn.text._encoders.encoding import CACHE, Encoder, encode, texts_for
from skrnn.text._encoders.files import find_files
from skrnn.text._encoders.function import FunctionEncoder
from skrnn.text._encoders.transformer import load_transformer
from skrnn.text.tokens import Tokenizer


@estimator_class()
class ContextualVectors(BaseEstimator):
    """A frozen pretrained encoder that gives each token a vector depending on the whole text.

    Pass it as the ``embeddings`` parameter of the classifier, the regressor or the tagger: see
    docs/pretrained.md. Nothing is loaded or downloaded until ``fit`` or `encode` is called.

    Parameters
    ----------
    model : str, path or callable
        A folder or, if no such folder exists, the name of a model on the Hugging Face Hub. The
        model must have an ONNX file and a ``tokenizer.json``, and requires skrnn's ``pretrained``
        extra. Alternatively, a deterministic function from a list of tokens to an array of shape
        (n_tokens, n_dimensions).
    prefix : str, default=""
        Text that is put before each input, such as the ``"query: "`` that e5 models expect.
    layer : "auto" or int, default="auto"
        The layer whose hidden states are used: 0 is the embedding layer, and -1 the last.
        ``"auto"`` is the last layer or, for a tagger, the layer two thirds of the way up.
    window : int or None, default=None
        The maximum number of subword pieces encoded at once. A longer text is encoded in windows
        that overlap by at least a quarter. ``None`` is the model's limit, up to 512.
    file : str or None, default=None
        The path of the ONNX file within the model's folder. ``None`` selects ``onnx/model.onnx``,
        ``model.onnx``, or the model's only ONNX file.
    revision : str or None, default=None
        The branch, tag or commit of a model on the Hub.
    batch_size : int or None, default=None
        Only for a callable `model`. If set, the function receives a list of up to this many token
        lists, and must return an array for each.
    cache_size : float, default=1024
        The size in megabytes of the cache of vectors, which saves encoding a text again. All the
        encoders of a process share one cache, whose size is set by the latest fit.

    Examples
    --------
    >>> from skrnn.text import ContextualVectors
    >>> def place_and_length(tokens):
    ...     return [[i, len(token)] for i, token in enumerate(tokens)]
    >>> ContextualVectors(place_and_length).encode(["Not bad!"])[0]
    array([[0., 3.],
           [1., 3.],
           [2., 1.]], dtype=float32)
    """

    model: Path | Function = field(kw_only=False)
    prefix: str = ""
    layer: Literal["auto"] | Whole = "auto"
    window: Count | None = None
    file: str | None = None
    revision: str | None = None
    batch_size: Count | None = None
    cache_size: NonNegative = 1024

    def encode(self, X: Any) -> Array:
        """Return an object array of each text's vectors, with shape (n_tokens, n_dimensions).

        A token's vector is the mean of the vectors of its subword pieces.

        Parameters
        ----------
        X : list of str, or list of lists of str
            Texts or lists of tokens. Strings are split by `skrnn.text.tokenize`.
        """
        sequences = Reader().read(BaseEstimator(), X)
        encoder = self._encoder(sequences.kind, auto_depth=1.0)
        tokenizer = Tokenizer("word", False, frozenset())
        tokens = tokenizer.verbatim(sequences)
        vectors = encode(encoder, [*texts_for(encoder, tokens, sequences.rows, tokenizer)]).tokens
        return object_array(list(Ragged(vectors, tokens.offsets)))

    def _encoder(self, kind: Kind, auto_depth: float) -> Encoder:
        """`auto_depth` is the fraction of the layers that ``layer="auto"`` runs."""
        check_parameters(self)
        if kind not in (Kind.DOCUMENTS, Kind.TOKENS, Kind.RECORDS):
            raise ValueError(
                f"ContextualVectors needs text, but X holds {kind.value}. Pass the texts or their "
                "tokens as strings."
            )
        self._resize_cache()
        if not isinstance(self.model, str | os.PathLike):
            self._refuse("a function", "prefix", "layer", "window", "file", "revision")
            return FunctionEncoder(self.model, self.batch_size)
        self._refuse("an ONNX model", "batch_size")
        layer = auto_depth if self.layer == "auto" else int(self.layer)
        files = find_files(self.model, self.file, self.revision)
        return load_transformer(files, layer, self.window and int(self.window), self.prefix)

    def _resize_cache(self) -> None:
        CACHE.resize(int(self.cache_size * 2**20))

    def _refuse(self, encoder: str, *names: str) -> None:
        for name in names:
            if getattr(self, name) != (default := getattr(ContextualVectors, name)):
                raise ValueError(f"{name} does not apply to {encoder}. Leave it at {default!r}.")

    def __sklearn_clone__(self) -> Self:
        """Clones share the function, which may hold a large model, and its cached vectors."""
        return copy.copy(self)
