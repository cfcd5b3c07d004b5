"""Each featurizer's `transform`, on one sequence. A word is found by its hash: none is stored."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.sparse import csr_array, vstack

from skrnn._features.text.known_names import KnownNames
from skrnn._features.text.learned_lexicon import LabelLexicon, LearnedLexicon, NumberLexicon
from skrnn._features.text.ngram_counts import ENDING, N_KINDS, STEM
from skrnn._features.text.spelling import Spelling
from skrnn._features.text.vectors import Pretrained, UserLexicon
from skrnn._features.text.words import Words
from skrnn._nn.inputs import padded
from skrnn.export._graph import arange, column_stack, concat, converts, loop, op
from skrnn.export._strings import ITSELF, NOTHING, Tokens, hash64, index_in, low_half, paired
from skrnn.export._tables import look_up, ranges, totals
from skrnn.text.names import NameLists
from skrnn.text.vectors import WordVectors
from skrnn.text.vocabulary import Vocabulary

converts(Words)(lambda own, tokens: {"words": _rows(own.vocabulary, tokens("types").hashes())})
converts(KnownNames)(lambda own, tokens: {"known_names": name_matches(own.names, tokens)})


def _rows(vocabulary: Vocabulary, hashes: Any) -> Any:
    return index_in(vocabulary.numbers, hashes, index_in(vocabulary.hidden, low_half(hashes)))


def spelling_hashes(tokens: Tokens) -> Any:
    """(tokens, 9): the hashes of `spelling_features`, or 1 where a word is too short for one."""
    written, plain = tokens("types"), tokens("lower_with_zeros")
    symbols = op.Where(written.are("shape") == ITSELF, written.points, written.are("shape"))
    shapes = replace(written, points=symbols).where(~(symbols == NOTHING))
    ahead = concat(shapes.points, [NOTHING, NOTHING])
    shapes = shapes.where(~((shapes.points == ahead[1:-1]) & (shapes.points == ahead[2:])))
    shape, initial, prefix, suffix = hash64(["shape=", "initial=", "prefix=", "suffix="])
    ends = plain.prefixes([1, 2, 3], prefix), plain.suffixes([1, 2, 3, 4], suffix)
    affixes = op.Where(plain.lengths[:, None] >= [1, 2, 3, 1, 2, 3, 4], concat(*ends, axis=1), 1)
    return concat(shapes.hashes(shape)[:, None], shapes.prefixes(1, initial), affixes, axis=1)


@converts(Spelling)
def _spelling(spelling: Spelling, tokens: Tokens) -> dict[str, Any]:
    words = tokens("keys").hashes(before=hash64(["word="]))
    names = concat(words[:, None], spelling_hashes(tokens), axis=1)
    return {"spelling": _rows(spelling.features, names.reshape([-1])).reshape(op.Shape(names))}


@converts(LearnedLexicon, LabelLexicon, NumberLexicon)
def _learned_lexicon(lexicon: LearnedLexicon, tokens: Tokens) -> dict[str, Any]:
    words, plain = low_half(tokens("types").hashes()), tokens("plain_with_zeros")
    bigrams = paired(concat([0], words)[:-1], words)
    ngrams = column_stack(words, bigrams, paired(concat([0], bigrams)[:-1], words))
    parts = plain.prefixes(STEM.stop), plain.suffixes(-ENDING.start)
    hashes, kinds = low_half(concat(ngrams, *parts, axis=1)), np.arange(N_KINDS)
    keys = np.concatenate([N_KINDS * lexicon.counts[k].keys.astype(np.int64) + k for k in kinds])
    table = vstack([lexicon.table(kind)[:-1] for kind in range(N_KINDS)], "csr", np.float32)
    rows = look_up(keys, (hashes * N_KINDS + kinds).reshape([-1]), table)
    return {"ngrams": rows.reshape([-1, N_KINDS, table.shape[1]]), "ngram_hashes": hashes}


def _vectors(vectors: WordVectors, aliases: dict[str, str], tokens: Tokens) -> tuple[Any, Any]:
    """The table, with a last row of zeros, and each token's row in its own case or another."""
    numbers, lower = vectors._vocabulary.numbers, tokens("lower").hashes()
    rows = index_in(numbers, lower, index_in(vectors._rows_by_lower_case, lower))
    for known in numbers, {form: numbers[word] for form, word in aliases.items()}:
        rows = index_in(known, tokens("types").hashes(), rows)
    return padded(vectors._standardised(list(numbers)), len(numbers) + 1), rows


@converts(Pretrained)
def _pretrained(pretrained: Pretrained, tokens: Tokens) -> dict[str, Any]:
    return {pretrained.name: op.Gather(*_vectors(pretrained.vectors, pretrained.aliases, tokens))}


@converts(UserLexicon)
def _user_lexicon(lexicon: UserLexicon, tokens: Tokens) -> dict[str, Any]:
    (table, rows), lower = _vectors(lexicon.vectors, {}, tokens), tokens("lower")
    phrases = {lexicon.vectors.words[i].lower(): i for i in lexicon.phrases.indices.values()}
    joined, each = replace(lower, points=op.Max(lower.points, 0)), arange(rows.length)
    lasts = each
    for length in reversed(lexicon.phrases.lengths):
        ends = op.Min(each + length, rows.length) - 1
        found = index_in(phrases, joined.hashed(lower.starts, lower.stops[ends]))
        rows, lasts = op.Where(found < 0, rows, found), op.Where(found < 0, lasts, ends)

    def step(i: Any, first: Any) -> list[Any]:
        is_last = lasts[first] == i  # of the word or phrase that starts at `first`
        return [op.Where(is_last, i + 1, first), op.Where(is_last, rows[first], -1)]

    rows, lasts = concat(rows, [0]), concat(lasts, [0])  # a loop with no steps has no shape
    return {"user_lexicon": op.Gather(table, loop(rows.length, step, 0)[1][:-1])}


def name_matches(names: NameLists, tokens: Tokens) -> Any:
    """`NameLists.find`, as a dense table."""
    forms = [s.where((s.points >= 0) & ~s.are("space")) for s in map(tokens, ["folded", "types"])]
    keys, rows = np.unique(names.hashes, return_inverse=True)
    lists = csr_array((np.ones(len(rows)), (rows, names.lists)), (len(keys), names.n_lists)).sign()

    def lists_of(is_written: int) -> Any:
        hashes = (text := forms[is_written]).hashed(text.starts[first], text.stops[last])
        return look_up(keys, hashes * 2 + is_written, lists)

    n, lengths = forms[0].starts.length, forms[0].lengths
    first, last = ranges(arange(n), op.Min(n - arange(n), names.longest))
    offsets, is_printed = totals(op.Max(lengths, 1)), (lengths[first] > 0) & (lengths[last] > 0)
    fits = is_printed & (offsets[last + 1] - offsets[first] <= names.longest)
    first, last = first.where(fits), last.where(fits)
    first, last = (each.where(lists_of(0).sum(axis=1) > 0.0) for each in (first, last))
    # A match is within another that starts earlier and covers its last token, or the reverse.
    match, covered = ranges(first, last + 1 - first)
    earliest = op.ScatterElements(arange(n), covered, first[match], reduction="min")
    latest = op.ScatterElements(arange(n), covered, last[match], reduction="max")
    is_kept = (earliest[last] == first) & (latest[first] == last)
    found = (lists_of(0) + lists_of(1)) * is_kept.as_float()[:, None]
    places = (covered == first[match]).as_int() + (covered == last[match]).as_int() * 2
    cells = found[match][:, :, None] * (places.reshape([-1, 1, 1]) == np.arange(4)).as_float()
    zeros = op.Expand(0.0, concat(n[None], [4 * names.n_lists]))
    return op.ScatterND(zeros, covered[:, None], op.Flatten(cells), reduction="max")
