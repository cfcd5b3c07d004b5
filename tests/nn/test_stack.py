import numpy as np
import pytest
from scipy.special import expit

from skrnn._nn import recurrent
from skrnn._nn.cells import logistic_in_place
from skrnn._nn.inputs import Embed, Input
from skrnn._nn.layer import Context, chain, concatenate
from skrnn._nn.linear import Dropout, Linear, Scale
from skrnn._nn.stack import Stack
from skrnn._nn.types import Carry, Training
from tests.support.gradients import assert_gradients_match, batch_of

LENGTHS = [3, 0, 30, 1, 3, 26]  # two of them cross from one window of steps to the next


@pytest.fixture(autouse=True)
def short_windows(monkeypatch):
    monkeypatch.setattr(recurrent, "_WINDOW_TOKENS", 20)


def network(cell="lstm", activation="tanh", n_layers=1, bidirectional=True, learned=True):
    stack = Stack(
        cell=cell,
        activation=activation,
        hidden_size=3,
        n_layers=n_layers,
        bidirectional=bidirectional,
        learn_initial_state=learned,
    )
    rng = np.random.default_rng(0)
    weights, _ = stack.layers().init(4, rng)
    return stack, {name: w + 0.1 * rng.standard_normal(w.shape) for name, w in weights.items()}


def training(**settings):
    return Training(np.random.default_rng(1), **settings)


def normal(*shape):
    return np.random.default_rng(shape).standard_normal(shape)


def run(stack, weights, inputs, batch, training, carry=None):
    """The states, and the way from their gradient to those of the inputs and the weights."""
    ctx = Context(weights, batch, training=training, carry=carry)
    states, backprop = stack.layers()(inputs, ctx)
    return states, lambda d_states: (backprop(d_states), ctx.gradients)


@pytest.mark.parametrize("cell", ["lstm", "gru"])
def test_states_and_gradients_equal_pytorchs(cell):
    torch = pytest.importorskip("torch")
    stack, weights = network(cell, n_layers=2, learned=False)
    peer = {"lstm": torch.nn.LSTM, "gru": torch.nn.GRU}[cell](4, 3, 2, bidirectional=True).double()
    # PyTorch orders an LSTM's gates i, f, g, o.
    gates = np.r_[0:6, 9:12, 6:9] if cell == "lstm" else np.r_[0:9]
    theirs = {
        "input": "weight_ih",
        "recurrent": "weight_hh",
        "bias": "bias_ih",
        "recurrent_bias": "bias_hh",
    }

    def counterparts(name):
        layer, part = name.removeprefix("layer").split(".")
        return [getattr(peer, f"{theirs[part]}_l{layer}{end}") for end in ("", "_reverse")]

    for parameter in peer.parameters():
        parameter.data.zero_()
    for name, weight in weights.items():
        for parameter, half in zip(counterparts(name), weight, strict=True):
            parameter.data.copy_(torch.tensor(half.T[gates]))

    lengths = [n for n in LENGTHS if n]
    batch, inputs, d_states = batch_of(lengths), normal(sum(lengths), 4), normal(sum(lengths), 6)
    x = torch.tensor(inputs, requires_grad=True)
    expected = torch.cat([peer(sequence)[0] for sequence in x.split(lengths)])
    expected.backward(torch.tensor(d_states))

    states, backprop = run(stack, weights, inputs[batch.tokens], batch, training())
    d_inputs, gradients = backprop(d_states[batch.tokens])
    np.testing.assert_allclose(states, expected.detach().numpy()[batch.tokens], atol=1e-12)
    np.testing.assert_allclose(d_inputs, x.grad.numpy()[batch.tokens], atol=1e-12)
    for name, gradient in gradients.items():
        for parameter, half in zip(counterparts(name), gradient, strict=True):
            np.testing.assert_allclose(half.T[gates], parameter.grad.numpy(), atol=1e-11)


@pytest.mark.parametrize("cell", ["lstm", "gru", "elman"])
def test_carrying_the_state_equals_running_the_whole(cell):
    stack, weights = network(cell, n_layers=2, bidirectional=False)
    long, fresh = normal(40, 4), normal(2, 4)
    whole, _ = run(stack, weights, long, batch_of([40]), None)
    alone, _ = run(stack, weights, fresh, batch_of([2]), None)

    batch = batch_of([27, 5])
    inputs = np.vstack([long[:27], normal(5, 4)])[batch.tokens]
    stack.layers()(inputs, first := Context(weights, batch))
    batch, carry = batch_of([13, 2]), Carry(np.stack(first.final_states), np.array([True, False]))
    inputs = np.vstack([long[27:], fresh])[batch.tokens]
    states, backprop = run(stack, weights, inputs, batch, training(), carry)
    np.testing.assert_allclose(states, np.vstack([whole[27:], alone])[batch.tokens], atol=1e-12)
    assert_gradients_match(
        lambda: run(stack, weights, inputs, batch, None, carry)[0].sum(),
        weights,
        backprop(np.ones_like(states))[1],
    )


@pytest.mark.parametrize("cell", ["lstm", "gru"])
def test_long_sequences_in_training_recur_as_their_even_pieces_would_alone(cell):
    stack, weights = network(cell, n_layers=2)
    inputs, d_states, results = normal(63, 4), normal(63, 6), []
    for lengths, max_steps in [(LENGTHS, 12), ([3, 0, 10, 10, 10, 1, 3, 8, 9, 9], None)]:
        batch = batch_of(lengths)
        settings, in_order = training(max_steps=max_steps), np.argsort(batch.tokens)
        states, backprop = run(stack, weights, inputs[batch.tokens], batch, settings)
        d_inputs, gradients = backprop(d_states[batch.tokens])
        results.append([states[in_order], d_inputs[in_order], *gradients.values()])
    for cut, alone in zip(*results, strict=True):
        np.testing.assert_allclose(cut, alone, atol=1e-12)


@pytest.mark.parametrize(
    ("parts", "n_trained"),
    [("embedded fixed", 2), ("fixed embedded fixed", 5), ("fixed projected", 5), ("fixed", 0)],
)
def test_leaving_out_the_gradient_of_fixed_inputs_changes_no_weights_gradient(parts, n_trained):
    fixed, batch = chain(Input("numbers", 3), Scale(2.0), Dropout()), batch_of(LENGTHS)
    layers = {
        "fixed": fixed,
        "embedded": Embed("words", 5, 2, initializer=lambda shape, rng: rng.standard_normal(shape)),
        "projected": chain(fixed, Linear("projection", 2)),
    }
    first = concatenate(*(layers[part] for part in parts.split()))
    whole = chain(first, network()[0].layers())
    weights, _ = whole.init(0, np.random.default_rng(0))

    def context():
        inputs = {"numbers": normal(63, 3), "words": np.arange(63) % 5}
        return Context(weights, batch, inputs, training(dropout=0.3))

    ctx = context()
    assert ctx.n_trained(ctx.run(first)[0]) == n_trained
    ctx = context()
    states, backprop = ctx.run(whole)
    backprop(np.ones_like(states))
    assert_gradients_match(lambda: context().run(whole)[0].sum(), weights, ctx.gradients)


def test_a_vanishing_gradient_becomes_zero_before_it_is_subnormal():
    stack, weights = network("elman", "relu", bidirectional=False, learned=False)
    weights["layer0.input"][0], weights["layer0.recurrent"][0] = np.eye(4, 3), np.eye(3) / 4
    weights = {name: weight.astype(np.float32) for name, weight in weights.items()}
    d_inputs, _ = gradient_from_last_step(stack, weights, np.ones((200, 4), np.float32))
    assert d_inputs[d_inputs != 0].min() > np.finfo(np.float32).tiny


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_logistic_function_is_right_up_to_rounding(dtype):
    a = np.concatenate([np.linspace(-30, 30, 5000), [-1e30, 1e30]]).astype(dtype)
    with np.errstate(over="ignore"):
        np.testing.assert_allclose(logistic_in_place(a.copy()), expit(a), rtol=1e-6)


def gradient_from_last_step(stack, weights, inputs, **settings):
    states, backprop = run(stack, weights, inputs, batch_of([len(inputs)]), training(**settings))
    d_states = np.zeros_like(states)
    d_states[-1] = 1
    return backprop(d_states)


@pytest.mark.parametrize("cell", ["lstm", "gru", "elman"])
def test_truncation_keeps_the_last_window_and_nothing_before(cell):
    stack, weights = network(cell, bidirectional=False)
    full, _ = gradient_from_last_step(stack, weights, normal(26, 4))
    truncated, _ = gradient_from_last_step(stack, weights, normal(26, 4), bptt_steps=4)
    np.testing.assert_array_equal(truncated[-4:], full[-4:])
    assert full[:-4].all()
    assert not truncated[:-4].any()


def test_a_weights_gradient_is_the_sum_over_its_untied_copies():
    stack, weights = network("elman", bidirectional=False, learned=False)
    U, W, b = (weights[f"layer0.{name}"][0] for name in ("input", "recurrent", "bias"))
    inputs = normal(5, 4)

    def unrolled(copies):
        h = np.zeros(3)
        for x, copy in zip(inputs, copies, strict=True):
            h = np.tanh(x @ U + h @ copy + b)
        return h.sum()

    copies, by_copy = np.tile(W, (5, 1, 1)), np.zeros((5, 3, 3))
    for index in np.ndindex(copies.shape):
        nudge = np.zeros_like(copies)
        nudge[index] = 1e-6
        by_copy[index] = (unrolled(copies + nudge) - unrolled(copies - nudge)) / 2e-6
    _, gradients = gradient_from_last_step(stack, weights, inputs)
    np.testing.assert_allclose(gradients["layer0.recurrent"][0], by_copy.sum(axis=0), atol=1e-8)


def test_one_logistic_step_gives_the_delta_rule():
    stack, weights = network("elman", "logistic", bidirectional=False, learned=False)
    x, above, deltas_above = normal(1, 4), normal(3, 2), normal(1, 2)
    o, backprop = run(stack, weights, x, batch_of([1]), training())
    _, gradients = backprop(deltas_above @ above.T)
    delta = o * (1 - o) * (deltas_above @ above.T)
    np.testing.assert_allclose(gradients["layer0.input"][0], x.T @ delta)


@pytest.mark.parametrize("w", [0.5, 1.5])
def test_a_linear_nets_gradient_is_a_power_of_the_recurrent_weight(w):
    stack, weights = network("elman", "relu", bidirectional=False, learned=False)
    weights["layer0.input"][0], weights["layer0.recurrent"][0] = np.eye(4, 3), w * np.eye(3)
    weights["layer0.bias"][:] = 0
    # On positive inputs, ReLU is the identity.
    d_inputs, _ = gradient_from_last_step(stack, weights, np.ones((60, 4)))
    np.testing.assert_allclose(d_inputs[::-1, 0], w ** np.arange(60))


def test_an_open_forget_gate_carries_the_gradient_unchanged():
    stack, weights = network("lstm", bidirectional=False, learned=False)
    weights = {name: np.zeros_like(weight) for name, weight in weights.items()}
    weights["layer0.bias"][0, :9] = 50  # the input, forget and output gates
    weights["layer0.input"][0, :, 9:] = np.eye(4, 3)
    d_inputs, _ = gradient_from_last_step(stack, weights, np.zeros((200, 4)))
    np.testing.assert_allclose(d_inputs[:, :3], 1)
