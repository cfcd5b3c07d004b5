from itertools import pairwise, product

import numpy as np
import pytest
from scipy.special import logsumexp

from skrnn._nn.crf import Chain, Posterior, crf_loss, viterbi
from tests.support.gradients import assert_gradients_match, batch_of

LENGTHS = [3, 1, 0, 5, 3]


def problem(seed, scale=1.0, lengths=LENGTHS):
    """Three states, of which 1 may neither start nor follow 0, and 2 may not end."""
    rng = np.random.default_rng(seed)
    chain = Chain(*(scale * rng.standard_normal(shape) for shape in (3, (3, 3), 3)))
    chain.start[1] = chain.transitions[0, 1] = chain.end[2] = -np.inf
    return chain, scale * rng.standard_normal((sum(lengths), 3)), batch_of(lengths)


def every_path(chain, emissions):
    paths = np.array(list(product(range(3), repeat=len(emissions))))
    scores = [
        chain.start[path[0]]
        + emissions[np.arange(len(path)), path].sum()
        + sum(chain.transitions[move] for move in pairwise(path))
        + chain.end[path[-1]]
        for path in paths
    ]
    return paths, scores - logsumexp(scores)


@pytest.mark.parametrize("scale", [1, 20, 1000])
@pytest.mark.parametrize("seed", range(3))
def test_likelihood_marginals_and_viterbi_equal_brute_force(seed, scale, monkeypatch):
    if seed == 0:
        monkeypatch.setattr("skrnn._nn.crf._PAIRS_AT_ONCE", 8)  # as if there were many states
    chain, emissions, batch = problem(seed, scale)
    posterior, best = Posterior(chain, emissions, batch), viterbi(chain, emissions, batch)
    repeats = posterior.marginals_entering(np.eye(3, dtype=bool))
    weights, gold, expected_loss = np.arange(1.0, 6), np.zeros(len(emissions), int), 0
    for sequence in range(4):
        own = batch.sequence == sequence
        paths, log_p = every_path(chain, emissions[own])
        visits = np.exp(log_p)[:, None, None] * np.eye(3)[paths]
        np.testing.assert_array_equal(best[own], paths[log_p.argmax()])
        np.testing.assert_allclose(posterior.marginals()[own], visits.sum(axis=0), atol=1e-9)
        stays = np.diff(paths, prepend=-1) == 0
        np.testing.assert_allclose(repeats[own], (visits * stays[..., None]).sum(0), atol=1e-9)
        chosen = np.flatnonzero(np.isfinite(log_p))[-1]
        gold[own] = paths[chosen]
        expected_loss -= weights[sequence] * log_p[chosen]
    assert crf_loss(chain, emissions, batch, gold, weights)[0] == pytest.approx(expected_loss)


def test_a_stretch_of_a_path_has_the_probability_of_all_the_paths_through_it():
    chain, emissions, batch = problem(0, lengths=[6])
    best = viterbi(chain, emissions, batch)
    alone, given = Posterior(chain, emissions, batch).path_log_probs(best)
    paths, log_p = every_path(chain, emissions)
    through = (paths[:, 2:5] == best[2:5]).all(axis=1)
    assert alone[2] + given[3:5].sum() == pytest.approx(logsumexp(log_p[through]))


@pytest.mark.parametrize("offset", [0, 500], ids=["by matrix products", "in logarithms"])
def test_gradients_match_finite_differences(offset):
    chain, emissions, batch = problem(0)
    emissions[0, 2] -= offset
    path, weights = viterbi(chain, -emissions, batch), np.arange(1.0, 6)
    _, d_emissions, d_chain = crf_loss(chain, emissions, batch, path, weights)
    assert_gradients_match(
        lambda: crf_loss(chain, emissions, batch, path, weights)[0],
        {"emissions": emissions, **chain._asdict()},
        {"emissions": d_emissions, **d_chain._asdict()},
        step=1e-5,
    )


@pytest.mark.parametrize("scale", [10, 1e4])
def test_ten_thousand_tokens_with_large_scores_stay_finite(scale):
    chain, emissions, batch = problem(0, scale, lengths=[10_000])
    chain, emissions = Chain(*(p.astype(np.float32) for p in chain)), emissions.astype(np.float32)
    path = viterbi(chain, emissions, batch)
    loss, d_emissions, d_chain = crf_loss(chain, emissions, batch, path, np.ones(1))
    assert -1e-3 < loss < np.inf
    assert all(np.isfinite(gradient).all() for gradient in d_chain)
    np.testing.assert_allclose(d_emissions.sum(axis=1), 0, atol=1e-4)
