"""Explain predictions, rank the features of each class, and diagnose vanishing gradients.

Each function takes a fitted estimator and an ``X`` in the form that its ``predict`` method accepts.
The estimator may be wrapped in a ``Pipeline``, a hyperparameter search, a
``CalibratedClassifierCV`` or a ``FrozenEstimator``, nested in any order.
"""

from collections.abc import Iterable, Sequence
from html import escape
from itertools import groupby
from typing import Any, NamedTuple, Self

import numpy as np

from skrnn._core.arrays import Floats
from skrnn._core.parameters import check_value
from skrnn._core.rules import Count, Flag
from skrnn._training.base import TrainedRNN
from skrnn._training.pooled import PooledRNN
from skrnn.inspection._colours import Palette
from skrnn.inspection._gradients import mean_square_norms
from skrnn.inspection._phrases import Phrase, top_known_words, top_phrases
from skrnn.inspection._samples import Cell, Place, Sample, require_short
from skrnn.inspection._scorer import Network, Scorer
from skrnn.inspection._spans import SpanScorer, name_of, word_of
from skrnn.inspection._wrappers import members
from skrnn.sentiment import LexiconRNNClassifier
from skrnn.tagging import BiRNNSequenceTagger
from skrnn.text.highlighting import Rows, mark, paragraph

__all__ = [
    "Explanation",
    "TokenScore",
    "TopFeatures",
    "gradient_flow",
    "running_scores",
    "token_importance",
    "top_features",
]

_POOLED = PooledRNN, LexiconRNNClassifier
_SUPERVISED = (*_POOLED, BiRNNSequenceTagger), "a classifier, regressor or tagger"
_STRONGEST_TINT = 0.6
"""The share of a colour, mixed with white, on which black text is still easy to read."""


class _Pair(NamedTuple):
    token: Any
    score: float


class TokenScore(_Pair):
    """A token and its score, with the token's position in the input.

    It unpacks and compares as the pair ``(token, score)``.

    Parameters
    ----------
    token : object
        A word, a token id, a category or number from a table, or the index of a time step in a
        series.
    score : float
        The token's score. Its meaning depends on the function that returned it.
    start_char, end_char : int or None, default=None
        Character offsets, such that the token is ``text[start_char:end_char]``. They are set only
        if the text or table cell was a string.
    column : object or None, default=None
        The name of the token's column, if the input was a table.
    """

    start_char: int | None = None
    end_char: int | None = None
    column: Any = None

    def __new__(
        cls,
        token: Any,
        score: float,
        start_char: int | None = None,
        end_char: int | None = None,
        column: Any = None,
    ) -> Self:
        self = super().__new__(cls, token, score)
        self.start_char, self.end_char, self.column = start_char, end_char, column
        return self


class Explanation(list[TokenScore]):
    """The scores of one sample's tokens, as a list of `TokenScore` records.

    It can be passed directly to a ``DataFrame`` constructor. A notebook displays it as highlighted
    text, in the same colours as `skrnn.plot.plot_tokens`.

    Parameters
    ----------
    records : iterable of TokenScore, default=()
        One record per token.
    target : object, default=None
        The class, label, regression output or span that the scores refer to.
    text : str or None, default=None
        The string that the offsets refer to. In a ``Pipeline``, this is the text after any earlier
        steps have transformed it.
    classes : sequence, default=()
        All the model's classes or labels, in order, which determines the colour of each.
    is_binary : bool, default=False
        Whether there are just two exclusive classes, so that a negative score favours the other.

    Attributes
    ----------
    tokens : list
        The token of each record.
    scores : ndarray of shape (n_tokens,)
        The score of each record.
    offsets : list of (tuple or None)
        The character offsets ``(start, end)`` of each token, or ``None`` if it has none.
    """

    text: str | None = None
    classes: Sequence[Any] = ()
    is_binary: bool = False

    def __init__(
        self,
        records: Iterable[TokenScore] = (),
        target: Any = None,
        text: str | None = None,
        *,
        classes: Sequence[Any] = (),
        is_binary: bool = False,
    ) -> None:
        super().__init__(records)
        self.target, self.text = target, text
        self.classes, self.is_binary = classes, is_binary

    @property
    def tokens(self) -> list[Any]:
        return [record.token for record in self]

    @property
    def scores(self) -> Floats:
        return np.array([record.score for record in self])

    @property
    def offsets(self) -> list[tuple[Any, Any] | None]:
        return [None if r.start_char is None else (r.start_char, r.end_char) for r in self]

    def to_dict(self) -> dict[str, list[Any]]:
        """Return all attributes of the records as columns for a ``DataFrame``.

        Returns
        -------
        dict of str to list
            The columns ``"token"``, ``"score"``, ``"start_char"``, ``"end_char"`` and ``"column"``.
            Tokens of mixed types, such as words and numbers, are all converted to strings, so that
            the column has a single type.
        """
        names = "token", "score", "start_char", "end_char", "column"
        columns = {name: [getattr(record, name) for record in self] for name in names}
        return columns | ({"token": self.words()} if len(set(map(type, self.tokens))) > 1 else {})

    def words(self) -> list[str]:
        """Return the tokens as strings for display.

        Returns
        -------
        list of str
            Each token as written in `text`, if that is known, even if the network's input was token
            ids. Otherwise, the token converted to a string.
        """
        if self.text is None:
            return [f"{t:.12g}" if isinstance(t, float) else str(t) for t, _ in self]
        pairs = zip(self.tokens, self.offsets, strict=True)
        return [self.text[slice(*place)] if place else str(token) for token, place in pairs]

    def _repr_html_(self) -> str:
        return _as_html(self)


class TopFeatures(dict[Any, Explanation]):
    """The result of `top_features`: a dict from each class to its top phrases.

    Each value is an `Explanation` of phrases and their scores, strongest first. A notebook displays
    one line per class.
    """

    def _repr_html_(self) -> str:
        return "".join(map(_as_html, self.values()))


def running_scores(estimator: Any, X: Any, *, target: Any = None) -> list[Explanation]:
    """Return the model's score for each prefix of a text, one token at a time.

    This shows how the prediction develops along the text. For a `~skrnn.LexiconRNNClassifier`, the
    score is the difference between the positive and negative counts in the hidden state, in which a
    negation takes effect one token late. A row of a table is filled in from its first column to its
    last.

    Parameters
    ----------
    estimator : RNNSentimentClassifier, RNNRegressor or LexiconRNNClassifier
        A fitted estimator.
    X : list of str, list of sequences or DataFrame
        The samples to explain. Each may have at most 5,000 tokens, or 512 with a pretrained
        encoder.
    target : class, label or int, default=None
        The class or label whose log-odds is the score. The default is ``classes_[1]`` for binary
        classification, as in ``decision_function``, and otherwise the most probable class or label.
        For a regressor, the index of the output.

    Returns
    -------
    list of Explanation
        One explanation per sample, with the score after each token.

    Examples
    --------
    >>> from skrnn import LexiconRNNClassifier
    >>> from skrnn.inspection import running_scores
    >>> model = LexiconRNNClassifier(positive=["superb", "moving"], negative=["weak"]).fit()
    >>> running_scores(model, ["superb and moving but weak"])[0].scores
    array([1., 1., 2., 2., 1.])
    """
    scorer, explanations = Scorer(members(estimator, _POOLED, "a classifier or regressor")), Rows()
    if target is None and scorer.palette.is_binary:
        target = scorer.targets[1]
    for sample in _short_samples(scorer, X):
        scores = scorer.scores(Network.prefixes, sample.steps)
        place = scorer.choose(target, scores)
        tokens = scorer.tokens(sample)
        running, target_here = scores[:-1, place], scorer.targets[place]
        explanations.append(_explanation(sample, tokens, running, target_here, scorer.palette))
    return explanations


def token_importance(estimator: Any, X: Any, *, target: Any = None) -> list[Explanation]:
    """Return how much each token contributes to the prediction.

    A token's importance is the score of the whole sample minus the score with that token deleted.
    In a table, a category or a number counts as one token, and deleting it leaves a missing value.

    For a tagger, the score is the log-odds of a span's ``confidence``, summed over the target
    spans. Tokens are masked instead of deleted: each in turn is replaced by an out-of-vocabulary
    token.

    Parameters
    ----------
    estimator : RNNSentimentClassifier, RNNRegressor, LexiconRNNClassifier or BiRNNSequenceTagger
        A fitted estimator.
    X : list of str, list of sequences or DataFrame
        The samples to explain. Each may have at most 5,000 tokens, or 512 with a pretrained
        encoder. For a tagger, the limit applies to each sentence.
    target : class, label, int or span, default=None
        The class or label whose log-odds is the score. The default is the most probable one, so a
        positive importance means that the token supports the prediction. For a regressor, the index
        of the output.

        For a tagger, the default is all predicted spans, and a label selects the predicted spans
        with that label. To explain a single span, predicted or not, pass a `~skrnn.text.Span` or a
        tuple ``(start, end, label)``. The tuple's offsets count characters if the sample is a
        string, and tokens otherwise. A plain tag, such as a part of speech, counts as a span of one
        token.

    Returns
    -------
    list of Explanation
        One explanation per sample, with the importance of each token.

    Examples
    --------
    >>> from skrnn import LexiconRNNClassifier
    >>> from skrnn.inspection import token_importance
    >>> model = LexiconRNNClassifier(positive=["tasty"], inverters=["never"]).fit()
    >>> (explanation,) = token_importance(model, ["never tasty"])
    >>> explanation
    [TokenScore(token='never', score=2.0), TokenScore(token='tasty', score=1.0)]
    >>> explanation.offsets
    [(0, 5), (6, 11)]
    """
    found, explanations = members(estimator, *_SUPERVISED), Rows()
    if isinstance(found[0].estimator, BiRNNSequenceTagger):
        tagger = SpanScorer(found[0])
        for i, (sample, cuts) in enumerate(tagger.samples(X)):
            scores = tagger.importance(sample, cuts, target, f"X[{i}]")
            words = [j if (w := word_of(t)) is None else w for j, t in enumerate(sample.steps)]
            explanations.append(_explanation(sample, words, scores, target, tagger.palette))
        return explanations
    scorer = Scorer(found)
    for sample in _short_samples(scorer, X):
        scores = scorer.scores(Network.deletions, sample.steps)
        place = scorer.choose(target, scores)
        falls, tokens = scores[-1, place] - scores[:-1, place], scorer.tokens(sample)
        target_here = scorer.targets[place]
        explanations.append(_explanation(sample, tokens, falls, target_here, scorer.palette))
    return explanations


def top_features(
    model: Any, n: int = 10, X: Any = None, *, max_length: int = 3, against: bool = False
) -> TopFeatures:
    """Return the words and n-grams that most strongly indicate each class, label or output.

    With `X`, a phrase's score is the mean drop in log-odds when it is deleted from the texts that
    contain it, shrunk towards zero for rare phrases. Without `X`, the candidates are the words of
    the vocabulary, each scored by how much it adds to the score of an empty text. For a tagger, the
    phrases are those that it most confidently predicts as spans of each label. The user guide's
    page on inspection gives the details.

    Parameters
    ----------
    model : RNNSentimentClassifier, RNNRegressor, LexiconRNNClassifier or BiRNNSequenceTagger
        A fitted estimator.
    n : int, default=10
        The maximum number of phrases per class. Only phrases with a positive score are listed.
    X : list of str, list of token sequences or DataFrame, default=None
        The samples in which to look for phrases and categories. No labels are needed.
    max_length : int, default=3
        The maximum number of tokens in an n-gram. It does not limit a tagger's spans.
    against : bool, default=False
        If ``True``, list instead the phrases that count most strongly against each class, or that
        lower a regression output, with negative scores. Not supported for a tagger.

    Returns
    -------
    TopFeatures
        A dict from each class to an `Explanation` whose tokens are the phrases.

    Examples
    --------
    >>> from skrnn import LexiconRNNClassifier
    >>> from skrnn.inspection import top_features
    >>> model = LexiconRNNClassifier(positive=["tasty", "top notch"], negative=["stale"]).fit()
    >>> top_features(model)[0]
    [TokenScore(token='stale', score=1.0)]
    >>> top_features(model, 1, ["Tasty!", "tasty but stale", "so tasty"])[1]
    [TokenScore(token='tasty', score=0.5)]
    """
    check_value("n", n, Count)
    check_value("max_length", max_length, Count)
    check_value("against", against, Flag)
    found, sign, joint = members(model, *_SUPERVISED), -1 if against else 1, " "
    if isinstance(found[0].estimator, BiRNNSequenceTagger):
        if against:
            raise ValueError(
                "against=True is supported only for classifiers and regressors, not for a tagger."
            )
        tagger = SpanScorer(found[0])
        targets, palette = tagger.labels, tagger.palette
        rankings = tagger.top_known_words(n) if X is None else tagger.top_spans(X, n)
    else:
        scorer = Scorer(found)
        targets, palette, joint = scorer.targets, scorer.palette, scorer.first.joint()
        if X is None:
            rankings = top_known_words(scorer, n, sign)
        else:
            rankings = top_phrases(scorer, X, n, max_length, sign)
    features = TopFeatures()
    for target, ranking in zip(targets, rankings, strict=True):
        records = (_feature(phrase, sign * score, joint) for phrase, score in ranking)
        features[target] = _coloured(records, target, None, palette)
    return features


def gradient_flow(estimator: Any, X: Any, *, max_distance: int = 1000) -> Floats:
    """Return the norm of the gradient at each distance back in time.

    Use it to diagnose vanishing or exploding gradients: a network cannot learn from time steps that
    its gradient does not reach. A gradient of norm 1, in a random direction, is backpropagated from
    the top layer's forward state at the last time step of each sequence.

    Parameters
    ----------
    estimator : estimator
        Any fitted RNN estimator that is trained by backpropagation.
    X : list of str or list of sequences
        The samples on which to measure the gradient.
    max_distance : int, default=1000
        The largest distance to measure. A longer sequence is truncated to its last time step and
        this many steps before it.

    Returns
    -------
    ndarray of shape (n_distances,)
        Entry ``k`` is the norm of the gradient with respect to the input ``k`` steps before the
        last, as a root mean square over the sequences that are long enough.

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
    found = members(estimator, TrainedRNN, "a trained RNN estimator")
    squares = [mean_square_norms(m.estimator, m.transform(X), max_distance) for m in found]
    shortest = min(map(len, squares))
    return np.sqrt(np.mean([each[:shortest] for each in squares], axis=0))


def _as_html(explanation: Explanation) -> str:
    largest, parts = np.abs(explanation.scores).max(initial=0) or 1, []
    negative, positive = Palette.of(explanation).colours(explanation.target)
    shown = zip(explanation, explanation.words(), strict=True)
    for column, pairs in groupby(shown, lambda pair: pair[0].column):
        if column is not None:
            parts.append(f"<i>{escape(str(column))}:</i>")
        for (_, score), word in pairs:
            full = np.array(positive if score > 0 else negative)
            strength = _STRONGEST_TINT * abs(score) / largest
            red, green, blue = np.rint(255 * (1 + (full - 1) * strength)).astype(int)
            parts.append(mark(word, f"rgb({red},{green},{blue})", f"{score:+.3g}"))
    title = "" if explanation.target is None else f"<b>{escape(name_of(explanation.target))}:</b> "
    return paragraph(title + " ".join(parts))


def _short_samples(scorer: Scorer, X: Any) -> list[Sample]:
    samples = scorer.samples(X)
    for i, sample in enumerate(samples):
        require_short(len(sample.steps), scorer.first.reads_context, f"X[{i}]")
    return samples


def _explanation(
    sample: Sample, tokens: Iterable[Any], scores: Floats, target: Any, palette: Palette
) -> Explanation:
    places = sample.places or [None] * len(scores)
    return _coloured(map(_record, tokens, scores.tolist(), places), target, sample.text, palette)


def _coloured(
    records: Iterable[TokenScore], target: Any, text: str | None, palette: Palette
) -> Explanation:
    classes, is_binary = palette
    return Explanation(records, target, text, classes=classes, is_binary=is_binary)


def _record(token: Any, score: float, place: Place) -> TokenScore:
    column, token = token if isinstance(token, Cell) else (None, token)
    start, end = place or (None, None)
    return TokenScore(token, score, start, end, column)


def _feature(phrase: Phrase, score: float, joint: str) -> TokenScore:
    """Join words, including the NUL-separated ones of a lexicon entry. Ids stay a tuple."""
    column = phrase[0].column if isinstance(phrase[0], Cell) else None
    parts = tuple(step.value if isinstance(step, Cell) else step for step in phrase)
    if isinstance(parts[0], str):
        return TokenScore(joint.join(parts).replace("\0", joint), score, column=column)
    return TokenScore(parts if len(parts) > 1 else parts[0], score, column=column)
