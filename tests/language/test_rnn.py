import pickle
import tracemalloc
from pathlib import Path

import joblib
import numpy as np
import pytest

from skrnn._core.arrays import Ragged
from skrnn.language import RNNLanguageModel
from skrnn.language._holdout import hold_out_text
from skrnn.language._rnn.windows import training_windows
from skrnn.text import WordVectors
from tests.language.texts import NOUNS, sentences, small_rnn, zipf_lines
from tests.support.parts import planned_params

LINES = sentences(60)
VECTORS = WordVectors(NOUNS, np.random.default_rng(0).standard_normal((4, 3)))
SHAPES = [
    {"cell": "lstm", "n_layers": 2, "learn_initial_state": True},
    {"cell": "gru", "hidden_size": 5, "embeddings": VECTORS},
    {"cell": "elman", "hidden_size": 5, "tie_embeddings": False},
]


def grammar_perplexity(lines):
    """What the grammar that made the lines gives them."""
    odds = {"the": 0.5, "a": 0.5, "sleeps": 0.4, "sees": 0.6, "cat": 0.5, "dog": 0.3}
    words = " ".join(lines).split()
    return np.exp(
        -np.log([odds.get(word, 0.1) for word in words]).sum() / (len(words) + len(lines))
    )


@pytest.mark.parametrize("parameters", [*SHAPES, {"n_sampled": 4}])
def test_learns_a_grammar_nearly_as_well_as_it_can_be_known(parameters):
    model = small_rnn(max_iter=20, dropout=0, **parameters).fit(sentences(300))
    new = sentences(300, seed=1)
    assert 0.98 < model.perplexity(new) / grammar_perplexity(new) < 1.06


def test_the_defaults_learn_ten_sentences():
    lines = [f"line{i} goes on to word{i}" for i in range(10)]
    model = RNNLanguageModel(random_state=0).fit(lines)
    assert model.predict([f"line{i} goes on to" for i in range(10)]).tolist() == [
        f"word{i}" for i in range(10)
    ]


@pytest.mark.parametrize("parameters", SHAPES)
def test_windows_neighbours_and_steps_do_not_change_a_score(parameters, monkeypatch):
    model = small_rnn(**parameters).fit(LINES)
    X = [" ".join(LINES[:9]), "the cat", "", " ".join(LINES[:4])]
    alone = np.concatenate([model.token_log_probs([row])[0] for row in X])
    next_alone = np.concatenate([model.predict_proba([row]) for row in X])
    monkeypatch.setattr("skrnn.language._rnn.model._SCORING_TOKENS", 9)
    monkeypatch.setattr("skrnn.language._rnn.model._SCORING_ROWS", 3)
    np.testing.assert_allclose(np.concatenate(model.token_log_probs(X)), alone, atol=1e-5)
    np.testing.assert_allclose(model.predict_proba(X), next_alone, atol=1e-5)

    state = model.start([""])
    for word in ["the", "cat"]:
        state = model.step(state, [word])[1]
    np.testing.assert_allclose(np.exp(model.next_log_probs(state)[0]), next_alone[1], atol=1e-5)


def test_training_carries_the_state_across_windows():
    """Each window is one step, so only the state can say which "a" this is."""
    model = small_rnn(analyzer="char", bptt_steps=1, max_iter=3, dropout=0, hidden_size=16)
    assert model.fit(["aab" * 600]).perplexity(["aab" * 100]) < 1.2  # 1.59 without it


@pytest.mark.parametrize("max_steps", [1, 35, None])
@pytest.mark.parametrize("lengths", [[20_000], [1, 3, 900, 40, 40, 2], [5] * 50])
def test_an_epoch_trains_on_every_symbol_once_and_in_sequence(lengths, max_steps):
    offsets = np.cumsum([0, *lengths])
    epoch = training_windows(offsets, 8, max_steps, np.random.default_rng(0))
    positions = np.concatenate([window.packed()[1] for window in epoch])
    assert sorted(positions) == list(range(offsets[-1]))
    for before, window in zip([None, *epoch], epoch, strict=False):
        assert window.lengths.max() <= (max_steps or 2048)
        rows = np.searchsorted(
            offsets, [window.starts, window.starts + window.lengths - 1], "right"
        )
        assert np.array_equal(*rows)
        if not window.is_first:
            stops = before.starts + before.lengths
            assert np.array_equal(window.starts, stops[: len(window.starts)])


def test_a_book_fills_its_batches():
    epoch = training_windows(np.array([0, 1_000_000]), 32, 35, np.random.default_rng(0))
    assert 1_000_000 / len(epoch) > 0.9 * 32 * 35


def test_a_book_costs_a_few_bytes_a_token_and_not_a_state():
    def peak(n_tokens):
        book = ["".join(np.random.default_rng(0).choice(list("abc"), n_tokens))]
        model = small_rnn(analyzer="char", hidden_size=32, max_iter=1, batch_size=32)
        tracemalloc.start()
        model.set_params(early_stopping=False).fit(book)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    assert (peak(20_000) - peak(10_000)) / 10_000 < 4 * 32  # one float32 state


@pytest.mark.parametrize("lengths", [[5000], [10] * 500, [2500, 2500], [30]])
def test_holding_out_takes_its_share_and_loses_no_token(lengths):
    text = Ragged.from_lengths(np.arange(1, sum(lengths) + 1), lengths)
    text.values[text.offsets[1:] - 1] = 0
    kept, held = hold_out_text(text, 0.2, np.random.default_rng(0), n_known=sum(lengths))
    assert len(held.values) == sum(lengths) // 5
    assert all(row[-1] == 0 and row[:-1].all() for part in (kept, held) for row in part)
    assert sorted(filter(None, [*kept.values, *held.values])) == list(filter(None, text.values))


def test_a_book_gives_its_opening_and_keeps_its_end():
    """Symbol 2 was learned earlier. 3 is only in the opening, so it is held out as unknown."""
    book = Ragged.from_lengths(np.array([*range(2, 11), 0]), [10])
    kept, held = hold_out_text(book, 0.3, np.random.default_rng(0), n_known=3)
    assert (kept.values.tolist(), held.values.tolist()) == ([4, 5, 6, 7, 8, 9, 10, 0], [2, 1, 0])


@pytest.mark.parametrize(
    ("n_tokens", "n_symbols", "parameters", "expected"),
    [
        (50_000, 5000, {}, (32, 0.006, 0.25, 18)),  # 1,000 updates, at 57 an epoch
        (200_000, 5000, {}, (32, 0.006, 0.25, 8)),
        (1_000_000, 10_000, {}, (96, 0.0104, 0.2, 8)),
        (1_000_000, 70, {}, (96, 0.0104, 0.1, 8)),
        (1_000_000, 10_000, {"batch_size": 8}, (8, 0.0104, 0.2, 8)),
        (1_000_000, 10_000, {"batch_size": 512}, (512, 0.0104, 0.2, 8)),
    ],
)
def test_the_defaults_follow_the_size_of_the_text_and_of_its_vocabulary(
    n_tokens, n_symbols, parameters, expected
):
    planned = planned_params(RNNLanguageModel(**parameters), n_tokens // 25, n_tokens, n_symbols)
    found = [planned[name] for name in ("batch_size", "learning_rate_init", "dropout", "max_iter")]
    assert found == pytest.approx(expected, rel=0.01)


@pytest.mark.parametrize(
    ("n_tokens", "parameters", "holds_out"),
    [
        (700_000, {}, True),
        (720_000, {}, False),
        (720_000, {"cache_size": 9}, True),
        (720_000, {"max_iter": 30}, False),
        (720_000, {"early_stopping": True}, True),
    ],
)
def test_a_large_text_is_trained_on_whole_unless_a_part_is_needed(n_tokens, parameters, holds_out):
    planned = planned_params(RNNLanguageModel(**parameters), n_tokens // 25, n_tokens, 9000)
    assert planned["early_stopping"] == holds_out


def test_early_stopping_restores_the_best_epoch():
    train, held = zipf_lines(30), zipf_lines(30, seed=1)
    model = small_rnn(max_iter=60, hidden_size=32, dropout=0, n_iter_no_change=3)
    model.fit(train, X_val=held)
    assert model.n_iter_ < 60
    assert -np.log(model.perplexity(held)) == pytest.approx(max(model.validation_scores_))


def test_a_scorer_is_given_the_held_out_text():
    def scorer(model, X, y):
        assert set(X) <= set(LINES)
        return -model.perplexity(X)

    by_loss = small_rnn(early_stopping=True).fit(LINES).validation_scores_
    by_scorer = small_rnn(early_stopping=True, scoring=scorer).fit(LINES).validation_scores_
    np.testing.assert_allclose(by_scorer, -np.exp(np.negative(by_loss)))


def test_an_unknown_word_stays_possible_where_training_had_rare_ones():
    lines = [f"the cat sees thing{i}" for i in range(100)]
    model = small_rnn(max_iter=40, dropout=0).fit(lines)
    assert model.predict_proba(["the cat sees"])[0, 1] == pytest.approx(0.1, abs=0.05)


@pytest.mark.parametrize("parameters", SHAPES)
def test_partial_fit_keeps_a_given_vocabulary_and_goes_on_the_same_after_saving(parameters):
    words = sorted({"owl", "hoots", *" ".join(LINES).split()})
    model = small_rnn(**parameters, vocabulary=words).partial_fit(LINES)
    columns = model.vocabulary_
    twin = pickle.loads(pickle.dumps(model))
    for each in (model, twin):
        for _ in range(8):
            each.partial_fit(["the owl hoots softly"] * 64)
    assert columns == model.vocabulary_
    assert model.predict(["the owl"]).tolist() == ["hoots"]
    assert twin.score(LINES) == model.score(LINES)


@pytest.mark.parametrize(
    "parameters",
    [*SHAPES, {"n_sampled": 4, "cache_size": 5}, {"average": True}, {"n_shards": 2}],
)
def test_partial_fit_learns_new_words_and_the_old_ones_keep_their_columns(parameters):
    model = small_rnn(**parameters).partial_fit(LINES)
    columns, twin = model.vocabulary_, pickle.loads(pickle.dumps(model))
    for each in (model, twin):
        for _ in range(6):
            each.partial_fit(["the owl hoots"] * 48 + LINES)
    assert model.vocabulary_ == columns | {"hoots": len(columns) + 2, "owl": len(columns) + 3}
    assert model.predict(["the owl"]).tolist() == ["hoots"]
    assert np.exp(model.next_log_probs(model.start(["the owl"]))).sum() == pytest.approx(1)
    assert twin.score(["the owl hoots"]) == model.score(["the owl hoots"])


@pytest.mark.parametrize("method", ["partial_fit", "fit"])
@pytest.mark.parametrize("form", [str, lambda row: list(map(ord, row[::2]))], ids=["text", "ids"])
def test_min_count_and_max_vocab_apply_over_all_calls(method, form):
    model = small_rnn(min_count=2, max_vocab=3, max_iter=1, warm_start=True)
    # The second call repeats the first, so it is no evidence that "b" recurs.
    for row, known in [("a a b", "a"), ("a a b", "a"), ("c b", "a b"), ("c d c d", "a b c")]:
        model = pickle.loads(pickle.dumps(getattr(model, method)([form(row)])))
        assert list(model.vocabulary_) == (known.split() if form is str else form(known))
    assert len(getattr(model.set_params(max_vocab=4), method)([form("d d")]).vocabulary_) == 4
    model.set_params(warm_start=False).fit([form("f f g")])
    assert len(model.fit([form("e e g")]).vocabulary_) == 1


def test_a_stream_teaches_as_much_as_it_would_with_its_words_listed_beforehand():
    lines, new = zipf_lines(600, n_words=300), zipf_lines(200, n_words=300, seed=1)
    words = set(" ".join(lines).split())
    growing, told = small_rnn(), small_rnn(vocabulary=words)
    for model in (growing, told):
        for start in range(0, len(lines), 30):
            model.partial_fit(lines[start : start + 30])
    assert growing.vocabulary_.keys() == words
    assert growing.perplexity(new) < 1.02 * told.perplexity(new)


def test_an_unknown_word_stays_possible_while_a_stream_brings_rare_ones():
    model = small_rnn(dropout=0).partial_fit(["the cat sees a dog"] * 2)
    for call in range(20):
        model.partial_fit([f"the cat sees thing{call}_{i}" for i in range(64)])
    assert model.predict_proba(["the cat sees"])[0, 1] > 0.03


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
@pytest.mark.parametrize("version", [1, 2])
def test_a_model_of_an_earlier_release_learns_new_words_too(version):
    folder = Path(__file__).parents[1] / "golden" / f"format-{version}"
    model = joblib.load(folder / "rnn_language_model_streaming.joblib")["model"]
    columns = model.vocabulary_
    assert model.partial_fit(["zzxq"]).vocabulary_ == columns | {"zzxq": len(columns) + 2}


def test_warm_start_goes_on_and_refuses_another_shape():
    model = small_rnn(warm_start=True).fit(LINES)
    first = model.score(LINES)
    assert model.fit(LINES).score(LINES) > first
    assert model.n_iter_ == 4
    with pytest.raises(ValueError, match="tie_embeddings was True"):
        model.set_params(tie_embeddings=False).fit(LINES)


def test_the_documented_weights_and_states_give_the_predictions():
    model = small_rnn(hidden_size=5).fit(LINES)
    weights, (states, none) = model.weights_, model.hidden_states(["the cat sees", ""])
    assert (states.shape, none.shape) == ((3, 5), (0, 5))
    odds = np.exp(
        states[-1] @ weights["projection"] @ weights["embedding"].T + weights["output.bias"]
    )
    np.testing.assert_allclose(
        model.predict_proba(["the cat sees"])[0], odds / odds.sum(), rtol=1e-4
    )
    row = weights["embedding"][model.vocabulary_["cat"]]
    np.testing.assert_array_equal(model.word_vectors_["cat"], row)


@pytest.mark.parametrize(
    ("parameters", "X", "arguments", "message"),
    [
        ({"learning_rate_init": 1e30}, LINES, {}, "learning_rate_init"),
        ({"scoring": "accuracy"}, LINES, {}, "scoring"),
        ({"early_stopping": True}, ["a"], {}, "too short"),
        ({"embeddings": VECTORS}, [[1, 2]], {}, "looked up by word"),
        ({}, LINES, {"X_val": [[1, 2]]}, "In X_val"),
    ],
)
def test_what_cannot_work_is_named(parameters, X, arguments, message):
    with pytest.raises(ValueError, match=message):
        small_rnn(**parameters).fit(X, **arguments)
