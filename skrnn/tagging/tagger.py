"""BiRNNSequenceTagger: a tag for each token, and the spans that the tags encode."""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated, Any, Literal, Self

import numpy as np
from sklearn.utils import Tags

from skrnn._core.arrays import Array, Floats, Ragged, object_array
from skrnn._core.docstrings import inherit_docstring
from skrnn._core.estimator import fitted_model
from skrnn._core.parameters import check_value
from skrnn._core.rules import Finite, Fixed, Flag, Positive, Rate, one_of
from skrnn._features.base import Featurizers
from skrnn._features.feature_dicts import FeatureDicts
from skrnn._features.spelling import Spelling
from skrnn._heads.crf import CRFHead
from skrnn._input.sequences import Kind, Sequences
from skrnn._input.tags import as_tag_lists, read_tags
from skrnn._nn.stack import Stack
from skrnn._training.auto import Auto
from skrnn._training.call import Call
from skrnn._training.model import Decode, Model
from skrnn._training.networks import PerStepNetwork
from skrnn._training.supervised import SupervisedRNN
from skrnn.metrics import token_accuracy_score
from skrnn.text.contextual import ContextualVectors
from skrnn.text.highlighting import Rows, SentenceSpans
from skrnn.text.parameters import Analyzer
from skrnn.text.schemes import SCHEMES
from skrnn.text.spans import Span
from skrnn.text.tokens import Tokenizer

_AUTO_WITH_ENCODER = Auto(
    min_epochs=4,
    min_updates=400,
    learning_rate_init=0.004,
    word_dropout=(0.45, 0.45),
    hold_out_from=math.inf,
)


@inherit_docstring
@dataclass(kw_only=True, repr=False, eq=False)
class BiRNNSequenceTagger(SupervisedRNN[CRFHead]):
    """A deep bidirectional network that tags each token, with a CRF to join the tags up.

    It needs no feature functions: a word is read with its shape, prefixes and suffixes. Tokens
    may also be dicts of features, as in sklearn-crfsuite, ids, or vectors of numbers.

    Parameters
    ----------
    crf : bool, default=$
        Whether the output is a conditional random field, or a softmax at each token. Either way
        only legal sequences of tags are predicted.
    scheme : str, default=$
        How the tags encode spans: "iob1", "iob2", "ioe1", "ioe2", "iobes", "bilou", "bioe", "bmes"
        or "bmewo"; or "plain" if they do not, as parts of speech do not. "auto" tells from y. An
        invalid sequence of tags in y is read as conlleval reads it.
    span_bonus : float, default=$
        Added to the log-odds of each token's being in a span, when the tags are chosen: more
        gives recall, less precision, and 0 the likeliest path. It can be set after `fit`, and
        changes no probability or confidence.
    analyzer : {"word", "char", "whitespace"} or callable, default=$
        How a string is split at prediction. `fit` takes tokens, so it can be set afterwards.
    stop_words : "english", list of str or None, default=$
        Words to leave out of the vocabulary. They are still tagged, by their spelling.
    dropout : "auto" or float, default=$
        The share of inputs dropped at each layer. "auto" is 0.15; or 0.25 with an encoder, and 0
        for numeric input.
    word_dropout : "auto" or float, default=$
        The share of a token's features that is dropped, as they are for an unknown word. A quarter
        of that share of the tokens keeps nothing but its shape. "auto" is 0.45, or 0.65 with
        word vectors as `embeddings`, which makes the network lean on those. An encoder's vectors
        are dropped at half of this rate.
    max_iter : "auto" or int, default=$
        The most epochs. "auto" is 7 to 12, the more tags the more, or up to 100 where it takes more
        to make 1,000 updates. With an encoder it is 4, or what makes 400 updates.
    batch_size : "auto" or int, default=$
        The sequences in an update; fewer, where they would pass 16,384 tokens. "auto" is 64, or
        32 with `embeddings`; or less for a small data set, so that it still gets enough updates.
    learning_rate_init : "auto" or float, default=$
        The first learning rate. "auto" is 0.012; or 0.006 with word vectors, and 0.004 with an
        encoder.
    early_stopping : "auto" or bool, default=$
        Whether to stop by the score on held-out data, and restore the best epoch. "auto" does only
        if `X_val` is given: a tagger's F1 keeps rising after its held-out loss has turned.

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

    crf: Fixed[Flag] = True
    scheme: Fixed[Annotated[str, one_of(["auto", *SCHEMES, "plain"])]] = "auto"
    span_bonus: Finite = 0.3
    analyzer: Analyzer = "word"
    cell: Fixed[Literal["lstm", "gru", "elman"]] = "gru"
    word_dropout: Literal["auto"] | Rate = "auto"  # type: ignore[assignment]
    learning_rate: Literal["constant", "linear"] = "linear"
    learning_rate_init: Literal["auto"] | Positive = "auto"  # type: ignore[assignment]
    average: Flag = False

    _read_y = staticmethod(read_tags)

    def _auto(self, model: Model[CRFHead], call: Call) -> Auto:
        if isinstance(self.embeddings, ContextualVectors):
            return _AUTO_WITH_ENCODER
        return Auto(
            min_epochs=min(7 + model.head.n_outputs // 4, 12),
            max_batch_size=64 if self.embeddings is None else 32,
            learning_rate_init=0.012 if self.embeddings is None else 0.006,
            dropout=0.15,
            word_dropout=(0.45, 0.65),
            hold_out_from=math.inf,
        )

    def _head(self, y: Array, weights: Floats, classes: Any, earlier: CRFHead | None) -> CRFHead:
        head = CRFHead.of(y, classes, earlier, self.scheme, self.crf)
        self.classes_, self.scheme_ = head.classes, head.scheme
        return head

    def _featurizers(self, sequences: Sequences) -> Featurizers:
        if sequences.kind not in (Kind.TOKENS, Kind.FEATURES):
            return super()._featurizers(sequences)
        # An encoder's top layers blur a token into the meaning of its sentence. And at full
        # strength its vectors would fit the tags before the network had learned from spelling.
        vectors = self._pretrained(sequences.kind, depth=2 / 3, scale=0.5, dropout_share=0.5)
        if sequences.kind is Kind.FEATURES:
            return FeatureDicts(self.embedding_size), *vectors
        return Spelling(Tokenizer.from_parameters(self), self.embedding_size), *vectors

    def _network(self, stack: Stack) -> PerStepNetwork:
        return PerStepNetwork(stack)

    def fit(self, X: Any, y: Any, *, X_val: Any = None, y_val: Any = None) -> Self:
        """Train on sequences of tokens, and for each a list of as many tags.

        `X_val` and `y_val`, if given, take the place of a held-out part of X.
        """
        return self._fit(X, y, X_val=X_val, y_val=y_val)

    def partial_fit(self, X: Any, y: Any, classes: Any = None) -> Self:
        """Train for one pass. If the first y lacks some tags, list them all in `classes`."""
        return self._fit(X, y, classes=classes, partial=True)

    def predict(self, X: Any) -> Array:
        """Return the best legal tags: a 1-D object array with a list for each sequence.

        Strings are split by `analyzer` first. For a table of features, a tag for each row.
        """
        head = fitted_model(self).head
        sequences, paths = self._decode(X, partial(head.decode, span_bonus=self.span_bonus))
        if sequences.kind is Kind.TABLE:
            return self.classes_[paths.values]
        return object_array(head.tagset.tags(paths))

    def predict_proba(self, X: Any) -> Array:
        """Return each tag's marginal probability: an (n_tokens, n_tags) array for each sequence.

        For a table of features, a single array with a row for each row.
        """
        sequences, rows = self._decode(X, fitted_model(self).head.marginals)
        rows.values[...] /= rows.values.sum(axis=1, keepdims=True)  # against rounding
        return rows.values if sequences.kind is Kind.TABLE else object_array(list(rows))

    def predict_spans(self, X: Any) -> list[list[Span]]:
        """Return the `skrnn.text.Span` records that `predict` encodes, for each sequence.

        Those of a string have its character offsets. A notebook shows them highlighted.
        """
        head = fitted_model(self).head
        if head.scheme == "plain":
            raise ValueError("The tags seen at fit are plain, and encode no spans. Use predict.")
        decode = partial(head.decode_with_log_probs, span_bonus=self.span_bonus)
        sequences, rows = self._decode(X, decode)
        tokenizer = self._tokenizer() if sequences.kind is Kind.DOCUMENTS else None
        return Rows(
            self._spans(row, sequences.kind, tokenizer, decoded)
            for row, decoded in zip(sequences.rows, rows, strict=True)
        )

    def score(self, X: Any, y: Any) -> float:
        """Return token accuracy. For span F1, see `skrnn.metrics`."""
        predicted = self.predict(X)
        return token_accuracy_score(as_tag_lists(y), as_tag_lists(predicted))

    def _decode(self, X: Any, decode: Decode) -> tuple[Sequences, Ragged]:
        check_value("span_bonus", self.span_bonus, Finite)
        model, sequences = self._model, self._model.read(self, X)
        if sequences.kind is Kind.DOCUMENTS:
            model = model.with_tokenizer(self._tokenizer())
        return sequences, model.run(sequences, self._model.layers, "tokens", self.n_jobs, decode)

    def _tokenizer(self) -> Tokenizer:
        check_value("analyzer", self.analyzer, Analyzer)
        return replace(self._model.tokenizer, analyzer=self.analyzer)

    def _spans(
        self, row: Any, kind: Kind, tokenizer: Tokenizer | None, decoded: Floats
    ) -> list[Span]:
        path, marginal, conditional = decoded.T
        offsets = tokenizer.offsets(row) if tokenizer else None
        sentence = row if kind is Kind.DOCUMENTS else list(row) if kind is Kind.TOKENS else None
        spans = SentenceSpans(sentence=sentence)
        for label, start, end in self._model.head.tagset.spans(path.astype(np.int64)):
            log_prob = marginal[start] + conditional[start + 1 : end].sum()
            confidence = min(float(np.exp(log_prob)), 1.0)
            span = Span(label, start, end, confidence=confidence)
            if offsets:
                first, last = offsets[start][0], offsets[end - 1][1]
                span = span._replace(start_char=first, end_char=last, text=row[first:last])
            elif sentence:
                span = span._replace(text=" ".join(sentence[start:end]))
            spans.append(span)
        return spans

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags
