"""Documents, lists of tokens and token ids."""

from collections.abc import Callable, Iterable
from functools import partial, reduce
from typing import Any

import numpy as np

from skrnn._core.arrays import Ragged
from skrnn._core.hashing import combine
from skrnn._core.parallel import in_parallel
from skrnn._core.rules import Jobs
from skrnn._input.sequences import Kind, Sequences
from skrnn._persistence.parts import saved_part
from skrnn._preprocessing.base import Preprocessor
from skrnn._preprocessing.rows import EncoderInput, Rows, joined_texts
from skrnn.text._encoders.encoding import Encoder, encode, texts_for
from skrnn.text.tokens import Tokenizer, Tokens, hash_types

_TOKENS_PER_TASK = 1 << 19


@saved_part("text_preprocessor", "tokenizer encoder")
class TextPreprocessor(Preprocessor):
    tokenizer: Tokenizer
    encoder: Encoder | None = None
    has_tokens = True

    def rows(self, sequences: Sequences, n_jobs: Jobs = 1) -> Rows:
        if sequences.kind is Kind.IDS:
            return Rows(self.tokenizer(sequences))
        written = split_in_parallel(self.tokenizer.verbatim, sequences, n_jobs)
        return self._text_rows(sequences.rows, written, self.tokenizer.normalised(written))

    def _text_rows(
        self, given: Iterable[Any], written: Tokens, keys: Tokens, n_texts: int = 1
    ) -> Rows:
        """The network reads the `keys` of the `written` tokens, and an encoder the texts that they
        were split from, each `given` as a string or as tokens."""
        if self.encoder is None:
            return Rows(keys)
        is_kept = np.ones(written.offsets[-1], bool)
        if keys.offsets[-1] < len(is_kept):
            is_kept = self.tokenizer.keeps(written.mapped(self.tokenizer.key))
        texts = list(texts_for(self.encoder, written, given, self.tokenizer))
        hashes = joined_texts(written, n_texts).row_hashes
        if self.encoder.reads_strings:  # whose spacing makes rows differ too
            strings = hash_types([text.string for text in texts]).reshape(-1, n_texts)
            hashes = reduce(combine, strings.T, hashes)
        run, kept = partial(encode, self.encoder), Ragged(is_kept, written.offsets)
        return Rows(keys, for_encoder=EncoderInput(texts, hashes, kept, run, n_texts))


def split_in_parallel(split: Callable[[Sequences], Tokens], X: Sequences, n_jobs: Jobs) -> Tokens:
    if n_jobs == 1:
        return split(X)
    pieces = (partial(split, part) for part in X.chunks(_TOKENS_PER_TASK))
    return Tokens.joined(list(in_parallel(pieces, n_jobs)))
