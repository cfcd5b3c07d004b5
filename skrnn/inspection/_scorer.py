"""The scores that a classifier or a regressor gives to edited samples."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np
from scipy.special import logsumexp
from sklearn.base import is_classifier

from skrnn._core.arrays import Floats
from skrnn._core.caching import cached_property
from skrnn._core.estimator import fitted_model
from skrnn._heads.sigmoid import SigmoidHead
from skrnn._input.sequences import Kind, Sequences
from skrnn._training.networks import PooledNetwork
from skrnn._training.pooled import PooledRNN
from skrnn.inspection._colours import Palette
from skrnn.inspection._deletions import leave_one_out, without
from skrnn.inspection._samples import Sample, record_of, sample_of_record, sample_of_text
from skrnn.inspection._wrappers import Member
from skrnn.text.tokens import Tokenizer
from skrnn.text.vectorizer import SequenceVectorizer

_TOKENS_AT_ONCE = 1 << 18
_SHORT = 64
"""Up to this many tokens, it is quickest to predict each edited text from the start."""
_MIN_PROBABILITY = 1e-12
"""Isotonic calibration gives exactly 0 and 1, whose log-odds are infinite."""
_TEXT = (Kind.DOCUMENTS, Kind.TOKENS)


class MemberScorer:
    """Computes the outputs of one `Member` for rows of steps.

    An immediately preceding `SequenceVectorizer` is treated as part of the model, so that the
    steps are words. Unlike ids, words are the same in every fold of an ensemble, and have offsets.
    """

    def __init__(self, member: Member) -> None:
        self.member, self.estimator, self.vectorizer = member, member.estimator, None
        self.model: Any = fitted_model(self.estimator)
        self.is_wired = not isinstance(self.estimator, PooledRNN)
        self.has_encoder = not self.is_wired and self.model.preprocessor.encoder is not None
        if not (self.is_wired or isinstance(self.model.network, PooledNetwork)):
            raise ValueError(
                "With pooling=None the model makes a prediction at every time step, so there is "
                "no single score to explain. Use gradient_flow or the hidden_states method."
            )
        kind = Kind.TOKENS if self.is_wired else self.model.reader.kind
        self.kind = Kind.TOKENS if kind in _TEXT else kind
        if kind is Kind.TABLE:
            raise ValueError("X is a table of features, which has no tokens to explain.")
        *earlier, last = member.transformers or [None]
        reads_ids = kind is Kind.IDS and self.model.reader.pad_id is None
        if (
            reads_ids
            and isinstance(last, SequenceVectorizer)
            and fitted_model(last).reader.kind in _TEXT
        ):
            self.member, self.vectorizer = replace(member, transformers=tuple(earlier)), last

    @property
    def tokenizer(self) -> Tokenizer:
        return (fitted_model(self.vectorizer) if self.vectorizer else self.model).tokenizer

    @cached_property
    def vocabulary(self) -> dict[Any, int]:
        if self.is_wired:
            return self.model.words.numbers
        return (self.vectorizer or self.estimator).vocabulary_

    def samples(self, X: Any) -> list[Sample]:
        X = self.member.transform(X)
        if self.vectorizer:
            rows = fitted_model(self.vectorizer).reader.read(self.vectorizer, X).rows
            return [self._without_stop_words(sample_of_text(row, self.tokenizer)) for row in rows]
        rows = self.model.read(self.estimator, X).rows
        if self.kind is Kind.RECORDS:
            return [sample_of_record(row, self.model.reader.types, self.tokenizer) for row in rows]
        if self.kind is Kind.TOKENS:
            return [sample_of_text(row, self.tokenizer) for row in rows]
        return list(map(Sample, rows))

    def _without_stop_words(self, sample: Sample) -> Sample:
        return Sample([step for step in sample.steps if self.tokenizer.keys([step])], sample.text)

    def row(self, steps: Any) -> Any:
        """Convert steps to a row of the model's input."""
        if self.vectorizer:
            keys = map(self.tokenizer.key, steps)
            return np.array([self.vocabulary.get(key, 0) for key in keys], np.int64)
        if self.kind is Kind.RECORDS:
            return record_of(steps, self.model.reader.types)
        return np.asarray(steps, np.int64) if self.kind is Kind.IDS else steps

    def outputs(self, rows: list[Any]) -> Floats:
        sequences = Sequences(self.kind, list(map(self.row, rows)))
        return self.model.predict(sequences, getattr(self.estimator, "n_jobs", None))

    def prefixes(self, steps: Any) -> Floats:
        """The outputs for each prefix, followed by those for the whole sample."""
        if self.is_wired:
            return self.model.running_scores(steps)
        return over_edits(self.outputs, steps, lambda steps, i: steps[: i + 1])

    def deletions(self, steps: Any) -> Floats:
        """The outputs with each step deleted, followed by those for the whole sample."""
        if not self.is_wired and len(steps) > _SHORT:
            reaches = [featurizer.reach for featurizer in self.model.featurizers]
            if None not in reaches:
                return leave_one_out(self.model, self.kind, self.row(steps), max(reaches))
        return over_edits(self.outputs, steps, without)


def over_edits(run: Callable[[list], Floats], steps: Any, edit: Callable[..., Any]) -> Floats:
    """The outputs with each step edited in turn, and then with none, a few copies at a time."""
    n = len(steps)
    size = max(_TOKENS_AT_ONCE // (getattr(steps, "size", n) + 1), 1)
    copies = (edit(steps, i) if i < n else steps for i in range(n + 1))
    return np.concatenate([run(list(islice(copies, size))) for _ in range(0, n + 1, size)])


class Scorer:
    """A score for each target: a class's or a label's log-odds, or a regressor's output."""

    def __init__(self, members: list[Member]) -> None:
        self.members = list(map(MemberScorer, members))
        self.first, calibrator = self.members[0], members[0].calibrator
        self.is_calibrated = calibrator is not None
        self.is_classifier = is_classifier(self.first.estimator)
        head = getattr(self.first.model, "head", None)
        self.has_one_class = self.is_classifier and not isinstance(head, SigmoidHead)
        self.targets = list(range(head.n_outputs)) if head else []
        self.palette = Palette()
        if self.is_classifier:
            classes = calibrator.classes if calibrator else self.first.estimator.classes_
            self.targets = classes.tolist()
            self.palette = Palette(self.targets, self.has_one_class and len(classes) == 2)

    def samples(self, X: Any) -> list[Sample]:
        X = list(X) if isinstance(X, Iterator) else X
        samples = self.first.samples(X)
        for member in self.members[1:]:
            if not all(map(_are_alike, samples, member.samples(X))):
                raise ValueError(
                    "The folds of the calibrated classifier turn X into different tokens or cell "
                    "values, so their scores cannot be combined. Calibrate with ensemble=False, "
                    "or explain a single calibrated_classifiers_[i].estimator."
                )
        return samples

    def tokens(self, sample: Sample) -> Iterable[Any]:
        """The network's input at each step. Words replace ids if each fold has its own ids."""
        member = self.first
        if member.kind is Kind.NUMERIC:
            return range(len(sample.steps))
        if member.kind is Kind.IDS and not (member.vectorizer and self.is_calibrated):
            return member.row(sample.steps).tolist()
        return sample.steps

    def scores(self, run: Callable[[MemberScorer, Any], Floats], given: Any) -> Floats:
        """(rows, targets), where `run` is a method of `MemberScorer`."""
        if self.is_calibrated:
            p = np.mean([n.member.calibrated(run(n, given)) for n in self.members], axis=0)
            return _log_odds(np.log(np.maximum(p, _MIN_PROBABILITY)))
        outputs = run(self.first, given)
        if self.first.is_wired:
            return np.hstack([0 - outputs, outputs])
        return _log_odds(outputs) if self.has_one_class else outputs

    def choose(self, target: Any, scores: Floats) -> int:
        """The target's index: by default the most probable class in the last row, or output 0."""
        if target is None:
            return int(scores[-1].argmax()) if self.is_classifier else 0
        if target in self.targets:
            return self.targets.index(target)
        if self.is_classifier:
            raise ValueError(f"target={target!r} is not one of the classes, {self.targets!r:.200}.")
        raise ValueError(
            f"target must be the index of one of the regressor's {len(self.targets)} outputs."
        )


def _are_alike(one: Sample, other: Sample) -> bool:
    if isinstance(one.steps, list):
        return one.steps == other.steps
    return np.array_equal(one.steps, other.steps, equal_nan=True)


def _log_odds(logits: Floats) -> Floats:
    """One-vs-rest log-odds. The top class is computed separately, to avoid cancellation."""
    is_top = np.arange(logits.shape[1]) == logits.argmax(axis=1)[:, None]
    shifted = logits - logits.max(axis=1, keepdims=True)
    weights = np.exp(shifted)
    others = np.log(weights.sum(axis=1, keepdims=True) - np.where(is_top, 0, weights))
    others[is_top] = logsumexp(np.where(is_top, -np.inf, shifted), axis=1)
    return shifted - others
