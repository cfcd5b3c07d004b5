"""Which tokens make a tagger predict a span.

Deleting a token would shift or shorten the span. So each token is masked instead: it keeps its
position, but is replaced by an out-of-vocabulary token.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from functools import partial
from itertools import chain, pairwise
from typing import Any

import numpy as np

from skrnn._core.arrays import Floats, Ints, Ragged
from skrnn._core.estimator import fitted_model
from skrnn._core.rules import is_whole
from skrnn._input.sequences import Kind, Sequences
from skrnn._nn.crf import Posterior, span_log_prob
from skrnn._nn.layer import Context
from skrnn.inspection._colours import Palette
from skrnn.inspection._phrases import MAX_CANDIDATES, PRIOR_TEXTS, Phrase, Ranking, best_of
from skrnn.inspection._samples import Sample, require_short
from skrnn.inspection._scorer import over_edits
from skrnn.inspection._wrappers import Member
from skrnn.text._encoders.texts import Located, located
from skrnn.text.schemes import BEGIN, END, INSIDE, SINGLE
from skrnn.text.spans import Span

MASK = "\ufffd"
_MOST_LOG_PROBABILITY = -1e-12


class SpanScorer:
    def __init__(self, member: Member) -> None:
        self.member, self.tagger = member, member.estimator
        self.model = fitted_model(self.tagger)
        self.has_encoder = self.model.preprocessor.encoder is not None
        self.kind, self.tagset = self.model.reader.kind, self.model.head.tagset
        if self.kind in (Kind.NUMERIC, Kind.TABLE):
            raise ValueError(
                f"The tagger was fitted on {self.kind.value}, so there are no tokens to explain."
            )
        labelled = (state for state in self.tagset.states if state[0] in (BEGIN, SINGLE))
        self.labels = list(dict.fromkeys(label for _, label in labelled))
        self.palette = Palette(self.labels)

    def samples(self, X: Any) -> Iterator[tuple[Sample, list[int]]]:
        """Each sample with the boundaries of its sentences, which are tagged separately."""
        sequences = self.model.read(self.tagger, self.member.transform(X))
        if sequences.kind is not Kind.DOCUMENTS:
            yield from ((Sample(list(row)), [0, len(row)]) for row in sequences.rows)
            return
        for document in self.model.preprocessor.documents(sequences.rows, self.tagger.analyzer):
            tokens = located(document.tokens, document.text, document.bounds)
            yield Sample(tokens, document.text), document.cuts()

    def importance(self, sample: Sample, cuts: list[int], target: Any, name: str) -> Floats:
        """How much masking each token lowers the summed log-odds of the target spans."""
        scores, given = np.zeros(len(sample.steps)), self._given_span(sample, cuts, target, name)
        sentences = [sample.steps[first:stop] for first, stop in pairwise(cuts)]
        decode = partial(self.model.head.decode, span_bonus=self.tagger.span_bonus)
        for first, tokens, path in zip(cuts, sentences, self._run(sentences, decode), strict=False):
            if given is None:
                spans = [s for s in self.tagset.spans(path) if target is None or s[0] == target]
            elif first <= given.start < first + len(tokens):
                spans = [(given.label, given.start - first, given.end - first)]
                path[given.start - first : given.end - first] = self._states(given)
            else:
                continue
            if spans:
                require_short(len(tokens), self.has_encoder, f"A sentence of {name}")
                log_odds = self._log_odds_masked(tokens, path, spans)
                scores[first : first + len(tokens)] = log_odds[-1] - log_odds[:-1]
        return scores

    def _given_span(self, sample: Sample, cuts: list[int], target: Any, name: str) -> Span | None:
        """The single span that `target` specifies, or None if `target` is a label or None."""
        if isinstance(target, Span):
            span = target
        elif isinstance(target, tuple) and len(target) == 3 and all(map(is_whole, target[:2])):
            span = _in_tokens(Span(target[2], *target[:2]), sample)
        elif target is None or target in self.labels:
            return None
        else:
            span = Span(target, 0, 0)
        if span.label not in self.labels:
            raise ValueError(
                f"target={target!r:.200} must be one of the labels {self.labels!r:.200}, or a Span "
                "or (start, end, label) with one of them."
            )
        if not any(first <= span.start < span.end <= stop for first, stop in pairwise(cuts)):
            raise ValueError(f"target={target!r:.200} is not within one sentence of {name}.")
        return span

    def _states(self, span: Span) -> list[int]:
        length = span.end - span.start
        roles = [SINGLE] if length == 1 else [BEGIN, *[INSIDE] * (length - 2), END]
        if not {(role, span.label) for role in roles} <= set(self.tagset.states):
            raise ValueError(
                f"The tagger has no tags for a {span.label!r} span of {length} tokens."
            )
        return [self.tagset.states.index((role, span.label)) for role in roles]

    def _log_odds_masked(self, tokens: list[Any], path: Ints, spans: list[Any]) -> Floats:
        """The spans' summed log-odds with each token masked, followed by that with no mask."""
        n = len(tokens)

        def along_path(scores: Floats, ctx: Context) -> Floats:
            posterior = Posterior(self.model.head.chain(ctx.weights), scores, ctx.batch)
            return np.column_stack(posterior.path_log_probs(path[ctx.batch.tokens % n]))

        def log_odds(rows: list[Any]) -> Floats:
            along = self._run(rows, along_path).values.reshape(len(rows), n, 2)
            of_spans = [span_log_prob(along, start, end) for _, start, end in spans]
            log_p = np.minimum(of_spans, _MOST_LOG_PROBABILITY)
            return np.sum(log_p - np.log(-np.expm1(log_p)), axis=0)

        return over_edits(log_odds, tokens, lambda x, i: [*x[:i], _masked(x[i]), *x[i + 1 :]])

    def top_spans(self, X: Any, n: int) -> list[Ranking]:
        """For each label, the phrases most confidently and most often predicted as its spans."""
        sentences = [s.steps[i:j] for s, cuts in self.samples(X) for i, j in pairwise(cuts)]
        words = [tuple(map(word_of, sentence)) for sentence in sentences]
        if any(word is None for word in chain(*words)):
            raise ValueError("The tokens of X have features but no words, and so no phrases.")
        found = self._confidences(sentences, words)
        lengths, counts = {len(phrase) for phrase in found}, Counter[Phrase]()
        for row in words:
            phrases = (row[i : i + k] for k in lengths for i in range(len(row) - k + 1))
            counts.update(phrase for phrase in phrases if phrase in found)
        return self._ranked({p: sums / (counts[p] + PRIOR_TEXTS) for p, sums in found.items()}, n)

    def top_known_words(self, n: int) -> list[Ranking]:
        """For each label, the vocabulary words most confidently given that label on their own."""
        if self.kind is Kind.FEATURES:
            raise ValueError(
                "The tagger was fitted on token features, so words cannot be scored on their "
                "own. Pass X= to rank the spans that it predicts there."
            )
        words = [(word,) for word in self.tagger.vocabulary_][:MAX_CANDIDATES]
        best = self._confidences(list(map(list, words)), words)
        if self.kind is Kind.TOKENS and self.model.tokenizer.lowercase:
            capitalised = self._confidences([[word.capitalize()] for (word,) in words], words)
            best |= {word: np.maximum(p, best.get(word, 0)) for word, p in capitalised.items()}
        return self._ranked(best, n)

    def _confidences(self, sentences: list[Any], words: list[Phrase]) -> dict[Phrase, Floats]:
        """For each phrase that is found as a span, the sum of its confidences under each label."""
        sums: dict[Phrase, Floats] = defaultdict(lambda: np.zeros(len(self.labels)))
        decode = partial(self.model.head.decode_with_log_probs, span_bonus=self.tagger.span_bonus)
        for row, decoded in zip(words, self._run(sentences, decode), strict=True):
            for span in self.model.head.spans(decoded):
                sums[row[span.start : span.end]][self.labels.index(span.label)] += span.confidence
        return dict(sums)

    def _ranked(self, scores: Mapping[Phrase, Floats], n: int) -> list[Ranking]:
        table = np.reshape(list(scores.values()), (-1, len(self.labels)))
        return [best_of(list(scores), column, n) for column in table.T]

    def _run(self, rows: list[Any], decode: Any) -> Ragged:
        rows = [np.array(row, np.int64) for row in rows] if self.kind is Kind.IDS else rows
        return self.model.predict_steps(Sequences(self.kind, rows), self.tagger.n_jobs, decode)


def _in_tokens(span: Span, sample: Sample) -> Span:
    """Convert a string's span from characters to the range of tokens that it overlaps."""
    if sample.text is None:
        return span
    touched = [i for i, t in enumerate(sample.steps) if t.start < span.end and span.start < t.stop]
    return Span(span.label, min(touched, default=0), max(touched, default=-1) + 1)


def name_of(target: object) -> str:
    """A short name for the target, for titles. A `Span` has too many fields to write out."""
    if not isinstance(target, Span):
        return str(target)
    return f"{target.label} {target.text or (target.start, target.end)!r}"


def word_of(token: Any) -> Any:
    """A token's word or id, or None if it has only features."""
    if isinstance(token, Mapping):
        return token.get("word")
    if isinstance(token, list | tuple):
        return token[0] if len(token) == 2 and not isinstance(token[1], str) else None
    return token if isinstance(token, str) else int(token)


def _masked(token: Any) -> Any:
    if isinstance(token, Mapping):
        return {"word": MASK} if "word" in token else {}
    if isinstance(token, list | tuple):
        return [] if word_of(token) is None else (MASK, {})
    if isinstance(token, Located):
        return token.replaced_by(MASK)
    return MASK if isinstance(token, str) else -1
