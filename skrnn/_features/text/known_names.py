"""Each token's place in a name from the user's lists."""

from dataclasses import replace
from typing import Self

import numpy as np
from scipy.sparse import csr_array, hstack

from skrnn._core.rules import Jobs
from skrnn._features.base import Featurizer, Lookup
from skrnn._nn.inputs import EmbedBags
from skrnn._nn.layer import Context, Layer, chain
from skrnn._nn.linear import Dropout
from skrnn._persistence.parts import saved_part
from skrnn._preprocessing.rows import Rows
from skrnn.text.names import NameLists

_WIDTH, _HIDDEN_RATE = 16, 0.7


@saved_part("known_names", "names")
class KnownNames(Featurizer):
    names: NameLists

    def out_of_fold(self) -> Self:
        return replace(self, names=self.names.for_training())

    def transform(self, rows: Rows, n_jobs: Jobs) -> dict[str, Lookup]:
        return {"known_names": Lookup(name_matches(self.names, rows))}

    def layer(self) -> Layer:
        size, weight = (4 * self.names.n_lists + 1, _WIDTH), "lexicon_embedding"
        return chain(NameEmbed("known_names", *size, weight=weight, dropout_scale=0), Dropout())


class NameEmbed(EmbedBags):
    """A list may have every name in the training set, and few others. So training hides the matches
    in most sentences, and in the rest gives each unlisted token the embedding's last row.
    Prediction never reads that row, so to be unlisted is no evidence against a name."""

    def read(self, ctx: Context) -> csr_array:
        bags: csr_array = ctx.inputs[self.name]
        if not ctx.training:
            return csr_array((bags.data, bags.indices, bags.indptr), (bags.shape[0], self.n_rows))
        is_shown = ctx.training.rng.random((len(ctx.batch), 1)) >= _HIDDEN_RATE
        is_unlisted = csr_array(np.diff(bags.indptr)[:, None] == 0)
        bags = hstack([bags, is_unlisted]).multiply(is_shown[ctx.batch.sequence]).tocsr()
        return super().read(replace(ctx, inputs={self.name: bags}))


def name_matches(names: NameLists, rows: Rows) -> csr_array:
    """The network and the linear model share one search."""
    if (key := ("known_names", names.miss_rate)) not in rows.derived:
        rows.derived[key] = names.find(rows.tokens)
    return rows.derived[key]
