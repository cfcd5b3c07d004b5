"""BiRNNSequenceTagger: a tag for each token, and the spans that the tags spell."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from itertools import chain
from numbers import Real
from typing import Any, ClassVar, Literal, Self

import numpy as np
from scipy.sparse import issparse
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from skrnn._core.arrays import Array, Floats
from skrnn._core.docstrings import inherit_docstring
from skrnn._core.parameters import Count, Finite, Flag, Positive, Rate, check_value
from skrnn._core.ragged import Ragged, object_array
from skrnn._input.labels import checked_labels
from skrnn._input.rows import is_sequence, misfit
from skrnn._input.sequences import Kind, Sequences
from skrnn._nn.crf import Chain, Posterior, viterbi
from skrnn._nn.packing import PackedBatch
from skrnn._training.encoders import Encoder, load_pretrained, new_encoder
from skrnn._training.examples import Examples, require_one_each
from skrnn._training.supervised import SupervisedRNN
from skrnn.metrics import token_accuracy_score
from skrnn.tagging._encoders import FeatureEncoder, SpellingEncoder
from skrnn.tagging._network import Decode, TaggerNetwork
from skrnn.tagging._tagset import TagSet, infer
from skrnn.text.highlighting import Rows, SentenceSpans
from skrnn.text.schemes import OUTSIDE
from skrnn.text.spans import Span
from skrnn.text.tokens import Tokenizer


@inherit_docstring
@dataclass(kw_only=True, repr=False, eq=False)
class BiRNNSequenceTagger(SupervisedRNN):
    """A deep bidirectional network that tags each token, with a CRF to join the tags up.

    It needs no feature functions: a word is read with its shape, prefixes and suffixes. Tokens
    may also be dicts of features, as in sklearn-crfsuite, ids, or vectors of numbers.

    Parameters
    ----------
    crf : bool, default=$
        Whether the output is a conditional random field, or a softmax at each token. Either way
        only legal sequences of tags are predicted.
    scheme : {"auto", "iob1", "iob2", "iobes", "bilou", "plain"}, default=$
        How the tags spell spans; "plain" if they do not, as parts of speech do not. "auto" tells
        from y. A span that is misspelt in y is read as conlleval reads it.
    span_bonus : float, default=$
        Added to the log-odds of each token's being in a span, when the tags are chosen: more
        gives recall, less precision, and 0 the likeliest path. It can be set after `fit`, and
        changes no probability or confidence.
    analyzer : {"word", "char", "whitespace"} or callable, default=$
        How a string is split at prediction. `fit` takes tokens only, since tags need them.
    stop_words : "english", list of str or None, default=$
        Words to leave out of the vocabulary. They are still tagged, by their spelling.
    dropout : "auto" or float, default=$
        The share of inputs dropped at each layer. "auto" is 0.15, or 0 for numeric input.
    word_dropout : "auto" or float, default=$
        The share of a token's features that is dropped, as they are for an unknown word. A quarter
        of that share of the tokens keeps nothing but its shape. "auto" is 0.45, or 0.65 with
        `embeddings`, which makes the network lean on those.
    max_iter : "auto" or int, default=$
        The most epochs. "auto" is 10, or up to 100 where it takes more to make 1,000 updates.
    early_stopping : "auto" or bool, default=$
        Whether to stop by the score on held-out data, and restore the best epoch. "auto" does only
        if `X_val` is given: a tagger's F1 goes on rising after its held-out loss has turned.

    Attributes
    ----------
    classes_ : ndarray of shape (n_tags,)
        The tags, in the order of the columns of `predict_proba`.
    scheme_ : str
        The scheme in which tags are predicted.

    Examples
    --------
    >>> from skrnn import BiRNNSequenceTagger
    >>> X = [["Ann", "saw", "New", "York"], ["Bob", "left", "Oslo"], ["Ann", "left", "Bob"]]
    >>> y = [["B-PER", "O", "B-LOC", "I-LOC"], ["B-PER", "O", "B-LOC"], ["B-PER", "O", "B-PER"]]
    >>> tagger = BiRNNSequenceTagger(random_state=0).fit(X, y)
    >>> tagger.predict([["Bob", "saw", "Oslo"]])[0]
    ['B-PER', 'O', 'B-LOC']
    >>> [(span.label, span.text) for span in tagger.predict_spans(["Bob saw New York"])[0]]
    [('PER', 'Bob'), ('LOC', 'New York')]
    """

    crf: Flag = True
    scheme: Literal["auto", "iob1", "iob2", "iobes", "bilou", "plain"] = "auto"
    span_bonus: Finite = 0.3
    hidden_size: Count = 80
    word_dropout: Literal["auto"] | Rate = "auto"  # type: ignore[assignment]
    learning_rate: Literal["constant", "linear"] = "linear"
    learning_rate_init: Positive = 0.008
    average: Flag = False

    _model_class = TaggerNetwork
    _TEXT_DROPOUT: ClassVar[float] = 0.15
    _AUTO_EPOCHS: ClassVar[int] = 10
    _FIXED_ONCE_FITTED: ClassVar[tuple[str, ...]] = (
        *SupervisedRNN._FIXED_ONCE_FITTED,
        "crf",
        "scheme",
    )

    def fit(self, X: Any, y: Any, *, X_val: Any = None, y_val: Any = None) -> Self:
        """Train on sequences of tokens, and for each a list of as many tags.

        `X_val` and `y_val`, if given, take the place of a held-out part of X.
        """
        self._learn(X, y, partial=False, X_val=X_val, y_val=y_val)
        return self

    def partial_fit(self, X: Any, y: Any, classes: Any = None) -> Self:
        """Train for one pass. If the first y lacks some tags, list them all in `classes`."""
        self._learn(X, y, partial=True, classes=classes)
        return self

    def predict(self, X: Any) -> Array:
        """Return the best legal tags: a 1-D object array with a list for each sequence.

        Strings are split by `analyzer` first. For a table of features, a tag for each row.
        """
        sequences = self._read(X)
        paths = self._model.decoded(sequences, self._path_finder(), self.n_jobs)
        if sequences.kind is Kind.TABLE:
            return self.classes_[paths.values]
        return object_array(self._model.tagset.tags(paths))

    def predict_proba(self, X: Any) -> Array:
        """Return each tag's marginal probability: an (n_tokens, n_tags) array for each sequence.

        For a table of features, a single array with a row for each row.
        """
        sequences = self._read(X)
        tagset = self._model.tagset
        rows = self._model.decoded(
            sequences, lambda *scores: tagset.tag_marginals(Posterior(*scores)), self.n_jobs
        )
        rows.values[...] /= rows.values.sum(axis=1, keepdims=True)  # against rounding
        return rows.values if sequences.kind is Kind.TABLE else object_array(list(rows))

    def predict_spans(self, X: Any) -> list[list[Span]]:
        """Return the `skrnn.text.Span` records that `predict` spells, for each sequence.

        Those of a string have its character offsets. A notebook shows them highlighted.
        """
        sequences = self._read(X)
        if self.scheme_ == "plain":
            raise ValueError("The tags seen at fit are plain, and spell no spans. Use predict.")
        decode = partial(_path_and_its_odds, self._path_finder())
        rows = self._model.decoded(sequences, decode, self.n_jobs)
        return Rows(
            self._spans(row, sequences.kind, *decoded.T)
            for row, decoded in zip(sequences.rows, rows, strict=True)
        )

    def score(self, X: Any, y: Any) -> float:
        """Return token accuracy. For span F1, see `skrnn.metrics`."""
        predicted = self.predict(X)
        return token_accuracy_score(self._as_rows(y), self._as_rows(predicted))

    def _path_finder(self) -> Decode:
        check_value("span_bonus", self.span_bonus, Finite)
        penalty = np.float32(self.span_bonus) * (self._model.tagset.roles == OUTSIDE)
        return lambda chain, emissions, batch: viterbi(chain, emissions - penalty, batch)

    def _spans(
        self, row: Any, kind: Kind, path: Floats, alone: Floats, given: Floats
    ) -> list[Span]:
        offsets = self._model.encoder.tokenizer.offsets(row) if kind is Kind.DOCUMENTS else None
        sentence = row if kind is Kind.DOCUMENTS else list(row) if kind is Kind.TOKENS else None
        spans = SentenceSpans(sentence=sentence)
        for label, start, end in self._model.tagset.spans(path.astype(np.int64)):
            confidence = min(float(np.exp(alone[start] + given[start + 1 : end].sum())), 1.0)
            span = Span(label, start, end, confidence=confidence)
            if offsets:
                first, last = offsets[start][0], offsets[end - 1][1]
                span = span._replace(start_char=first, end_char=last, text=row[first:last])
            elif sentence:
                span = span._replace(text=" ".join(sentence[start:end]))
            spans.append(span)
        return spans

    def _read(self, X: Any) -> Sequences:
        check_is_fitted(self)
        reader = self._model.reader
        return _dense(reader.read(self, X, Kind.DOCUMENTS if reader.kind is Kind.TOKENS else None))

    def _checked_y(self, y: Any, sequences: Sequences) -> Array:
        if sequences.kind is Kind.DOCUMENTS:
            raise ValueError(
                "X holds strings, but tags belong to tokens. Pass each sentence as a list of "
                "tokens, such as skrnn.text.tokenize(text) or text.split()."
            )
        if _dense(sequences).kind is Kind.TABLE:
            y = require_one_each(self, y, sequences)
            if is_sequence(y[0]) and len(y[0]) > 1:
                raise ValueError(
                    "X is a table, which is read as one step a row, but y has several tags a row. "
                    "Pass input_type='tokens' if X holds token ids, or 'series' if it holds values."
                )
            return checked_labels(y)
        y = require_one_each(self, _lists_of_tags(y) if isinstance(y, Iterable) else y, sequences)
        for i, (tokens, tags) in enumerate(zip(sequences.rows, y, strict=True)):
            if len(tokens) != len(tags):
                raise ValueError(
                    f"X[{i}] has {len(tokens)} tokens but y[{i}] has {len(tags)} tags."
                )
        return object_array(y)

    @staticmethod
    def _as_rows(y: Any) -> Array:
        """A table's y has one tag a row, and so one a sequence."""
        return object_array([tags if is_sequence(tags) else [tags] for tags in y])

    def _note_targets(self, y: Array, classes: Any, is_first: bool, partial: bool) -> None:
        also = np.zeros(0) if classes is None else checked_labels(classes)
        if is_first:
            scheme = self.scheme if is_sequence(y[0]) else "plain"
            self.classes_, self.scheme_ = infer(self._as_rows(y), also, scheme)
        elif not set(also.tolist()) <= set(self.classes_.tolist()):
            raise ValueError(f"classes={also} has more tags than before: {self.classes_}.")

    def _targets(self, y: Array) -> Ragged:
        paths, known = TagSet(self.classes_, self.scheme_).paths(self._as_rows(y))
        if not known.all():
            raise ValueError(
                f"y[{known.argmin()}] is {y[known.argmin()]!r:.200}, which needs a tag that the "
                f"network was not made for: it has {self.classes_.tolist()!r:.200}. List every tag "
                "in classes= on the first call to partial_fit."
            )
        return paths

    def _row_weights(self, y: Array, sample_weight: Any, partial: bool) -> Floats:
        has_tags = np.array([len(tags) > 0 for tags in self._as_rows(y)], float)
        if not has_tags.any():
            raise ValueError("Every sequence in X is empty.")
        return has_tags

    def _validation_weights(self, y: Array) -> Floats:
        """A sentence with a tag that training lacks has no finite loss, and is left out."""
        paths, known = TagSet(self.classes_, self.scheme_).paths(self._as_rows(y))
        return 1.0 * (known & (paths.lengths > 0))

    def _should_hold_out(self, n_rows: int) -> bool:
        return self.early_stopping != "auto" and bool(self.early_stopping)

    def _word_dropout_rate(self) -> float:
        if isinstance(self.word_dropout, str):
            return 0.45 if self.embeddings is None else 0.65
        return self.word_dropout

    def _new_encoder(self, sequences: Sequences) -> Encoder:
        if sequences.kind not in (Kind.TOKENS, Kind.FEATURES):
            return new_encoder(self, sequences)
        pretrained = load_pretrained(self.embeddings, sequences.kind)
        if sequences.kind is Kind.FEATURES:
            return FeatureEncoder()
        return SpellingEncoder(Tokenizer.from_parameters(self), pretrained)

    def _new_network(self, examples: Examples, **parts: Any) -> TaggerNetwork:
        return TaggerNetwork(classes=self.classes_, scheme=self.scheme_, crf=self.crf, **parts)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


def _lists_of_tags(y: Iterable[Any]) -> list[Any]:
    rows = [np.asarray(row).tolist() if hasattr(row, "dtype") else row for row in y]
    for i, tags in enumerate(rows):
        if not is_sequence(tags):
            raise ValueError(
                f"y[{i}] is {tags!r:.60}, but y must have a list of tags for each sequence, as in "
                "[['B-LOC', 'O'], ['O']]."
            )
    if not all(issubclass(each, str) for each in set(map(type, chain.from_iterable(rows)))):
        are_strings = any(isinstance(tag, str) for tag in chain.from_iterable(rows))
        for i, tags in enumerate(rows):
            for j, tag in enumerate(tags):
                is_whole = isinstance(tag, Real | np.bool_) and float(tag).is_integer()
                if not (isinstance(tag, str) if are_strings else is_whole):
                    raise misfit(j, tag, "a tag (all strings, or all whole numbers)", f"y[{i}]")
    return rows


def _dense(sequences: Sequences) -> Sequences:
    if issparse(sequences.rows):
        raise ValueError("X is a sparse matrix, which has no tokens to tag. Pass lists of tokens.")
    return sequences


def _path_and_its_odds(find: Decode, chain: Chain, emissions: Floats, batch: PackedBatch) -> Floats:
    path = find(chain, emissions, batch)
    return np.column_stack([path, *Posterior(chain, emissions, batch).along(path)])
