"""DistillationTagger: a small tagger that learns from a teacher's tags."""

from typing import Any

import numpy as np

from skrnn._core.arrays import Array, object_array
from skrnn._core.docstrings import estimator_class
from skrnn._heads.scheme_inference import infer_scheme
from skrnn._input.sequences import Kind
from skrnn._input.tags import as_tag_lists
from skrnn.semi_supervised._base import Distillation, LabellingJob, require_same_classes
from skrnn.tagging.tagger import BiRNNSequenceTagger
from skrnn.text.offsets import read_offsets
from skrnn.text.schemes import Notation
from skrnn.text.spans import Span


@estimator_class()
class DistillationTagger(Distillation):
    """A tagger that learns from a few labelled samples and a teacher's tags for many more.

    The default student is a `~skrnn.BiRNNSequenceTagger`. It takes lists of tokens with their tags,
    or strings with their spans. See docs/unlabelled.md.

    Attributes
    ----------
    pseudo_labels_ : ndarray of shape (n_unlabeled,), dtype object
        The list of tags, or of ``(start, end, label)`` spans, given to each unlabelled sample.
    confidences_ : ndarray of shape (n_unlabeled,)
        The teacher's probability for the tag of the sample's least certain token.

    Examples
    --------
    >>> from skrnn.semi_supervised import DistillationTagger
    >>> texts, spans = ["Meet at 7pm.", "Meet me.", "At 10pm?"], [[(8, 11, "T")], [], [(3, 7, "T")]]
    >>> tagger = DistillationTagger(random_state=0).fit(texts, spans, X_unlabeled=["Eat at 9pm."])
    >>> tagger.pseudo_labels_[0]
    [(7, 10, 'T')]
    """

    _default = BiRNNSequenceTagger

    def _teach(self, student: Any, job: LabellingJob, seed: int) -> Any:
        teacher, are_strings = job.teacher, job.labelled.kind is Kind.DOCUMENTS
        if self.teacher is not None and hasattr(teacher, "classes_"):
            _check_tags(teacher, job.y, are_strings, getattr(student, "scheme", "auto"))
        predict = getattr(teacher, "predict_spans" if are_strings else "predict", teacher.predict)
        labels, confidences = list[Any](), list[float]()
        for X in job.batches(job.unlabelled):
            labels += read_offsets(predict(X), "y") if are_strings else list(predict(X))
            if hasattr(teacher, "predict_proba"):
                confidences += [p.max(axis=-1).min(initial=1) for p in teacher.predict_proba(X)]
        self.pseudo_labels_ = object_array(labels)
        self.confidences_ = np.array(confidences or np.ones(len(labels)), float)
        return job.fit(student, [*job.y, *labels], self.confidences_)

    def predict_spans(self, X: Any) -> list[list[Span]]:
        """Return the student's spans, with their positions and confidences."""
        return self._fitted_student().predict_spans(X)


def _check_tags(teacher: Any, y: Array, are_spans: bool, scheme: str) -> None:
    """A few sentences may lack a tag such as I-LOC, so only the types of spans must be the same."""
    notation = Notation.of(theirs := np.asarray(teacher.classes_).tolist())

    def types(tags: list[Any]) -> set[Any]:
        return {(notation.split(tag) or ("", tag))[1] for tag in tags} - {""}

    if are_spans:
        return require_same_classes(types(theirs), {span[2] for row in y for span in row} - {None})
    ours, of_y = infer_scheme(as_tag_lists(y), [], scheme)
    if scheme == "auto" and getattr(teacher, "scheme_", of_y) != of_y:
        raise ValueError(f"The teacher's scheme is {teacher.scheme_!r}, but y's is {of_y!r}.")
    return require_same_classes(types(theirs), types(ours.tolist()))
