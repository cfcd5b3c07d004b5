"""BiRNNSequenceTagger: a tag for each token, and the spans that the tags encode."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Annotated, Any, Literal, Self, cast

from sklearn.utils import Tags

from skrnn._core.arrays import Array, Floats, object_array
from skrnn._core.docstrings import estimator_class
from skrnn._core.estimator import fitted_model
from skrnn._core.rules import Finite, Fixed, Flag, Positive, Rate, Rule, one_of
from skrnn._features.base import Featurizer
from skrnn._features.text.feature_dicts import FeatureDicts
from skrnn._features.text.known_names import KnownNames
from skrnn._features.text.spelling import Spelling
from skrnn._heads.crf import CRFHead
from skrnn._input.featured_words import have_words
from skrnn._input.reader import Reader
from skrnn._input.sequences import Kind, Sequences
from skrnn._input.tags import as_tag_lists, read_tags
from skrnn._linear.base import LinearModel
from skrnn._linear.token_window import TokenWindow, TokenWindowWithNames
from skrnn._nn.stack import Stack
from skrnn._preprocessing.base import Preprocessor
from skrnn._preprocessing.token_features import FeaturePreprocessor
from skrnn._training.model import Model
from skrnn._training.networks import PerStepNetwork
from skrnn._training.recipes import RECIPES, Problem, Recipe
from skrnn._training.samples import Samples, TrainingSet
from skrnn._training.supervised import SupervisedRNN
from skrnn._training.trainer import Config
from skrnn.metrics import span_f1_score, token_accuracy_score
from skrnn.tagging._alignment import as_sentences, read_spans
from skrnn.tagging._blend import FOLDS, SPAN_BONUS, HeldOutEmissions, prior_blend
from skrnn.tagging._decoder import Decoder
from skrnn.tagging._preprocessor import TaggerPreprocessor
from skrnn.tagging._rehearsal import with_rehearsal
from skrnn.tagging._splitter import Splitter
from skrnn.text.names import NameLists
from skrnn.text.offsets import holds_spans, read_offsets
from skrnn.text.parameters import Analyzer
from skrnn.text.schemes import SCHEMES, stripped
from skrnn.text.spans import Span
from skrnn.text.tokens import Tokenizer

Lexicon = Annotated[
    Mapping[Any, Collection], Rule("a dict of lists of names", lambda v: isinstance(v, Mapping))
]


@estimator_class("""
    X : list of lists of tokens, or list of str
        The samples: tokenised sentences or raw texts.
    y : list of lists
        Their true tags or spans, as in `fit`.
""")
class BiRNNSequenceTagger(SupervisedRNN[CRFHead]):
    """A bidirectional RNN with a CRF output layer, which predicts a tag for each token.

    It trains on lists of tokens with their tags, or on strings with spans given as character
    offsets. No feature functions are needed: each word is represented together with its shape,
    prefixes and suffixes. A token may also be a ``(word, features)`` pair, a dict of features as in
    sklearn-crfsuite, an integer id, or a numeric vector.

    Parameters
    ----------
    crf : bool, default=$
        If ``True``, the output layer is a conditional random field. If ``False``, it is a softmax
        at each token. In both cases only valid tag sequences are predicted.
    scheme : str, default=$
        How the tags encode spans: ``"iob1"``, ``"iob2"``, ``"ioe1"``, ``"ioe2"``, ``"iobes"``,
        ``"bilou"``, ``"bioe"``, ``"bmes"`` or ``"bmewo"``. Use ``"plain"`` for tags that do not
        encode spans, such as parts of speech. ``"auto"`` infers the scheme from ``y``. Invalid tag
        sequences in ``y`` are interpreted as conlleval interprets them.
    span_bonus : float, default=$
        Trades precision for recall. During decoding, it is added to a span's log-probability for
        each of its tokens and each of its two ends. Higher values favour recall, lower values
        favour precision, and 0 gives the most probable tag sequence. It can be changed after `fit`,
        and does not affect probabilities or confidences.
    lexicon : dict of lists, or None, default=$
        Lists of known names, under any keys: ``{"PER": ["Ada Lovelace", ...], ...}``. A name is a
        string or a list of tokens, and matches whole tokens, whatever their case and spacing. The
        tagger learns from `y` what a match means, and still finds names that are not listed.
    analyzer : {"auto", "word", "char", "whitespace"} or callable, default=$
        How a string is split into tokens. ``"auto"`` imitates the tokenisation of the training
        data. If `fit` was given strings, ``"auto"`` splits as ``"word"`` does, between letters and
        digits, and as finely as the spans need. It can be changed after `fit`.
    stop_words : "english", list of str or None, default=$
        Words to leave out of the vocabulary. They are still tagged, using their spelling features.
    min_count : "auto" or int, default=$
        A word or feature that occurs fewer times than this gets no embedding. ``"auto"`` is 1.
        Unless you pass 1, a word, affix or feature of only one sample is kept only as a hash.
    dropout : "auto" or float, default=$
        The fraction of each layer's inputs that is dropped in training. ``"auto"`` is 0.15, or 0.25
        with a pretrained encoder, or 0 for numeric input.
    word_dropout : "auto" or float, default=$
        The fraction of a token's features that is dropped in training, to simulate
        out-of-vocabulary words. In addition, at a quarter of this rate, a token loses every feature
        except its shape. ``"auto"`` is 0.45, or 0.65 with word vectors as `embeddings`, which makes
        the network rely more on the vectors. An encoder's vectors are dropped at half of this rate.
    max_iter : "auto" or int, default=$
        The maximum number of epochs. ``"auto"`` is 10, or 4 with a pretrained encoder. On a small
        data set it is more, up to 100, so that training makes enough updates.
    batch_size : "auto" or int, default=$
        The number of sequences in a mini-batch. A mini-batch has fewer if it would exceed 16,384
        tokens. ``"auto"`` is 64, or 32 with `embeddings`, and is reduced on a small data set so
        that training still makes enough updates.
    learning_rate_init : "auto" or float, default=$
        The initial learning rate. ``"auto"`` is 0.012, falling as 3.6 / sqrt(tokens) on a large
        data set; or 0.006 with word vectors, or 0.004 with a pretrained encoder.
    warm_start : bool, default=$
        Whether `fit` continues from the fitted weights. It keeps the span types that `y` lacks,
        and may add new tags or types. ``"auto"`` then means a learning rate of 0.003 and at least
        300 updates. If it adds none and has fewer than half as many samples as before, it trains as
        `partial_fit` does: for one epoch, unless you set `max_iter`.
    early_stopping : "auto" or bool, default=$
        Whether to stop when the validation score stops improving, and restore the best epoch's
        weights. ``"auto"`` does so only if ``X_val`` is given, because a tagger's F1 keeps
        improving after its validation loss has begun to rise.

    Attributes
    ----------
    classes_ : ndarray of shape (n_tags,)
        The tags, in the order of the columns of `predict_proba`.
    blend_ : dict
        The weights of the ``"network"`` and the ``"linear"`` model in the scores. On text they are
        fitted on held-out sentences, which calibrates the probabilities. There is no linear model
        above 30,000 tokens, or with `embeddings`.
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
    >>> texts, spans = ["Meet at 7pm.", "Meet me.", "At 10pm?"], [[(8, 11, "T")], [], [(3, 7, "T")]]
    >>> tagger.fit(texts, spans).predict(["Meet me at 9pm."])[0]
    [(11, 14, 'T')]
    """

    crf: Fixed[Flag] = True
    scheme: Fixed[Annotated[str, one_of(["auto", *SCHEMES, "plain"])]] = "auto"
    span_bonus: Finite = SPAN_BONUS
    lexicon: Fixed[Lexicon | None] = None
    analyzer: Literal["auto"] | Analyzer = "auto"  # type: ignore[assignment]
    cell: Fixed[Literal["lstm", "gru", "elman"]] = "gru"
    word_dropout: Literal["auto"] | Rate = "auto"  # type: ignore[assignment]
    learning_rate: Literal["constant", "linear"] = "linear"
    learning_rate_init: Literal["auto"] | Positive = "auto"  # type: ignore[assignment]
    average: Flag = False

    _folds = FOLDS

    @staticmethod
    def _read_y(y: Any, sequences: Sequences) -> Any:
        if sequences.kind is Kind.DOCUMENTS:
            return read_spans(sequences, y)
        tags = read_tags(y, sequences)
        return tags if sequences.kind is Kind.TABLE else object_array(stripped(tags))

    def _head(self, y: Array, weights: Floats, classes: Any, earlier: CRFHead | None) -> CRFHead:
        head = CRFHead.of(y, classes, earlier, self.scheme, self.crf)
        self.classes_, self.scheme_ = head.classes, head.scheme
        return head

    def _network(self, stack: Stack, head: CRFHead) -> PerStepNetwork:
        return PerStepNetwork(stack)

    def _preprocessor(self, reader: Reader, sequences: Sequences) -> Preprocessor:
        if (kind := sequences.kind) not in (Kind.DOCUMENTS, Kind.TOKENS, Kind.FEATURES):
            return super()._preprocessor(reader, sequences)
        needs_words = self.embeddings is not None or bool(self.lexicon)
        if kind is Kind.FEATURES and not have_words(sequences.rows, needs_words):
            self._encoder(kind)  # which refuses tokens that have no words
            return FeaturePreprocessor()
        analyzer = "word" if self.analyzer == "auto" else self.analyzer
        tokenizer = replace(Tokenizer.from_parameters(self), analyzer=analyzer)
        # An encoder's top layers represent the sentence more than the token.
        encoder = self._encoder(Kind.TOKENS, depth=2 / 3)
        # The finer the tokens of strings, the more span boundaries align with them.
        splitter = Splitter(is_fine=kind is Kind.DOCUMENTS)
        return TaggerPreprocessor(tokenizer, encoder, kind is Kind.FEATURES, splitter)

    def _as_sequences(
        self, samples: Samples, preprocessor: Preprocessor, earlier: Model | None
    ) -> Samples:
        if samples.sequences.kind is Kind.DOCUMENTS:
            texts, head = samples.sequences.rows, earlier.head if earlier else None
            documents = cast(TaggerPreprocessor, preprocessor).documents(texts, self.analyzer)
            samples = as_sentences(samples, documents, head, self.scheme)
        n_given = len(samples.y)
        if earlier and samples.purpose == "fit":
            is_small = self._history.is_small_warm_start(n_given)
            samples = with_rehearsal(samples, self._decoder(), is_small)
        self._rehearses = len(samples.y) > n_given
        return samples

    def _featurizers(self, model: Model[CRFHead], sequences: Sequences) -> list[Featurizer]:
        preprocessor, size = model.preprocessor, self.embedding_size
        if isinstance(preprocessor, TaggerPreprocessor):
            # At full scale, an encoder's vectors would fit the tags before spelling was learned.
            vectors = self._vectors(Kind.TOKENS, scale=0.5, dropout_scale=0.5)
            dicts = [FeatureDicts(size, is_beside_words=True)] if preprocessor.has_features else []
            tokenizer = preprocessor.tokenizer
            names = [KnownNames(NameLists.of(self.lexicon, tokenizer))] if self.lexicon else []
            return [Spelling(tokenizer, size), *names, *vectors, *dicts]
        if self.lexicon:
            raise ValueError(
                f"The names in lexicon are matched to words, but X holds {sequences.kind.value}. "
                "Pass strings, lists of words or (word, features) pairs, or leave lexicon=None."
            )
        usual, has_dicts = super()._featurizers(model, sequences), sequences.kind is Kind.FEATURES
        return [FeatureDicts(size, is_beside_words=False)] if has_dicts else usual

    def _recipe(self, model: Model[CRFHead], data: Problem) -> Recipe:
        name = "tagger with word vectors" if data.has_pretrained_vectors else "tagger"
        recipe = RECIPES["tagger with an encoder" if model.preprocessor.encoder else name]
        if data.adds_outputs or self._rehearses:  # at the usual rate, the network would forget
            max_iter = recipe.max_iter if data.adds_outputs else 2
            return replace(recipe, learning_rate_init=0.003, min_updates=300, max_iter=max_iter)
        if _is_small(data.n_steps, data.n_outputs):
            # Further updates would only memorise the words.
            if data.has_pretrained_vectors:
                return replace(recipe, min_updates=300)
            if model.linear_models:
                return replace(recipe, min_updates=100)
        return recipe

    def _linear_models(self, model: Model[CRFHead], sequences: Sequences) -> list[LinearModel]:
        """It would outvote pretrained vectors on the very words that only they know."""
        known = model.featurizer(KnownNames)
        linear = TokenWindowWithNames(names=known.names) if known else TokenWindow()
        return [linear] if _reads_text(model) and self.embeddings is None else []

    def _model_for(
        self, samples: Samples, reader: Reader, preprocessor: Preprocessor, earlier: Model | None
    ) -> Model[CRFHead]:
        model = super()._model_for(samples, reader, preprocessor, earlier)
        return model if earlier else replace(model, blend=prior_blend(bool(model.linear_models)))

    def _needs_linear_models(self, data: Problem, config: Config) -> bool:
        """A stream is likely to grow too large for it."""
        if config.is_incremental and not self._history.n_rows:
            return False
        n_rows = self._history.with_rows(data.n_rows, config.is_incremental, None).n_rows
        return _is_small(n_rows * data.n_steps / data.n_rows, data.n_outputs)

    def _needs_held_out_scores(self, model: Model[CRFHead]) -> bool:
        """A warm start's model may have seen the sentences that would measure it."""
        return _reads_text(model) and not self._history.n_rows

    def _measured(
        self, model: Model[CRFHead], data: TrainingSet, held: HeldOutEmissions
    ) -> dict[str, Any]:
        return {"_model": replace(model, blend=held.best_blend())}

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, *, X_val: Any = None, y_val: Any = None
    ) -> Self:
        """Train on sequences of tokens and their tags, or on strings and their spans.

        Parameters
        ----------
        y : list of lists
            For a list of tokens, one tag per token, with ``None`` where the tag is unknown. For a
            string, its spans, as ``(start, end, label)`` tuples of character offsets, dicts with
            those keys, or `skrnn.text.Span` records.
        sample_weight : array-like of shape (n_samples,), default=None
            Sample weights. A weight of n is equivalent to n copies of the sample.
        X_val, y_val : list, default=None
            A validation set, in either of the forms of `X` and `y`, used instead of splitting one
            off the training data.
        """
        return self._fit(X, y, sample_weight, X_val, y_val)

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Train for one epoch on the given samples, continuing from the current weights.

        Parameters
        ----------
        classes : array-like, default=None
            All tags or, if `X` holds strings, all span labels. Needed on the first call if its `y`
            does not contain them all.
        """
        return self._fit(X, y, sample_weight, classes=classes, partial=True)

    def predict(self, X: Any) -> Array:
        """Return an object array with each sample's best valid sequence of tags, as a list.

        A string's tags belong to the tokens that `tokenize` returns. If the tagger was last fitted
        on strings, a string gets a list of ``(start, end, label)`` spans instead. For a 2-D table
        of features, the array holds one tag per row.
        """
        sequences = fitted_model(self).read(self, X)
        preprocessor = cast(TaggerPreprocessor, self._model.preprocessor)
        if sequences.kind is Kind.DOCUMENTS and preprocessor.saw_offsets:
            return object_array(read_offsets(self._decoder().spans(sequences), "y"))
        return self._decoder().tags(sequences)

    def predict_proba(self, X: Any) -> Array:
        """Return an object array of each sample's marginals, with shape (n_tokens, n_tags).

        These are the probabilities of each tag at each token, in the order of `classes_`. For a
        2-D table of features, the result is a single array of shape (n_samples, n_tags).
        """
        sequences = fitted_model(self).read(self, X)
        rows = self._decoder().run(sequences, self._model.predict_steps, self._model.head.marginals)
        rows.values[...] /= rows.values.sum(axis=1, keepdims=True)  # corrects rounding errors
        return rows.values if sequences.kind is Kind.TABLE else object_array(list(rows))

    def predict_spans(self, X: Any) -> list[list[Span]]:
        """Return for each sample a list of the spans that `predict` encodes.

        They are `skrnn.text.Span` records, with positions, confidences and, for a string, character
        offsets. A notebook displays them as highlighted text.
        """
        return self._decoder().spans(fitted_model(self).read(self, X))

    def tokenize(self, text: str) -> list[tuple[str, int, int]]:
        """Split a string into the tokens that get tags, as a list of ``(token, start, end)``.

        Parameters
        ----------
        text : str
            The text to split. ``start`` and ``end`` are character offsets in it.
        """
        if not isinstance(text, str):
            raise TypeError(f"text must be a string; got {type(text).__name__}.")
        (document,) = self._decoder().documents(self._model.read(self, [text]).rows)
        return [(str(t), *at) for t, at in zip(document.tokens, document.bounds, strict=True)]

    def hidden_states(self, X: Any) -> Array:
        """Return an object array of the top layer's hidden states in each sample.

        Each has shape (n_tokens, n_directions * hidden_size), with the forward units first.
        """
        model = fitted_model(self)
        return object_array(list(self._decoder().run(model.read(self, X), model.hidden_states)))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return token accuracy for tags, or exact-match span F1 for strings with spans.

        These are `skrnn.metrics.token_accuracy_score` and `skrnn.metrics.span_f1_score`.
        """
        sequences, y = fitted_model(self).read(self, X), list(y)
        if sequences.kind is Kind.DOCUMENTS and holds_spans(y):
            spans, found = read_spans(sequences, y), self._decoder().spans(sequences)
            return span_f1_score(spans, found, sample_weight=sample_weight)
        true, predicted = as_tag_lists(y), as_tag_lists(self._decoder().tags(sequences))
        return token_accuracy_score(true, predicted, sample_weight=sample_weight)

    def _decoder(self) -> Decoder:
        return Decoder(fitted_model(self), self.analyzer, self.span_bonus, self.n_jobs)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


def _is_small(n_tokens: float, n_states: int) -> bool:
    """With more tokens, the linear model adds too little to pay for its time. It holds every
    token's scores at once, so their number is limited too."""
    return n_tokens <= FOLDS.max_for_folds and n_tokens * n_states <= 1 << 20


def _reads_text(model: Model[CRFHead]) -> bool:
    return isinstance(model.preprocessor, TaggerPreprocessor | FeaturePreprocessor)
