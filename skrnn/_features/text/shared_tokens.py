"""For each token of a table with several texts, whether the row's other texts have it too."""

import numpy as np

from skrnn._core.arrays import Bools, Ints
from skrnn._core.hashing import combine
from skrnn._core.rules import Jobs
from skrnn._core.search import distinct_hashes
from skrnn._features.base import Featurizer, Lookup
from skrnn._nn.inputs import Input
from skrnn._nn.layer import Layer
from skrnn._persistence.parts import saved_part
from skrnn._preprocessing.rows import Rows


@saved_part("shared_tokens", "stem_length")
class SharedTokens(Featurizer):
    """Two flags: for the word, and for its first letters."""

    stem_length: int = 4

    def transform(self, rows: Rows, n_jobs: Jobs) -> dict[str, Lookup]:
        stems = rows.tokens.mapped(lambda word: word[: self.stem_length])
        flags = [_is_shared(each.index.values, rows) for each in (rows.tokens, stems)]
        return {"shared_tokens": Lookup(np.column_stack(flags).astype(np.float32))}

    def layer(self) -> Layer:
        return Input("shared_tokens", 2)


def _is_shared(types: Ints, rows: Rows) -> Bools:
    columns = rows.text_columns
    keys, groups = distinct_hashes(combine(columns.row_of_values(), types))
    one_column, is_shared = np.empty(len(keys), columns.values.dtype), np.zeros(len(keys), bool)
    one_column[groups] = columns.values
    is_shared[groups[one_column[groups] != columns.values]] = True
    return is_shared[groups]
