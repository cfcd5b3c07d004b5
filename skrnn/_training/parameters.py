"""The parameters that every trained RNN estimator has."""

import math
from dataclasses import dataclass
from typing import Literal

from sklearn.metrics import get_scorer_names

from skrnn._core.limits import check_size
from skrnn._core.parameters import check_parameters
from skrnn._core.rules import (
    Count,
    Fixed,
    Flag,
    Fraction,
    Function,
    Index,
    Jobs,
    NonNegative,
    Path,
    Positive,
    Rate,
    Seed,
)
from skrnn._nn.stack import Stack
from skrnn.text.contextual import ContextualVectors
from skrnn.text.parameters import TextParameters
from skrnn.text.vectors import WordVectors

_MAX_UNIT_PAIRS, _MAX_EMBEDDING_SIZE = 4096**2, 4096


@dataclass(kw_only=True, repr=False, eq=False)
class RNNParameters(TextParameters):
    """
    Parameters
    ----------
    cell : {"lstm", "gru", "elman"}, default=$
        The recurrent unit.
    activation : {"tanh", "relu", "softplus", "logistic"}, default=$
        The Elman cell's activation. The other cells ignore it.
    hidden_size : int, default=$
        The units in each direction of each layer.
    n_layers : int, default=$
        How many recurrent layers are stacked.
    embedding_size : int, default=$
        The width of the learned embedding.
    embeddings : path, WordVectors, ContextualVectors or None, default=$
        Pretrained vectors, which are read beside the learned embedding and never changed. A word
        uses its vector even if training never saw it. A path is read at `fit`, by
        `skrnn.io.read_word_vectors`, and the model keeps the table. `ContextualVectors` come from
        an encoder that reads the whole text, and help most where labels are few.
    learn_initial_state : bool, default=$
        Whether the state before the first step is learned, rather than zero.
    dropout : "auto" or float, default=$
        The share of inputs dropped at each layer. "auto" is 0 for numeric input, of which every
        number may matter, and otherwise 0.5, or 0.25 with `embeddings`.
    word_dropout : float, default=$
        The share of tokens that read nothing from the embedding, as unknown ones do.
    recurrent_dropout : float, default=$
        The share of the state that is hidden from the next step, the same all along a sequence.
    alpha : float, default=$
        The L2 penalty on the weights that an update uses, biases apart.
    solver : {"adam", "sgd"}, default=$
        The optimiser. "sgd" is plain gradient descent, and needs a rate nearer 0.5.
    learning_rate : {"constant", "linear"}, default=$
        The rate's schedule: "linear" falls to zero over `max_iter` epochs. In `partial_fit` it
        is always constant.
    learning_rate_init : float, default=$
        The first learning rate.
    average : bool, default=$
        Whether to predict with a running average of the weights, rather than the latest.
    batch_size : "auto" or int, default=$
        The sequences in an update; fewer, where they would pass 16,384 tokens. "auto" is 32, or
        less for a small data set, so that it still gets enough updates.
    max_iter : "auto" or int, default=$
        The most epochs. "auto" is 100.
    max_grad_norm : float or None, default=$
        A longer gradient is scaled down to this norm.
    min_grad_norm : float or None, default=$
        A shorter gradient is scaled up to this norm.
    bptt_steps : int or None, default=$
        Truncate backpropagation to windows of this many steps. The state still crosses them.
    early_stopping : "auto" or bool, default=$
        Whether to stop by the score on held-out data, and restore the best epoch. "auto" does if
        `X_val` is given or there are 200 distinct rows. If not, the training loss is watched.
    validation_fraction : float, default=$
        The share of rows held out for that, unless `X_val` is given.
    scoring : str or callable, default=$
        The held-out score: "loss", the name of a scikit-learn scorer, or a scorer.
    n_iter_no_change : "auto" or int, default=$
        Stop after this many epochs without a gain of `tol`. "auto" allows about 400 updates, in
        2 to 20 epochs.
    tol : float, default=$
        The least gain that counts.
    warm_start : bool, default=$
        Whether `fit` continues from the fitted weights. On fewer than half as many rows as before,
        `max_iter="auto"` is then one `partial_fit`, so that the earlier rows still count.
    random_state : int, RandomState or None, default=$
        Seeds the weights, the batches, dropout and the held-out split.
    verbose : bool or int, default=$
        Whether to show a progress bar.
    n_shards : int, default=$
        Above 1, this many copies of the network train side by side, each on its own batches, and
        are merged every 64 updates. It changes the result; see docs/scaling.md.
    n_jobs : int or None, default=$
        The workers that train the shards, and that read, count and predict a large X; -1 is one a
        core. It never changes the result.
    """

    cell: Fixed[Literal["lstm", "gru", "elman"]] = "lstm"
    activation: Fixed[Literal["tanh", "relu", "softplus", "logistic"]] = "tanh"
    hidden_size: Fixed[Count] = 64
    n_layers: Fixed[Count] = 1
    embedding_size: Fixed[Count] = 64
    embeddings: Fixed[Path | WordVectors | ContextualVectors | None] = None
    learn_initial_state: Fixed[Flag] = False

    dropout: Literal["auto"] | Rate = "auto"
    word_dropout: Rate = 0.3
    recurrent_dropout: Rate = 0.0
    alpha: NonNegative = 0.0

    solver: Literal["adam", "sgd"] = "adam"
    learning_rate: Literal["constant", "linear"] = "constant"
    learning_rate_init: Positive = 0.006
    average: Flag = True
    batch_size: Literal["auto"] | Count = "auto"
    max_iter: Literal["auto"] | Count = "auto"
    max_grad_norm: Positive | None = 5.0
    min_grad_norm: Positive | None = None
    bptt_steps: Count | None = None

    early_stopping: Literal["auto"] | Flag = "auto"
    validation_fraction: Fraction = 0.1
    scoring: str | Function = "loss"
    n_iter_no_change: Literal["auto"] | Count = "auto"
    tol: NonNegative = 1e-4

    warm_start: Flag = False
    random_state: Seed = None
    verbose: Flag | Index = False
    n_shards: Count = 1
    n_jobs: Jobs = None

    def _check_parameters(self) -> None:
        check_parameters(self)
        if (self.min_grad_norm or 0) > (self.max_grad_norm or math.inf):
            raise ValueError("min_grad_norm must not be greater than max_grad_norm.")
        n_pairs, reason = self.n_layers * self.hidden_size**2, "the weights would take gigabytes"
        check_size(n_pairs, _MAX_UNIT_PAIRS, "for n_layers * hidden_size**2", reason)
        check_size(self.embedding_size, _MAX_EMBEDDING_SIZE, "for embedding_size", reason)
        if isinstance(self.scoring, str) and self.scoring not in ["loss", *get_scorer_names()]:
            raise ValueError(
                "The 'scoring' parameter must be 'loss', a scorer, or one of "
                f"sklearn.metrics.get_scorer_names(); got {self.scoring!r}."
            )

    def _stack(self, bidirectional: bool) -> Stack:
        shape = self.cell, self.activation, self.hidden_size, self.n_layers, bidirectional
        return Stack(*shape, self.learn_initial_state)
