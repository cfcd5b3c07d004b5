"""Why a text got its label, and why training stalls.

Each function takes a fitted estimator, or a fitted Pipeline or search that ends in one, and an X
such as its `predict` takes.
"""

from collections.abc import Callable, Iterable
from html import escape
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import is_classifier
from sklearn.pipeline import Pipeline

from skrnn._core.arrays import Floats
from skrnn._core.estimator import fitted_model
from skrnn._core.parameters import check_value
from skrnn._core.rules import Count
from skrnn._core.threads import one_blas_thread
from skrnn._input.sequences import Kind, Sequences
from skrnn._nn.layer import Context
from skrnn._nn.types import Training
from skrnn._training.base import TrainedRNN
from skrnn._training.batches import packed_batches
from skrnn._training.leave_one_out import leave_one_out, without
from skrnn._training.pooled import PooledRNN
from skrnn.sentiment import LexiconRNNClassifier
from skrnn.text.highlighting import Rows, mark, paragraph

__all__ = ["Explanation", "TokenScore", "gradient_flow", "running_scores", "token_importance"]

MAX_TOKENS, MAX_ENCODED_TOKENS = 5000, 512
"""A text is run once for each of its tokens, so the work grows with the square of its length."""
_TOKENS_AT_ONCE = 1 << 18
_SHORT = 64
"""Up to this many tokens, it is quickest to predict each edited text from the start."""


class TokenScore(NamedTuple):
    """A token, or for a numeric sequence the number of a step, and its score."""

    token: Any
    score: float


class Explanation(list[TokenScore]):
    """A record for each token of one sample. It goes straight into a DataFrame.

    In a notebook it shows as text, in blue where the score is above zero and orange below.

    Attributes
    ----------
    target : object
        The class, or the regressor's output, that the scores are about.
    tokens : list
    scores : ndarray
    """

    def __init__(self, records: Iterable[TokenScore] = (), target: Any = None) -> None:
        super().__init__(records)
        self.target = target

    @property
    def tokens(self) -> list[Any]:
        return [record.token for record in self]

    @property
    def scores(self) -> Floats:
        return np.array([record.score for record in self])

    def _repr_html_(self) -> str:
        largest, marks = np.abs(self.scores).max(initial=0) or 1, []
        for token, score in self:
            full = np.array([103, 169, 207] if score > 0 else [239, 138, 98])
            red, green, blue = np.rint(255 + (full - 255) * abs(score) / largest).astype(int)
            marks.append(mark(str(token), f"rgb({red},{green},{blue})", f"{score:+.3g}"))
        return paragraph(f"<b>{escape(str(self.target))}:</b> {' '.join(marks)}")


def running_scores(estimator: Any, X: Any, *, target: Any = None) -> list[Explanation]:
    """Return the score after each token: what the model says of the text up to there.

    For a `LexiconRNNClassifier` it is the difference of the two counts in the state, where a
    negation shows one token late.

    Parameters
    ----------
    estimator : RNNSentimentClassifier, RNNRegressor or LexiconRNNClassifier
    X : texts or sequences, of at most 5,000 tokens each, or 512 with an encoder
    target : class or int, default=None
        The class whose log-odds is the score: by default ``classes_[1]`` of two, as in
        `decision_function`, and the predicted one of more. For a regressor, the output's number.

    Returns
    -------
    list of Explanation

    Examples
    --------
    >>> from skrnn import LexiconRNNClassifier
    >>> from skrnn.inspection import running_scores
    >>> model = LexiconRNNClassifier(positive=["superb", "moving"], negative=["weak"]).fit()
    >>> running_scores(model, ["superb and moving but weak"])[0].scores
    array([1., 1., 2., 2., 1.])
    """
    estimator, sequences = _read_steps(estimator, X)
    if target is None and is_classifier(estimator) and len(estimator.classes_) == 2:
        target = estimator.classes_[1]
    explanations = Rows()
    for row in sequences.rows:
        if isinstance(estimator, LexiconRNNClassifier):
            outputs = fitted_model(estimator).running_scores(row)
        else:
            outputs = _outputs_of_edits(estimator, sequences.kind, row, lambda x, i: x[: i + 1])
        chosen, scores = _scores_for(estimator, outputs, target)
        explanations.append(_explanation(sequences.kind, row, scores[:-1], chosen))
    return explanations


def token_importance(estimator: Any, X: Any, *, target: Any = None) -> list[Explanation]:
    """Return how much each token adds to the prediction: the score, less the score without it.

    Parameters
    ----------
    estimator : RNNSentimentClassifier, RNNRegressor or LexiconRNNClassifier
    X : texts or sequences, of at most 5,000 tokens each, or 512 with an encoder
    target : class or int, default=None
        The class whose log-odds is the score: by default the predicted one, so that a token above
        zero supports the prediction. For a regressor, the output's number.

    Returns
    -------
    list of Explanation

    Examples
    --------
    >>> from skrnn import LexiconRNNClassifier
    >>> from skrnn.inspection import token_importance
    >>> model = LexiconRNNClassifier(positive=["tasty"], inverters=["never"]).fit()
    >>> token_importance(model, ["never tasty"])[0]
    [TokenScore(token='never', score=2.0), TokenScore(token='tasty', score=1.0)]
    """
    estimator, sequences = _read_steps(estimator, X)
    explanations = Rows()
    for row in sequences.rows:
        if len(row) > _SHORT and isinstance(estimator, PooledRNN) and not _encodes(estimator):
            outputs = leave_one_out(fitted_model(estimator), sequences.kind, row)
        else:
            outputs = _outputs_of_edits(estimator, sequences.kind, row, without)
        chosen, scores = _scores_for(estimator, outputs, target)
        explanations.append(_explanation(sequences.kind, row, scores[-1] - scores[:-1], chosen))
    return explanations


def gradient_flow(estimator: Any, X: Any, *, max_distance: int = 1000) -> Floats:
    """Return the norm of the gradient that reaches each distance back in time.

    A gradient of norm 1, in a random direction, is put on the top layer's forward state at the
    last step of each sequence. Entry k is the norm with which it arrives at the input k steps
    before, as a root mean square over the sequences that are so long. A network cannot learn from
    what its gradient does not reach.

    Parameters
    ----------
    estimator : any trained RNN estimator
    X : texts or sequences
    max_distance : int, default=1000
        The network reads only this many steps before the last of a longer sequence.

    Returns
    -------
    ndarray of shape (n_distances,)

    Examples
    --------
    >>> import numpy as np
    >>> from skrnn import RNNRegressor
    >>> from skrnn.inspection import gradient_flow
    >>> X = np.random.default_rng(0).normal(size=(20, 40, 1))
    >>> model = RNNRegressor(cell="elman", activation="logistic", hidden_size=4, random_state=0)
    >>> flow = gradient_flow(model.partial_fit(X, X[:, 0, 0]), X)
    >>> flow.shape, bool(flow[-1] < 1e-20 < flow[0])
    ((40,), True)
    """
    check_value("max_distance", max_distance, Count)
    estimator, X = _unwrapped(estimator, X, TrainedRNN, "a trained RNN estimator")
    model, rng = fitted_model(estimator), np.random.default_rng(0)
    inputs, stack = model.rnn_inputs(model.read(estimator, X), estimator.n_jobs), model.stack
    steps_left = np.repeat(inputs.lengths, inputs.lengths) - inputs.positions() - 1
    inputs = inputs.where(steps_left <= max_distance)
    # In float64, since the point is to follow a gradient that vanishes or explodes.
    weights = {n: w.astype(float) for n, w in model.weights.items() if n.startswith("layer")}
    squares, counts = np.zeros((2, inputs.lengths.max()))
    with one_blas_thread(), np.errstate(over="ignore", invalid="ignore"):
        for batch in packed_batches(inputs.offsets):
            ctx = Context(weights, batch, training=Training(rng))
            states, backprop = stack.layers()(inputs.values[batch.tokens].astype(float), ctx)
            d_states = np.zeros_like(states)
            signs = rng.choice([-1, 1], (len(batch.last), stack.hidden_size))
            d_states[batch.last, : stack.hidden_size] = signs / np.sqrt(stack.hidden_size)
            d_inputs = backprop(d_states)
            squares += np.bincount(batch.steps_left, np.square(d_inputs).sum(axis=1), len(squares))
            counts += np.bincount(batch.steps_left, minlength=len(counts))
    return np.sqrt(np.where(np.isnan(squares), np.inf, squares) / counts)


def _unwrapped(estimator: Any, X: Any, kinds: Any, description: str) -> tuple[Any, Any]:
    while hasattr(estimator, "best_estimator_") or isinstance(estimator, Pipeline):
        if isinstance(estimator, Pipeline):
            X = estimator[:-1].transform(X) if len(estimator) > 1 else X
        estimator = getattr(estimator, "best_estimator_", None) or estimator[-1]
    if not isinstance(estimator, kinds):
        raise ValueError(f"Expected {description} of skrnn; got {type(estimator).__name__}.")
    return estimator, X


def _read_steps(estimator: Any, X: Any) -> tuple[Any, Sequences]:
    """The last estimator, and X with every row as something whose steps can be sliced."""
    kinds = PooledRNN, LexiconRNNClassifier
    estimator, X = _unwrapped(estimator, X, kinds, "a classifier or regressor")
    model = fitted_model(estimator)
    sequences = model.read(estimator, X)
    if sequences.kind is Kind.TABLE:
        raise ValueError("X is a table of features, which has no tokens to explain.")
    if sequences.kind in (Kind.DOCUMENTS, Kind.TOKENS):
        tokens = model.tokenizer.verbatim(sequences)
        sequences = Sequences(Kind.TOKENS, [[tokens.types[i] for i in row] for row in tokens.index])
    limit = MAX_ENCODED_TOKENS if _encodes(estimator) else MAX_TOKENS
    for i, row in enumerate(sequences.rows):
        if len(row) > limit:
            raise ValueError(
                f"X[{i}] has {len(row)} tokens, and at most {limit} can be explained, as the "
                "text is run once for each. Pass a part of it."
            )
    return estimator, sequences


def _encodes(estimator: Any) -> bool:
    """If so, an edit changes every token's features, and nothing can be reused."""
    return isinstance(estimator, PooledRNN) and fitted_model(estimator).reads_context


def _outputs_of_edits(estimator: Any, kind: Kind, row: Any, edit: Callable) -> Floats:
    """The outputs for ``edit(row, i)`` at each step i and, last, for the row as it is."""
    model, n_jobs, outputs = fitted_model(estimator), getattr(estimator, "n_jobs", None), []
    size = max(_TOKENS_AT_ONCE // (getattr(row, "size", len(row)) + 1), 1)
    for first in range(0, len(row) + 1, size):
        steps = range(first, min(first + size, len(row) + 1))
        edited = [edit(row, i) if i < len(row) else row for i in steps]
        outputs.append(model.predict(Sequences(kind, edited), n_jobs))
    return np.concatenate(outputs)


def _scores_for(estimator: Any, outputs: Floats, target: Any) -> tuple[Any, Floats]:
    """The target, chosen by the last row if it is None, and each row's score for it."""
    if not is_classifier(estimator):
        if target not in (None, *range(outputs.shape[1])):
            raise ValueError(f"target must be the number of one of {outputs.shape[1]} outputs.")
        return target or 0, outputs[:, target or 0]
    classes = estimator.classes_.tolist()
    if target not in (None, *classes):
        raise ValueError(f"target={target!r} is not one of the classes, {classes!r:.200}.")
    logits = outputs if outputs.shape[1] > 1 else np.column_stack([0 * outputs, outputs])
    place = int(logits[-1].argmax()) if target is None else classes.index(target)
    others = np.logaddexp.reduce(np.delete(logits, place, axis=1), axis=1)
    return classes[place], logits[:, place] - others


def _explanation(kind: Kind, row: Any, scores: Floats, target: Any) -> Explanation:
    tokens = range(len(row)) if kind is Kind.NUMERIC else row.tolist() if kind is Kind.IDS else row
    return Explanation(map(TokenScore, tokens, scores.tolist()), target)
