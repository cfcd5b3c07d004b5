"""The outline of distillation: a teacher labels the unlabelled samples, and a student learns."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Set
from dataclasses import KW_ONLY, dataclass
from typing import Annotated, Any, ClassVar, Self

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse
from sklearn import get_config
from sklearn.base import MetaEstimatorMixin, clone
from sklearn.pipeline import Pipeline
from sklearn.utils import Tags, _safe_indexing, get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, has_fit_parameter

from skrnn._core.arrays import Array, Floats, Ints
from skrnn._core.callbacks import listed
from skrnn._core.docstrings import shared_parameters
from skrnn._core.estimator import Estimator, all_or_nothing
from skrnn._core.parameters import check_parameters, draw_seed
from skrnn._core.reporting import advance, begin_stage, warn
from skrnn._core.rules import Flag, Rule, Seed
from skrnn._input.frames import as_frame
from skrnn._input.reader import OtherKindError, Reader, materialised
from skrnn._input.rows import errors_in
from skrnn._input.sequences import Kind, Sequences
from skrnn._training.supervised import SupervisedRNN
from skrnn.text.contextual import ContextualVectors

UNLABELLED_WEIGHT = 0.25
"""The weight of a sample of which the teacher is sure. A labelled one has 1."""
_ROWS_AT_ONCE = 1024
_NOT_SAVED = "not saved"

Predictor = Annotated[Any, Rule("an estimator", lambda value: hasattr(value, "predict"))]


@dataclass(frozen=True)
class LabellingJob:
    """What a subclass needs in order to label the unlabelled samples."""

    teacher: Any
    is_frozen: bool
    """Whether the teacher came fitted, and so owes nothing to y."""
    samples: Any
    """The labelled samples, followed by the unlabelled ones."""
    labelled: Sequences
    y: Array
    unlabelled: Ints
    """Their indices in `samples`."""

    def batches(self, rows: Ints) -> Iterator[Any]:
        for start in range(0, len(rows), _ROWS_AT_ONCE):
            yield _safe_indexing(self.samples, batch := rows[start : start + _ROWS_AT_ONCE])
            advance("labelling", (batch >= len(self.y)).sum())

    def fit(self, student: Any, y: Any, certainties: Floats) -> Any:
        """Fit the student on all the samples, weighting the unlabelled ones by `certainties`."""
        weights = np.append(np.ones(len(self.y)), UNLABELLED_WEIGHT * certainties)
        return student.fit(self.samples, y, **{_weight_parameter(student): weights})


@shared_parameters("""
    y : array-like of length n_samples
        The true labels.
""")
@dataclass(repr=False, eq=False)
class Distillation(MetaEstimatorMixin, Estimator[None], ABC):
    """
    Parameters
    ----------
    estimator : estimator, default=None
        The student, whose ``fit`` must take ``sample_weight``. ``None`` is skrnn's own.
    teacher : ContextualVectors or estimator, default=None
        A `~skrnn.text.ContextualVectors` stands for the student with those ``embeddings``. An
        estimator is fitted on X and y or, if it is fitted already, used as it is, by clones too.
        With ``None`` the student teaches itself. docs/unlabelled.md says which are not saved.
    random_state : int, RandomState instance or None, default=None
        The seed, also of a student or a teacher that has none of its own.
    verbose : bool, default=False
        Whether to show a progress bar.

    Attributes
    ----------
    estimator_ : estimator
        The fitted student, which needs neither the teacher nor this wrapper.
    classes_ : ndarray
        The student's classes.
    """

    estimator: Predictor | None = None
    _: KW_ONLY
    teacher: ContextualVectors | Predictor | None = None
    random_state: Seed = None
    verbose: Flag = False

    _default: ClassVar[type[SupervisedRNN]]

    @abstractmethod
    def _teach(self, student: Any, job: LabellingJob, seed: int) -> Any:
        """The fitted student. Set `pseudo_labels_` and `confidences_` here."""

    @all_or_nothing
    def fit(self, X: Any, y: Any, *, X_unlabeled: Any = None) -> Self:
        """Let the teacher label `X_unlabeled`, and train the student on all the samples.

        Parameters
        ----------
        X : array-like of length n_samples
            The labelled samples, in any form that the student takes.
        y : array-like of length n_samples
            Their labels, likewise. -1 is an ordinary class.
        X_unlabeled : array-like, default=None
            The unlabelled samples, of the same kind as X. With none, the student is fitted alone.
        """
        if isinstance(self.teacher, str) and self.teacher == _NOT_SAVED:
            raise ValueError("The teacher was not saved. Call set_params(teacher=...) before fit.")
        check_parameters(self)
        student = self._seeded(self._student())
        _weight_parameter(student)
        own = student if isinstance(student, self._default) else self._seeded(self._default())
        own._check_parameters()
        X, y = materialised(X), listed(y)
        reader = own._reader(X)
        labelled = reader.read(self, X)
        samples, n_unlabelled = _joined(self, reader, X, labelled, X_unlabeled)
        if n_unlabelled:
            labels, rows = own._read_y(y, labelled), len(labelled) + np.arange(n_unlabelled)
            is_frozen = _is_fitted(self.teacher)
            teacher = self.teacher if is_frozen else self._new_teacher(student, own).fit(X, y)
            if isinstance(encoder := getattr(teacher, "embeddings", None), ContextualVectors):
                encoder._resize_cache()  # which a teacher that was loaded has not done
            begin_stage("labelling", n_unlabelled)
            job = LabellingJob(teacher, is_frozen, samples, labelled, labels, rows)
            self.estimator_ = self._teach(student, job, draw_seed(own.random_state))
        else:
            if self.teacher is not None:
                warn("X_unlabeled is empty, so the teacher is not used.")
            self.estimator_ = student.fit(X, y)
            self.pseudo_labels_, self.confidences_ = np.zeros(0, object), np.zeros(0)
        self.classes_: Array = self.estimator_.classes_
        return self

    def _student(self) -> Any:
        return self._default() if self.estimator is None else self.estimator

    def _seeded(self, estimator: Any) -> Any:
        estimator = clone(estimator)
        unset = (name for name, value in estimator.get_params().items() if value is None)
        seeds = [name for name in unset if name.split("__")[-1] == "random_state"]
        return estimator.set_params(**dict.fromkeys(seeds, self.random_state))

    def _new_teacher(self, student: Any, own: Any) -> Any:
        if isinstance(self.teacher, ContextualVectors):
            teacher = clone(own).set_params(embeddings=self.teacher)
        elif self.teacher is None:
            teacher = clone(student)
        else:
            return self._seeded(self.teacher)
        # The student applies these, and they would count twice.
        return teacher.set_params(**dict.fromkeys({"class_weight"} & teacher.get_params().keys()))

    def _fitted_student(self) -> Any:
        check_is_fitted(self)
        return self.estimator_

    def predict(self, X: Any) -> Array:
        """Return the student's predictions."""
        return self._fitted_student().predict(X)

    @available_if(lambda self: hasattr(self._student(), "predict_proba"))
    @shared_parameters()
    def predict_proba(self, X: Any) -> Array:
        """Return the student's probabilities, in the order of `classes_`."""
        return self._fitted_student().predict_proba(X)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the student's score."""
        return self._fitted_student().score(X, y, sample_weight=sample_weight)

    def set_params(self, **params: Any) -> Self:
        """Set parameters, as any estimator does. ``estimator__`` reaches a default student too."""
        nested = {name.split("__")[0] for name in params if "__" in name}
        if "teacher" in nested and _is_fitted(params.get("teacher", self.teacher)):
            raise ValueError("The teacher is fitted already, so its parameters have no effect.")
        if "estimator" in nested and params.get("estimator", self.estimator) is None:
            params["estimator"] = self._default()
        return super().set_params(**params)

    def __sklearn_clone__(self) -> Self:
        twin = super().__sklearn_clone__()
        return twin.set_params(teacher=self.teacher) if _is_fitted(self.teacher) else twin

    def __getstate__(self) -> dict[str, Any]:
        parts = (part for name, part in self.get_params().items() if name.startswith("teacher"))
        is_left_out = hasattr(self, "estimator_") and any(map(_holds_a_model, parts))
        return super().__getstate__() | ({"teacher": _NOT_SAVED} if is_left_out else {})

    def __sklearn_tags__(self) -> Tags:
        tags = get_tags(self._default())
        if hasattr(self.estimator, "__sklearn_tags__"):
            tags.input_tags.sparse = get_tags(self.estimator).input_tags.sparse
        return tags


def _joined(
    estimator: Any, reader: Reader, X: Any, labelled: Sequences, more: Any
) -> tuple[Any, int]:
    """X and then `more`, checked; and the size of `more`. `reader` has read X as `labelled`."""
    more = [] if more is None else materialised(more, "X_unlabeled")
    if not (more.shape[0] if sparse.issparse(more) else len(more)):
        return X, 0
    first, second = as_frame(X), as_frame(more)
    with errors_in("X_unlabeled"):
        try:
            others = reader.fitted_to(labelled).read(estimator, more)
        except OtherKindError:
            raise ValueError(f"It must be of the same kind as X: {labelled.kind.value}.") from None
        if first is not None and second is not None and first.columns == second.columns:
            return _joined_frames(first, second), len(others)
        if labelled.kind is Kind.RECORDS or sparse.issparse(X) != sparse.issparse(more):
            raise ValueError(f"It is a {type(more).__name__}, but X is a {type(X).__name__}.")
    rows: Any = [labelled.rows, others.rows]
    if labelled.kind is Kind.TABLE:
        return sparse.vstack(rows, "csr") if sparse.issparse(X) else np.vstack(rows), len(others)
    return reader.as_given(Sequences(labelled.kind, rows[0] + rows[1])), len(others)


def _joined_frames(first: nw.DataFrame, second: nw.DataFrame) -> Any:
    if first.implementation is not second.implementation:
        raise ValueError(f"It is a {second.implementation} frame, but X is {first.implementation}.")
    library, frames = nw.get_native_namespace(first), [first.to_native(), second.to_native()]
    if first.implementation.is_pyarrow():
        return library.concat_tables(frames, promote_options="permissive")
    if first.implementation.is_polars():
        return library.concat(frames, how="vertical_relaxed")
    # pandas forgets that a column is categorical if the two have different categories.
    categories = [name for name, kind in first.schema.items() if kind in (nw.Categorical, nw.Enum)]
    return library.concat(frames, ignore_index=True).astype(dict.fromkeys(categories, "category"))


def require_same_classes(of_teacher: Set[Any], of_y: Set[Any]) -> None:
    if of_teacher != of_y:
        extra, missing = sorted(of_teacher - of_y, key=str), sorted(of_y - of_teacher, key=str)
        raise ValueError(
            f"The teacher must have the classes of y, but only it has {extra!r:.200}, and only y "
            f"has {missing!r:.200}. Label a sample of each, or pass a teacher that is not fitted."
        )


def _weight_parameter(student: Any) -> str:
    if isinstance(student, Pipeline):
        prefix = "" if get_config()["enable_metadata_routing"] else f"{student.steps[-1][0]}__"
        return prefix + _weight_parameter(student[-1])
    if not has_fit_parameter(student, "sample_weight"):
        raise ValueError(f"The student's fit must take sample_weight, but {student!r} does not.")
    return "sample_weight"


def _is_fitted(teacher: Any) -> bool:
    return getattr(teacher, "classes_", None) is not None


def _holds_a_model(part: Any) -> bool:
    return _is_fitted(part) or (isinstance(part, ContextualVectors) and callable(part.model))
