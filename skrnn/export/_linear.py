"""The linear models' scores for one sequence, and their blend with the network's."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array

from skrnn._core.search import find_sorted
from skrnn._linear import ngrams, token_window
from skrnn._linear.blend import Blend, BoundedBlend
from skrnn._linear.regression import PRECISION, Regression
from skrnn._nn.inputs import padded
from skrnn.export._features import name_matches, spelling_hashes
from skrnn.export._graph import arange, column_stack, concat, convert, converts, op
from skrnn.export._strings import Strings, Tokens, low_half, paired
from skrnn.export._tables import look_up, totals
from skrnn.text.hashing import hash_pairs


@converts(Regression)
def _regression(model: Regression, tokens: Tokens) -> Any:
    """Nearly every weight fits in a byte. What does not is in a sparse table."""
    keys, hashes, values = convert(model.features, tokens)
    small = (weights := model.weights.astype(np.float32) / PRECISION).clip(-128, 127)
    rows = look_up(keys, hashes, small.astype(np.int8)).as_float()
    rows += look_up(keys, hashes, csr_array(weights - small))
    return values @ rows * PRECISION + np.float32(model.bias)


@converts(ngrams.Ngrams)
def _ngrams(features: ngrams.Ngrams, tokens: Tokens) -> tuple[Any, Any, Any]:
    """The keys of the features; and the hash and the value of each one that the text has.

    The square root of a term's count is the sum, over its occurrences, of 1 / sqrt(count).
    """
    n, lengths = tokens("types").starts.length, np.array(ngrams.RUN_LENGTHS)
    both = Strings.of(concat(tokens("types").points[:-1], tokens("plain").points[:-1]))
    is_edge = both.points < 0
    forms = Strings(op.Where(is_edge, ord(" "), both.points), both.starts - 1, both.stops + 1)
    words, own = forms.hashes()[:n], low_half(forms.prefixes(ngrams.LONGEST_WORD)).reshape([-1])
    has_accents, bigrams = ~(forms.hashes()[n:] == words), paired(concat([1], own[n:-1]), own[n:])

    has_runs = concat(arange(n) >= 0, has_accents) & (forms.lengths <= ngrams.LONGEST_WORD)
    form, longest = totals(is_edge)[1:-1] - 1, op.Where(has_runs, forms.lengths - 1, 0)
    room = op.Min(forms.stops.at(form) - arange(form.length), longest.at(form))
    kinds, starts = (op.NonZero(room >= lengths[:, None])[axis] for axis in (0, 1))
    stops = starts + op.GatherElements(lengths, kinds)
    runs = low_half(forms.hashed(starts, stops, at=op.GatherElements))
    whole = concat(arange(n * 2), arange(n).where(has_accents))  # such a word counts twice
    hashes = concat(concat(own[:n], bigrams)[whole], runs)
    terms = concat(whole, form.at(starts) % op.Max(n, 1))

    keys, is_run = features.frequencies.keys, arange(hashes.length) >= whole.length
    scales = look_up(keys, hashes, features.known_idf[:-1] / ngrams.IDF_UNIT)
    norm = op.ReduceL2(op.Where(is_run, scales * ngrams.RUN_SCALE, scales))
    *_, index, counts = op.Unique(concat(words, bigrams), n_outputs=4)
    divisors = op.Sqrt(counts.as_float()) * op.Where(norm > 0.0, norm, 1.0)
    return keys, hashes, op.Reciprocal(divisors)[index].at(terms)


@converts(token_window.TokenWindow)
def _token_window(model: token_window.TokenWindow, tokens: Tokens) -> Any:
    spelling, words = spelling_hashes(tokens), low_half(tokens("lower_with_zeros").hashes())
    columns, shapes = [words * 0, words], spelling[:, 0]
    for side, beside in (1, slice(-2)), (2, slice(2, None)):
        word, shape = (concat([1], each, [1])[beside] for each in (words, shapes))
        columns += [paired(each, side) for each in (word, shape, paired(shape, shapes))]
    hashes = concat(column_stack(*columns), op.Where(spelling == 1, -1, low_half(spelling)), axis=1)
    rows = look_up(model.features, hashes.reshape([-1]), model.weights)
    return rows.reshape(concat(op.Shape(hashes), [-1])).sum(axis=1)


@converts(token_window.TokenWindowWithNames)
def _token_window_with_names(model: token_window.TokenWindowWithNames, tokens: Tokens) -> Any:
    matches, plain = name_matches(model.names, tokens), convert(model.plain, tokens)
    hashes = hash_pairs(np.arange(4 * model.names.n_lists, dtype=np.uint32), np.array([3], "u4"))
    weights = padded(model.weights, len(model.weights) + 1)[find_sorted(model.features, hashes)]
    own = _token_window(model, tokens) + matches @ (token_window.MATCH_VALUE * weights)
    return plain + (own - plain) * token_window.MATCH_WEIGHT * op.ReduceMax(matches, [1])


@converts(Blend, BoundedBlend)
def _blend(blend: Blend, network: Any, linear: list[Any]) -> Any:
    terms = zip([network, *linear], [blend.network, *blend.linear], strict=True)
    z = op.Sum(*(scores * np.float32(weight) for scores, weight in terms), np.float32(blend.bias))
    if not isinstance(blend, BoundedBlend):
        return z
    low, high, s = np.vstack([blend.ends, blend.softness], dtype=np.float32)
    return z + (op.Softplus((z - low) / -s) - op.Softplus((z - high) / s)) * s
