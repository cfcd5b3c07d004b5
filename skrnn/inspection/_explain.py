"""Explain a prediction token by token, and rank the features of each class."""

from collections.abc import Callable, Iterable
from typing import Any

from skrnn._core.arrays import Floats
from skrnn._core.parameters import check_value
from skrnn._core.rules import Count, Flag
from skrnn._input.sequences import Kind
from skrnn._training.pooled import PooledRNN
from skrnn.inspection._colours import Palette
from skrnn.inspection._phrases import Phrase, top_known_words, top_phrases
from skrnn.inspection._samples import Sample, TableCell, require_short
from skrnn.inspection._scorer import MemberScorer, Scorer
from skrnn.inspection._spans import SpanScorer, word_of
from skrnn.inspection._wrappers import members
from skrnn.inspection.explanation import Explanation, TokenScore, TopFeatures
from skrnn.sentiment import LexiconRNNClassifier
from skrnn.tagging import BiRNNSequenceTagger
from skrnn.text._encoders.texts import Located
from skrnn.text.highlighting import DisplayedRows

_POOLED = PooledRNN, LexiconRNNClassifier
_SUPERVISED = (*_POOLED, BiRNNSequenceTagger), "a classifier, regressor or tagger"


def running_scores(estimator: Any, X: Any, *, target: Any = None) -> list[Explanation]:
    """Return an `Explanation` for each sample, with the model's score after each of its tokens.

    This shows how the prediction develops along the text. For a `~skrnn.LexiconRNNClassifier`, the
    score is the difference between the positive and negative counts in the hidden state, in which a
    negation takes effect one token late. A row of a table is filled in column by column.

    Parameters
    ----------
    estimator : RNNSentimentClassifier, RNNRegressor or LexiconRNNClassifier
        A fitted estimator.
    X : list of str, list of sequences or DataFrame
        The samples to explain. Each may have at most 5,000 tokens, or 512 with an encoder.
    target : class, label or int, default=None
        The class or label whose log-odds is the score. The default is ``classes_[1]`` for binary
        classification, as in ``decision_function``, and otherwise the most probable class or label.
        For a regressor, the index of the output.

    Examples
    --------
    >>> from skrnn import LexiconRNNClassifier
    >>> from skrnn.inspection import running_scores
    >>> model = LexiconRNNClassifier(positive=["superb", "moving"], negative=["weak"]).fit()
    >>> running_scores(model, ["superb and moving but weak"])[0].scores
    array([1., 1., 2., 2., 1.])
    """
    scorer = Scorer(members(estimator, _POOLED, "a classifier or regressor"))
    if target is None and scorer.palette.is_binary:
        target = scorer.targets[1]
    return _explained(scorer, X, target, MemberScorer.prefixes, lambda scores: scores[:-1])


def token_importance(estimator: Any, X: Any, *, target: Any = None) -> list[Explanation]:
    """Return an `Explanation` for each sample, of how much each token adds to the prediction.

    A token's importance is the score of the whole sample minus the score with that token deleted.
    docs/inspection.md says what is deleted from a table, and how a tagger's spans are scored.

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
        of the output. For a tagger, the default is all predicted spans; pass a label for only its
        spans, or any one span as a `~skrnn.text.Span` or a ``(start, end, label)``.

    Examples
    --------
    >>> from skrnn import LexiconRNNClassifier
    >>> from skrnn.inspection import token_importance
    >>> model = LexiconRNNClassifier(positive=["tasty"], inverters=["never"]).fit()
    >>> token_importance(model, ["never tasty"])[0]
    [TokenScore(token='never', score=2.0), TokenScore(token='tasty', score=1.0)]
    """
    found, explanations = members(estimator, *_SUPERVISED), DisplayedRows()
    if isinstance(found[0].estimator, BiRNNSequenceTagger):
        tagger = SpanScorer(found[0])
        for i, (sample, cuts) in enumerate(tagger.samples(X)):
            scores = tagger.importance(sample, cuts, target, f"X[{i}]")
            words = [j if (w := word_of(t)) is None else w for j, t in enumerate(sample.steps)]
            explanations.append(_explanation(sample, words, scores, target, tagger.palette))
        return explanations
    return _explained(Scorer(found), X, target, MemberScorer.deletions, lambda s: s[-1] - s[:-1])


def top_features(
    model: Any, n: int = 10, X: Any = None, *, max_length: int = 3, against: bool = False
) -> TopFeatures:
    """Return the words and n-grams that most strongly indicate each class, label or output.

    The result is a `TopFeatures`: a dict from each of those to an `Explanation` of its phrases.
    With `X`, a phrase is scored by deleting it from the texts. Without `X`, the candidates are the
    words of the vocabulary. docs/inspection.md defines the scores, and those for a tagger.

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

    Examples
    --------
    >>> from skrnn import LexiconRNNClassifier
    >>> from skrnn.inspection import top_features
    >>> model = LexiconRNNClassifier(positive=["tasty"], negative=["stale"]).fit()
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
        targets, palette = tagger.labels, tagger.palette
        rankings = tagger.top_known_words(n) if X is None else tagger.top_spans(X, n)
    else:
        scorer = Scorer(found)
        if scorer.first.kind is Kind.NUMERIC:
            raise ValueError("The model was fitted on numeric sequences: it has no words to rank.")
        targets, palette = scorer.targets, scorer.palette
        joint = "" if scorer.first.tokenizer.analyzer == "char" else " "
        if X is None:
            rankings = top_known_words(scorer, n, sign)
        else:
            rankings = top_phrases(scorer, X, n, max_length, sign)
    features, (classes, is_binary) = TopFeatures(), palette
    for target, ranking in zip(targets, rankings, strict=True):
        records = (_feature(phrase, sign * score, joint) for phrase, score in ranking)
        features[target] = Explanation(records, target, classes=classes, is_binary=is_binary)
    return features


def _explained(
    scorer: Scorer, X: Any, target: Any, edits: Callable, of_tokens: Callable[[Floats], Floats]
) -> list[Explanation]:
    """`of_tokens` is given the target's score after each of the `edits`, and then with none."""
    samples, explanations = scorer.samples(X), DisplayedRows()
    for i, sample in enumerate(samples):
        require_short(len(sample.steps), scorer.first.has_encoder, f"X[{i}]")
    for sample in samples:
        scores = scorer.scores(edits, sample.steps)
        index = scorer.choose(target, scores)
        scored = scorer.tokens(sample), of_tokens(scores[:, index]), scorer.targets[index]
        explanations.append(_explanation(sample, *scored, scorer.palette))
    return explanations


def _explanation(
    sample: Sample, tokens: Iterable[Any], scores: Floats, target: Any, palette: Palette
) -> Explanation:
    records, (classes, is_binary) = map(_record, sample.steps, tokens, scores.tolist()), palette
    return Explanation(records, target, sample.text, classes=classes, is_binary=is_binary)


def _record(step: Any, token: Any, score: float) -> TokenScore:
    column = None
    if isinstance(step, TableCell):
        column, step, token = step.column, step.value, step.value
    start, end = (step.start, step.stop) if isinstance(step, Located) else (None, None)
    token = str(token) if isinstance(token, Located) else token
    return TokenScore(token, score, start, end, column)


def _feature(phrase: Phrase, score: float, joint: str) -> TokenScore:
    """Join words, including the NUL-separated ones of a lexicon entry. Ids stay a tuple."""
    column = phrase[0].column if isinstance(phrase[0], TableCell) else None
    parts = tuple(step.value if isinstance(step, TableCell) else step for step in phrase)
    if isinstance(parts[0], str):
        return TokenScore(joint.join(parts).replace("\0", joint), score, column=column)
    return TokenScore(parts if len(parts) > 1 else parts[0], score, column=column)
