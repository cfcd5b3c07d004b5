"""start, step and next_log_probs, against scoring whole sequences."""

import pickle

import numpy as np
import pytest
from sklearn.frozen import FrozenEstimator

from skrnn.language import InterpolatedLanguageModel, NGramLanguageModel, State
from tests.language.texts import sentences, small_rnn, zipf_lines

TRAIN = zipf_lines(150)
TEXT = [*zipf_lines(12, n_words=60, seed=1), *TRAIN[:8]]


def mixture(*members):
    named = [(f"m{i}", member) for i, member in enumerate(members)]
    return InterpolatedLanguageModel(named, weights=[*range(1, len(members) + 1)])


def renumbered():
    """A frozen mixture, beside a model of the same words that numbers them in another order."""
    words = sorted({word for line in TRAIN for word in line.split()})
    inner = mixture(NGramLanguageModel(order=4), NGramLanguageModel(order=1)).fit(TRAIN)
    other = NGramLanguageModel(vocabulary=words).fit(TRAIN[:50])
    return mixture(FrozenEstimator(inner), FrozenEstimator(other))


# A network's float32 products are summed in an order that depends on the number of rows.
EXACT, FLOAT32 = 0, 1e-5
MODELS = {
    "unigrams": (NGramLanguageModel(order=1), EXACT),
    "5-grams": (NGramLanguageModel(order=5), EXACT),
    "pruned": (NGramLanguageModel(order=4, prune=[0, 1, 1, 99]), EXACT),
    "mle": (NGramLanguageModel(smoothing="mle"), EXACT),
    "longer than any line": (NGramLanguageModel(order=14, smoothing="witten_bell"), EXACT),
    "mixed n-grams": (renumbered(), EXACT),
    "rnn": (small_rnn(n_layers=2, embedding_size=6), FLOAT32),
    "cached": (small_rnn(cache_size=4), FLOAT32),
    "mixture": (mixture(NGramLanguageModel(), small_rnn(cell="gru")), FLOAT32),
}


@pytest.fixture(scope="module", params=MODELS)
def case(request):
    model, tolerance = MODELS[request.param]
    return model.fit(TRAIN), lambda a, b: np.testing.assert_allclose(a, b, rtol=0, atol=tolerance)


@pytest.mark.parametrize("bos", [True, False])
def test_stepping_gives_the_token_log_probs(case, bos):
    model, assert_same = case
    rows = [[*line.split(), "</s>"] for line in TEXT]
    running, state = np.arange(len(rows)), model.start([""] * len(rows), bos=bos)
    stepped, columns = [[] for _ in rows], model.vocabulary_ | {"</s>": 0}
    for time in range(max(map(len, rows))):
        kept = np.array([len(rows[row]) > time for row in running])
        running, state = running[kept], state[kept]
        tokens = [rows[row][time] for row in running]
        every = model.next_log_probs(state)
        log_probs, state = model.step(state, tokens)
        assert_same([p[columns.get(t, 1)] for p, t in zip(every, tokens, strict=True)], log_probs)
        for row, log_prob in zip(running, log_probs, strict=True):
            stepped[row].append(log_prob)
    together = model.token_log_probs(TEXT, bos=bos)
    alone = [model.token_log_probs([line], bos=bos)[0] for line in TEXT]
    assert_same(np.concatenate(stepped), np.concatenate(together))
    assert_same(np.concatenate(stepped), np.concatenate(alone))


@pytest.mark.parametrize("bos", [True, False])
def test_a_prompt_is_the_same_as_stepping_through_it(case, bos):
    model, assert_same = case
    expected = [row[-1] for row in model.token_log_probs(TEXT, bos=bos)]
    assert_same(model.step(model.start(TEXT, bos=bos), ["</s>"] * len(TEXT))[0], expected)


def test_after_the_end_a_new_sentence_starts(case):
    model, assert_same = case
    state = model.step(model.start(["w0 w1", "w0 w1"]), ["</s>", "w0"])[1]
    expected = model.start(["", "w0 w1 w0"])
    assert_same(model.next_log_probs(state), model.next_log_probs(expected))


def test_beams_are_picked_joined_and_pickled_and_a_step_leaves_them_as_they_were(case):
    model, assert_same = case
    state = model.start(TEXT)
    expected = model.next_log_probs(state)
    for array in state.arrays.values():
        array.flags.writeable = False
    model.step(state, ["w1", "</s>"] * (len(TEXT) // 2))
    model.next_log_probs(state)[:] = 0
    picked = State.concatenate([state[[3, 3, 0]], state[5], state[-2:], state[[]]])
    twin, picked = pickle.loads(pickle.dumps((model, picked)))
    assert_same(twin.next_log_probs(picked), expected[[3, 3, 0, 5, -2, -1]])


@pytest.mark.parametrize(("rows", "n_rows"), [((1, 0, 0), 3), ((1,), 1), (np.array([]), 0), (1, 1)])
def test_rows_may_be_a_tuple_as_zip_gives_them(rows, n_rows):
    model = NGramLanguageModel().fit(["the cat sat", "a dog saw"])
    best = model.next_log_probs(model.start(["the", "a"])[rows]).argmax(axis=1)
    assert model.classes_[best].tolist() == ["dog", "cat", "cat"][:n_rows]


def test_a_state_from_before_more_ngrams_were_counted_is_refused():
    model = NGramLanguageModel().fit(["the cat sat"])
    state = model.start(["the cat"])
    with pytest.raises(ValueError, match="from before a fit"):
        model.partial_fit(["cat cat the"]).next_log_probs(state)


def test_a_state_does_not_grow(case):
    short, long = (case[0].start(["w1 " * n]).arrays for n in (5, 500))
    assert [a.shape for a in short.values()] == [a.shape for a in long.values()]


def test_a_search_may_run_out_of_beams(case):
    model = case[0]
    log_probs, state = model.step(model.start([""])[[]], [])
    assert (log_probs.shape, len(state)) == ((0,), 0)
    assert model.next_log_probs(state).shape == (0, len(model.classes_))


@pytest.mark.parametrize("container", [list, tuple, np.array, lambda t: np.array(t, object)])
def test_tokens_are_read_as_they_are_within_a_row(container):
    model = NGramLanguageModel(lowercase=True, stop_words=["a"]).fit(sentences(30))
    state = model.start(["the cat sees"] * 4)
    log_probs, state = model.step(state, container(["THE", "A", "zzxq", "<s>"]))
    the, unknown = model.token_log_probs(["the cat sees the dog", "the cat sees <unk> dog"])
    assert log_probs.tolist() == [the[3], 0, unknown[3], unknown[3]]
    no_article = model.token_log_probs(["the cat sees dog"])[0]
    after = model.step(state, ["dog"] * 4)[0]
    assert after.tolist() == [the[4], no_article[3], unknown[4], unknown[4]]


def test_ids_are_stepped_as_ids_and_not_as_columns():
    model = NGramLanguageModel(order=2, smoothing="mle").fit([[7, 0], [7, 1], [7, 1], [7]])
    log_probs, _ = model.step(model.start([[7]] * 4), [np.int32(0), 1, "</s>", 99])
    np.testing.assert_allclose(np.exp(log_probs), [0.25, 0.5, 0.25, 0])
    with pytest.raises(ValueError, match=r"tokens\[0\] is '7', where a token id"):
        model.step(model.start([[]]), ["7"])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m, s: m.step(s, ["a"]), "2 rows, but there are 1 tokens"),
        (lambda m, s: m.step(s, "ab"), "tokens must be a list"),
        (lambda m, s: m.step(s, ["a", 3]), r"tokens\[1\] is 3, where a string"),
        (lambda m, s: m.step(s, ["a", ["b"]]), r"tokens\[1\] is \['b'\]"),
        (lambda m, s: m.step(m.step(s, ["a", "b"]), ["a", "b"]), "must be a State"),
        (lambda m, s: m.next_log_probs(["a"]), "must be a State"),
        (lambda m, s: m.set_params(order=2).fit(["a"]).next_log_probs(s), "another model"),
        (lambda m, s: m.start("a"), "prompts.*single string"),
        (lambda m, s: m.start(["a"], bos="no"), "'bos'"),
        (lambda m, s: State.concatenate([]), "one or more"),
    ],
)
def test_misuse_is_named(call, message):
    model = NGramLanguageModel().fit(["a b"])
    with pytest.raises(ValueError, match=message):
        call(model, model.start(["", "a"]))
