"""What each shared parameter does, in every trained estimator.

Most start from plain gradient descent on one batch, whose steps can be worked out.
"""

import math
from functools import cache

import numpy as np
import pytest

from skrnn._nn import cells, stack
from skrnn._nn.layer import Context
from skrnn._nn.recurrent import run_rnn

RATE = 0.1
PLAIN = {
    "solver": "sgd",
    "learning_rate": "constant",
    "learning_rate_init": RATE,
    "batch_size": 60,
    "max_iter": 1,
    "dropout": 0.0,
    "word_dropout": 0.0,
    "alpha": 0.0,
    "max_grad_norm": None,
    "average": False,
}


def fitted(task, **parameters):
    return task.small(**PLAIN | parameters).fit(*task.data())


def flat(model):
    return np.hstack([w.ravel() for _, w in sorted(model.weights_.items())]).astype(float)


def untrained(task, **parameters):
    """Its rate is too small to move a weight, and its next `fit` continues from these."""
    return fitted(task, learning_rate_init=1e-30, warm_start=True, **parameters)


@cache
def shared(task, **parameters):
    """A fitted model that no test may change."""
    return fitted(task, **parameters)


def first_step(task, **parameters):
    return flat(shared(task, learning_rate_init=1e-30)) - flat(shared(task, **parameters))


def assert_close(actual, expected):
    assert np.abs(expected).max() > 1e-4
    np.testing.assert_allclose(actual, expected, rtol=1e-4, atol=2e-6)


@pytest.fixture
def rnn_calls(monkeypatch):
    """The arguments with which each batch reaches a recurrent layer. There are no folds."""
    calls = []
    monkeypatch.setattr("skrnn._training.folds.Run.cross_validated", lambda *_: None)
    monkeypatch.setattr(stack, "run_rnn", lambda *args: calls.append(args) or run_rnn(*args))
    return calls


@pytest.mark.parametrize("rate", [0.1, 0.5])
def test_a_step_is_the_learning_rate_times_the_gradient(task, rate):
    (norm,) = shared(task).grad_norm_curve_
    assert_close(np.linalg.norm(first_step(task, learning_rate_init=rate)), rate * norm)


@pytest.mark.parametrize(("name", "factor"), [("max_grad_norm", 0.5), ("min_grad_norm", 3)])
def test_clipping_sets_the_norm_and_keeps_the_direction(task, name, factor):
    (norm,) = shared(task).grad_norm_curve_
    assert_close(first_step(task, **{name: factor * norm}), factor * first_step(task))


def test_bounds_that_the_gradient_is_within_do_nothing(task):
    assert_close(first_step(task, min_grad_norm=1e-3, max_grad_norm=1e3), first_step(task))


def test_alpha_shrinks_every_weight_but_the_biases(task):
    start, free, penalised = untrained(task), shared(task), fitted(task, alpha=0.5)
    for name, weight in start.weights_.items():
        shrinkage = 0 if name.endswith("bias") else RATE * 0.5 * weight
        np.testing.assert_allclose(
            free.weights_[name] - penalised.weights_[name], shrinkage, atol=1e-6, err_msg=name
        )


def test_adams_first_step_is_the_rate_times_the_gradients_sign(task):
    step = first_step(task)
    clear = np.abs(step) > 1e-4
    assert_close(first_step(task, solver="adam")[clear], RATE * np.sign(step[clear]))


def test_a_linear_schedule_halves_the_second_of_two_steps(task):
    after_one = flat(shared(task))
    constant, linear = (fitted(task, max_iter=2, learning_rate=r) for r in ("constant", "linear"))
    assert_close(after_one - flat(linear), (after_one - flat(constant)) / 2)


def test_the_average_gives_the_first_s_of_t_updates_a_share_of_s_over_t_to_the_fifth(task):
    shares = np.diff((np.arange(4) / 3) ** 5)
    iterates = np.array([flat(fitted(task, max_iter=n, learning_rate_init=0.5)) for n in (1, 2, 3)])
    averaged = flat(fitted(task, max_iter=3, learning_rate_init=0.5, average=True))
    assert_close(averaged - iterates[-1], shares @ iterates - iterates[-1])


@pytest.mark.parametrize("size", [7, 20])
def test_batch_size_is_the_sequences_in_an_update(task, size, rnn_calls):
    fitted(task, batch_size=size)
    sizes = [len(ctx.batch) for *_, ctx in rnn_calls]
    assert (len(sizes), max(sizes), sum(sizes)) == (math.ceil(60 / size), size, 60)


def embedded_in_training(task, rnn_calls, **parameters):
    """What the RNN reads of an embedding of ones, for tokens that are one id each."""
    X, y = task.data()
    ids = [np.array(list(map(len, row))) for row in X]
    model = task.small(**PLAIN | parameters | {"learning_rate_init": 1e-30}).fit(ids, y)
    model.weights_["embedding"][:] = 1
    rnn_calls.clear()
    model.set_params(warm_start=True, max_iter=8, n_iter_no_change=8).fit(ids, y)
    return np.vstack([x[:, :4] for _, _, x, _ in rnn_calls])


def test_dropout_zeroes_its_share_of_the_inputs_and_scales_up_the_rest(task, rnn_calls):
    x = embedded_in_training(task, rnn_calls, dropout=0.2)
    assert set(np.unique(x)) == {0, 1.25}
    assert np.mean(x == 0) == pytest.approx(0.2, abs=0.02)
    assert np.mean(~x.any(axis=1)) < 0.01


def test_word_dropout_zeroes_its_share_of_whole_tokens(task, rnn_calls):
    x = embedded_in_training(task, rnn_calls, word_dropout=0.2)
    assert np.unique(x, axis=0).tolist() == [[0] * 4, [1.25] * 4]
    assert np.mean(x == 0) == pytest.approx(0.2, abs=0.03)


def test_recurrent_dropout_hides_the_same_share_of_the_state_at_every_step(task, monkeypatch):
    model = untrained(task, cell="elman", activation="logistic", hidden_size=16)
    model.weights_["layer0.recurrent"][:] = np.eye(16)
    hidden, step = [], cells.elman_step

    def spy(activation, from_input, from_state, state):
        hidden.append(from_state[0] == 0)
        return step(activation, from_input, from_state, state)

    monkeypatch.setattr(cells, "elman_step", spy)
    model.set_params(recurrent_dropout=0.3).fit(*task.data())
    _, second, *later = hidden  # before the first step, the whole state is zero
    assert second.mean() == pytest.approx(0.3, abs=0.05)
    assert later and all(np.array_equal(mask, second[: len(mask)]) for mask in later)


@pytest.mark.parametrize("steps", [1, 3])
def test_bptt_steps_is_how_far_back_a_gradient_reaches(task, steps, rnn_calls):
    fitted(task, bptt_steps=steps, cell="elman")
    reach = 0
    for cell, depth, x, ctx in rnn_calls:
        fresh = Context(ctx.weights, ctx.batch, training=ctx.training)
        states, backprop = run_rnn(cell, depth, x, fresh)
        d_states = np.zeros_like(states)
        d_states[ctx.batch.last, :4] = 1
        reach = max(reach, 1 + ctx.batch.steps_left[backprop(d_states).any(axis=1)].max())
    assert reach == steps


def test_a_learned_initial_state_is_trained_and_starts_each_sequence(task):
    assert "layer0.initial_state" not in shared(task).weights_
    model = fitted(task, cell="elman", learn_initial_state=True, max_iter=3)
    w = {name.removeprefix("layer0."): array for name, array in model.weights_.items()}
    w["input"][:] = 0
    h = w["initial_state"][0, 0]
    for _ in range(1 if task.label else 2):  # a language model first reads the start marker
        h = np.tanh(h @ w["recurrent"][0] + w["bias"][0])
    assert w["initial_state"].all()
    np.testing.assert_allclose(model.hidden_states([["Ann"]])[0][0, :4], h, atol=1e-6)


@pytest.mark.parametrize(("cell", "n_gates"), [("elman", 1), ("gru", 3), ("lstm", 4)])
def test_the_sizes_give_the_documented_shapes(task, cell, n_gates):
    model = fitted(task, cell=cell, hidden_size=5, n_layers=2, embedding_size=3)
    n_directions, shapes = 2 if task.label else 1, {n: w.shape for n, w in model.weights_.items()}
    assert shapes["embedding"][1] == 3
    assert shapes["layer1.recurrent"] == (n_directions, 5, 5 * n_gates)
    assert shapes["layer1.input"] == (n_directions, 5 * n_directions, 5 * n_gates)
    assert "layer2.input" not in shapes


def test_random_state_fixes_the_fit_and_another_starts_elsewhere(task):
    one, again = (task.small(random_state=1).fit(*task.data()) for _ in "ab")
    np.testing.assert_array_equal(flat(one), flat(again))
    first, second = (untrained(task, random_state=s).weights_["layer0.input"] for s in (1, 2))
    assert abs(np.corrcoef(first.ravel(), second.ravel())[0, 1]) < 0.4
