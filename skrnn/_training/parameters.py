"""The parameters that every trained RNN estimator has. Each describes its own "auto" values."""

import math
from dataclasses import dataclass
from typing import Literal

from sklearn.metrics import get_scorer_names

from skrnn._core.parameters import check_parameters, check_size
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
        The type of recurrent cell. ``"elman"`` is the simple RNN, with no gates.
    activation : {"tanh", "relu", "softplus", "logistic"}, default=$
        The activation function of the Elman cell. Ignored by the other cells.
    hidden_size : int, default=$
        The number of hidden units in each direction of each layer.
    n_layers : int, default=$
        The number of stacked recurrent layers.
    embedding_size : int, default=$
        The dimension of the learned token embedding.
    embeddings : path, WordVectors, ContextualVectors or None, default=$
        Pretrained vectors, which are kept frozen and concatenated with the learned embedding: see
        docs/input.md. A path is loaded in `fit` with `skrnn.io.read_word_vectors`. For
        `ContextualVectors`, which help most when labelled data is scarce, see docs/pretrained.md.
    learn_initial_state : bool, default=$
        Whether to learn the initial hidden state. If False, it is zero.
    word_dropout : float, default=$
        The probability that, in training, a token's embedding is replaced by zeros, as for an
        out-of-vocabulary token.
    recurrent_dropout : float, default=$
        The dropout probability for the hidden state that is passed to the next time step. A
        sequence uses the same mask at every step.
    alpha : float, default=$
        The strength of the L2 penalty. It applies to a mini-batch's weights, but not to biases.
    solver : {"adam", "sgd"}, default=$
        The optimiser. ``"sgd"`` is plain stochastic gradient descent, which needs a much higher
        `learning_rate_init`, nearer 0.5.
    learning_rate : {"constant", "linear"}, default=$
        The learning rate schedule. ``"linear"`` decays to zero over `max_iter` epochs.
        `partial_fit` always uses a constant learning rate.
    learning_rate_init : float, default=$
        The initial learning rate.
    average : bool, default=$
        Whether to predict with a running average of the weights over training, rather than with the
        final weights.
    max_grad_norm : float or None, default=$
        The threshold for gradient clipping: a gradient with a larger norm is scaled down to this
        norm. None turns clipping off.
    min_grad_norm : float or None, default=$
        If set, a gradient with a smaller norm is scaled up to this norm.
    bptt_steps : int or None, default=$
        If set, backpropagation through time is truncated to windows of this many time steps. The
        hidden state is still carried from one window to the next.
    validation_fraction : float, default=$
        The fraction of the samples to hold out as a validation set for early stopping. Ignored if
        `X_val` is given.
    scoring : str or callable, default=$
        The validation score: ``"loss"``, the name of a scikit-learn scorer, or a callable
        ``scorer(estimator, X, y)``.
    n_iter_no_change : "auto" or int, default=$
        Training stops after this many epochs without an improvement of more than `tol`. ``"auto"``
        is the number of epochs in about 400 updates, from 2 to 20, or a short run's length if more.
    tol : float, default=$
        The amount by which the score or loss must improve for an epoch to count as an improvement.
    warm_start : bool, default=$
        Whether `fit` continues from the fitted weights. On fewer than half as many samples as
        before it trains as `partial_fit` does, so as not to forget them: see docs/training.md.
    random_state : int, RandomState or None, default=$
        Controls the initial weights, the mini-batches, dropout and the validation split. Pass an
        int for reproducible results.
    verbose : bool or int, default=$
        Whether to show a progress bar.
    n_shards : int, default=$
        The number of copies of the network for data-parallel training, each on its own
        mini-batches. Unlike `n_jobs`, this changes the result: see docs/scaling.md.
    n_jobs : int or None, default=$
        The number of workers that train the shards and that tokenise, count and predict on a large
        X. -1 uses all cores. It never changes the result.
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
