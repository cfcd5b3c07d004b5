"""ContextualVectors: a pretrained encoder, whose token vectors an RNN reads."""

import copy
import os
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, Self

from sklearn.base import BaseEstimator

from skrnn._core.arrays import Array, Ragged, object_array
from skrnn._core.parameters import check_parameters
from skrnn._core.rules import Count, Function, NonNegative, Path, Whole
from skrnn._input.reader import Reader
from skrnn._input.sequences import Kind
from skrnn.text._encoders.cache import CACHE
from skrnn.text._encoders.encoding import Encoder, encode
from skrnn.text._encoders.extra import require_extra
from skrnn.text._encoders.files import find_files
from skrnn.text._encoders.function import FunctionEncoder
from skrnn.text._encoders.transformer import load_transformer
from skrnn.text.tokens import Tokenizer
from skrnn.text.words import VERSION


@dataclass(repr=False, eq=False)
class ContextualVectors(BaseEstimator):
    """A frozen encoder, for the `embeddings` of the classifier, the regressor and the tagger.

    It gives each token a vector that depends on the whole text. Nothing is read or downloaded
    until `fit` or `encode`. The fitted estimator keeps the encoder, so it needs no files
    afterwards. A search can tune the parameters, as in ``embeddings__layer``.

    Parameters
    ----------
    model : str, path or callable
        A folder or, if there is none of that name, a model on the Hugging Face Hub. It must have
        an ONNX file and a tokenizer.json, and needs skrnn's `pretrained` extra. Or a function from
        a list of tokens to an array of shape (n_tokens, width), which always gives the same for
        the same tokens.
    layer : "auto" or int, default="auto"
        Whose states are read: 0 is the embeddings, 1 the first layer and -1 the last. "auto" is
        the last, but two thirds of the way up for a tagger. The layers above are not run.
    window : int or None, default=None
        The most subword pieces that are read at once. A longer text is read in windows that
        overlap by a quarter or more. None is the model's limit, up to 512.
    file : str or None, default=None
        The ONNX file, within the model's folder. None is onnx/model.onnx, model.onnx, or the only
        one that there is.
    revision : str or None, default=None
        The branch, tag or commit of a model on the Hub.
    batch_size : int or None, default=None
        For a function. If set, it is given a list of up to this many lists of tokens, and returns
        an array for each.
    cache_size : float, default=1024
        The megabytes of vectors that the process keeps, so that later fits and predictions need
        not encode the same texts again. All encoders share them; the latest fit sets the size.

    Examples
    --------
    >>> from skrnn.text import ContextualVectors
    >>> def place_and_length(tokens):
    ...     return [[place, len(token)] for place, token in enumerate(tokens)]
    >>> ContextualVectors(place_and_length).encode(["Not bad!"])[0]
    array([[0., 3.],
           [1., 3.],
           [2., 1.]], dtype=float32)
    """

    model: Path | Function
    _: KW_ONLY
    layer: Literal["auto"] | Whole = "auto"
    window: Count | None = None
    file: str | None = None
    revision: str | None = None
    batch_size: Count | None = None
    cache_size: NonNegative = 1024

    def encode(self, X: Any) -> Array:
        """Return an array of shape (n_tokens, width) for each text or list of tokens.

        Strings are split as by `skrnn.text.tokenize`. A token's vector is the mean of its pieces'.
        """
        sequences = Reader().read(BaseEstimator(), X)
        tokens = Tokenizer("word", False, frozenset(), VERSION).verbatim(sequences)
        vectors = encode(self._encoder(sequences.kind, auto_depth=1.0), tokens).tokens
        return object_array(list(Ragged(vectors, tokens.offsets)))

    def _encoder(self, kind: Kind, auto_depth: float) -> Encoder:
        """`auto_depth` is the share of the layers that ``layer="auto"`` runs."""
        check_parameters(self)
        if kind not in (Kind.DOCUMENTS, Kind.TOKENS):
            raise ValueError(
                f"ContextualVectors read text, but X holds {kind.value}. Pass the texts or their "
                "tokens as strings."
            )
        CACHE.resize(int(self.cache_size * 2**20))
        if not isinstance(self.model, str | os.PathLike):
            self._refuse("a function", "layer", "window", "file", "revision")
            return FunctionEncoder(self.model, self.batch_size)
        self._refuse("an ONNX model", "batch_size")
        require_extra()
        layer = auto_depth if self.layer == "auto" else int(self.layer)
        window = self.window and int(self.window)
        return load_transformer(find_files(self.model, self.file, self.revision), layer, window)

    def _refuse(self, encoder: str, *names: str) -> None:
        for name in names:
            if getattr(self, name) != (default := getattr(ContextualVectors, name)):
                raise ValueError(f"{name} means nothing to {encoder}. Leave it at {default!r}.")

    def __sklearn_clone__(self) -> Self:
        """Clones share a function, which may hold a large model, and so share its vectors too."""
        return copy.copy(self)
