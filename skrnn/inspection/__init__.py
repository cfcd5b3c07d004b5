"""Why a text got its label, what each class responds to, and why training stalls.

Each function takes a fitted estimator, and an X such as its `predict` takes. The estimator may be
inside a Pipeline, a search, a `CalibratedClassifierCV` or a `FrozenEstimator`, or several of them.
"""

from collections.abc import Iterable
from html import escape
from itertools import groupby
from typing import Any, NamedTuple, Self

import numpy as np

from skrnn._core.arrays import Floats
from skrnn._core.parameters import check_value
from skrnn._core.rules import Count, Flag
from skrnn._training.base import TrainedRNN
from skrnn._training.pooled import PooledRNN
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


class _Pair(NamedTuple):
    token: Any
    score: float


class TokenScore(_Pair):
    """A token and its score. It unpacks and compares as that pair, and knows where it stood.

    Attributes
    ----------
    token : object
        A word or an id, a table's category or number, or the number of a step in a series.
    score : float
    start_char, end_char : int or None
        The token is ``text[start_char:end_char]``, if its text or its cell was a string.
    column : object or None
        The name of its column, in a table.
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
    """A record for each token of one sample. It goes straight into a DataFrame.

    In a notebook it shows as text, in blue where the score is above zero and orange below.

    Attributes
    ----------
    target : object
        The class, the label, the regressor's output or the span that the scores are about.
    text : str or None
        The string into which the offsets point, as it was after any earlier step of a Pipeline.
    tokens : list
    scores : ndarray
    offsets : list of (start, end) or None
        Each token's, in characters.
    """

    text: str | None = None

    def __init__(
        self, records: Iterable[TokenScore] = (), target: Any = None, text: str | None = None
    ) -> None:
        super().__init__(records)
        self.target, self.text = target, text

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
        """Return every attribute of the records, as columns for a DataFrame.

        A column has one type, so numbers that stand among words become strings.
        """
        names = "token", "score", "start_char", "end_char", "column"
        columns = {name: [getattr(record, name) for record in self] for name in names}
        return columns | ({"token": self.words()} if len(set(map(type, self.tokens))) > 1 else {})

    def words(self) -> list[str]:
        """Return each token as it is shown: as the text has it, even if the network read an id."""
        if self.text is None:
            return [f"{t:.12g}" if isinstance(t, float) else str(t) for t, _ in self]
        pairs = zip(self.tokens, self.offsets, strict=True)
        return [self.text[slice(*place)] if place else str(token) for token, place in pairs]

    def _repr_html_(self) -> str:
        return _as_html(self)


class TopFeatures(dict[Any, Explanation]):
    """For each class, its phrases and their scores, best first. A notebook shows a line each."""

    def _repr_html_(self) -> str:
        return "".join(map(_as_html, self.values()))


def running_scores(estimator: Any, X: Any, *, target: Any = None) -> list[Explanation]:
    """Return the score after each token: what the model says of the text up to there.

    For a `LexiconRNNClassifier` it is the difference of the two counts in the state, where a
    negation shows one token late. A table's row is filled in from its first column to its last.

    Parameters
    ----------
    estimator : RNNSentimentClassifier, RNNRegressor or LexiconRNNClassifier
    X : texts, sequences or a frame, of at most 5,000 tokens a row, or 512 with an encoder
    target : class, label or int, default=None
        The class or label whose log-odds is the score: by default ``classes_[1]`` of two classes,
        as in `decision_function`, and otherwise the likeliest. For a regressor, the output's
        number.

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
    scorer, explanations = Scorer(members(estimator, _POOLED, "a classifier or regressor")), Rows()
    if target is None and scorer.has_one_class and len(scorer.targets) == 2:
        target = scorer.targets[1]
    for sample in _short_samples(scorer, X):
        scores = scorer.scores(Network.prefixes, sample.steps)
        place = scorer.choose(target, scores)
        tokens = scorer.tokens(sample)
        explanations.append(_explanation(sample, tokens, scores[:-1, place], scorer.targets[place]))
    return explanations


def token_importance(estimator: Any, X: Any, *, target: Any = None) -> list[Explanation]:
    """Return how much each token adds to the prediction: the score, less the score without it.

    In a table, a category or a number counts as one token, and without it its cell is empty.

    A tagger's score is the log-odds of a span's `confidence`, summed over the target's spans. Its
    tokens are not deleted but masked, each in turn, by one that it has never seen.

    Parameters
    ----------
    estimator : RNNSentimentClassifier, RNNRegressor, LexiconRNNClassifier or BiRNNSequenceTagger
    X : texts, sequences or a frame, of at most 5,000 tokens a row, or 512 with an encoder
    target : class, label, int or span, default=None
        The class or label whose log-odds is the score: by default the likeliest, so that a token
        above zero supports the prediction. For a regressor, the output's number.

        For a tagger, by default all the spans that it finds, and for a label those of that label.
        Or one span, found or not: a `Span`, or ``(start, end, label)``, in characters for a string
        and otherwise in tokens. A plain tag is a span of one token.

    Returns
    -------
    list of Explanation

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
            explanations.append(_explanation(sample, words, scores, target))
        return explanations
    scorer = Scorer(found)
    for sample in _short_samples(scorer, X):
        scores = scorer.scores(Network.deletions, sample.steps)
        place = scorer.choose(target, scores)
        falls, tokens = scores[-1, place] - scores[:-1, place], scorer.tokens(sample)
        explanations.append(_explanation(sample, tokens, falls, scorer.targets[place]))
    return explanations


def top_features(
    model: Any, n: int = 10, X: Any = None, *, max_length: int = 3, against: bool = False
) -> TopFeatures:
    """Return the words and n-grams that point most to each class, label or output.

    With X, a phrase's score is how far the log-odds of the texts that have it fall without it, on
    average and less for a rare phrase. Without X there are only the words of the vocabulary, each
    scored by what it adds to an empty text. A tagger's phrases are those that it most surely finds
    as spans of each label. docs/inspection.md has the details.

    Parameters
    ----------
    model : RNNSentimentClassifier, RNNRegressor, LexiconRNNClassifier or BiRNNSequenceTagger
    n : int, default=10
        The most for each class. Only those that score above zero are listed.
    X : texts, sequences of tokens or a frame, default=None
        Where to look for phrases and categories. It needs no labels.
    max_length : int, default=3
        The most tokens in an n-gram. A tagger's spans may have any length.
    against : bool, default=False
        Whether to list instead what points most away from each class, or lowers an output.

    Returns
    -------
    TopFeatures
        A dict of each class to an `Explanation`, whose tokens are the phrases.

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
            raise ValueError("against=True is for classifiers and regressors, not for a tagger.")
        tagger = SpanScorer(found[0])
        targets = tagger.labels
        rankings = tagger.top_known_words(n) if X is None else tagger.top_spans(X, n)
    else:
        scorer = Scorer(found)
        targets, joint = scorer.targets, scorer.first.joint()
        if X is None:
            rankings = top_known_words(scorer, n, sign)
        else:
            rankings = top_phrases(scorer, X, n, max_length, sign)
    return TopFeatures(
        (target, Explanation((_feature(p, sign * score, joint) for p, score in ranking), target))
        for target, ranking in zip(targets, rankings, strict=True)
    )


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
    found = members(estimator, TrainedRNN, "a trained RNN estimator")
    squares = [mean_square_norms(m.estimator, m.transform(X), max_distance) for m in found]
    shortest = min(map(len, squares))
    return np.sqrt(np.mean([each[:shortest] for each in squares], axis=0))


def _as_html(explanation: Explanation) -> str:
    largest, parts = np.abs(explanation.scores).max(initial=0) or 1, []
    shown = zip(explanation, explanation.words(), strict=True)
    for column, pairs in groupby(shown, lambda pair: pair[0].column):
        if column is not None:
            parts.append(f"<i>{escape(str(column))}:</i>")
        for (_, score), word in pairs:
            full = np.array([103, 169, 207] if score > 0 else [239, 138, 98])
            red, green, blue = np.rint(255 + (full - 255) * abs(score) / largest).astype(int)
            parts.append(mark(word, f"rgb({red},{green},{blue})", f"{score:+.3g}"))
    title = "" if explanation.target is None else f"<b>{escape(name_of(explanation.target))}:</b> "
    return paragraph(title + " ".join(parts))


def _short_samples(scorer: Scorer, X: Any) -> list[Sample]:
    samples = scorer.samples(X)
    for i, sample in enumerate(samples):
        require_short(len(sample.steps), scorer.first.reads_context, f"X[{i}]")
    return samples


def _explanation(sample: Sample, tokens: Iterable[Any], scores: Floats, target: Any) -> Explanation:
    places = sample.places or [None] * len(scores)
    return Explanation(map(_record, tokens, scores.tolist(), places), target, sample.text)


def _record(token: Any, score: float, place: Place) -> TokenScore:
    column, token = token if isinstance(token, Cell) else (None, token)
    start, end = place or (None, None)
    return TokenScore(token, score, start, end, column)


def _feature(phrase: Phrase, score: float, joint: str) -> TokenScore:
    """Words are joined, as are those that NUL parts in a lexicon's entry. Ids stay a tuple."""
    column = phrase[0].column if isinstance(phrase[0], Cell) else None
    parts = tuple(step.value if isinstance(step, Cell) else step for step in phrase)
    if isinstance(parts[0], str):
        return TokenScore(joint.join(parts).replace("\0", joint), score, column=column)
    return TokenScore(parts if len(parts) > 1 else parts[0], score, column=column)
