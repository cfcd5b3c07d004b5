"""What holds for every language model."""

import copy
import io
import itertools
from collections import Counter

import numpy as np
import pandas as pd
import polars as pl
import pytest
import skops.io
from scipy.sparse import csr_array
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from skrnn import SequenceVectorizer
from skrnn.language import InterpolatedLanguageModel, NGramLanguageModel, RNNLanguageModel
from tests.language.texts import sentences, small_rnn
from tests.support.conformance import assert_passes_every_check
from tests.support.saving import in_another_process, skrnn_classes_named_by
from tests.support.text_checks import assert_conforms_on

LINES = sentences(60)
KINDS = ["ngram", "rnn", "mixture"]


def make(kind, **text_parameters):
    ngram, rnn = NGramLanguageModel(**text_parameters), small_rnn(**text_parameters)
    mixture = InterpolatedLanguageModel([("ngram", ngram), ("rnn", rnn)], random_state=0)
    return {"ngram": ngram, "rnn": rnn, "mixture": mixture}[kind]


@pytest.fixture(scope="module", params=KINDS)
def model(request):
    return make(request.param).fit(LINES)


@pytest.mark.parametrize("kind", KINDS)
def test_passes_every_scikit_learn_check(kind):
    settings = {"rnn": {"batch_size": 256}, "mixture": {"rnn__batch_size": 256}}.get(kind, {})
    assert_passes_every_check(make(kind).set_params(**settings), at_least=40)


@pytest.mark.parametrize("kind", ["ngram", "rnn"])
@pytest.mark.parametrize("X", [LINES, [line.split() for line in LINES]], ids=["text", "tokens"])
def test_passes_the_same_checks_on_text(kind, X):
    assert_conforms_on(make(kind), X, [0] * len(X), "score_samples")


@pytest.mark.parametrize("kind", KINDS)
def test_an_open_file_is_its_lines_without_their_ends(kind):
    from_list = make(kind, analyzer="char").fit(LINES[:9], **held_out(kind, LINES[9:12]))
    train, held = (io.StringIO("\n".join(part) + "\n") for part in (LINES[:9], LINES[9:12]))
    from_file = make(kind, analyzer="char").fit(train, **held_out(kind, held))
    assert from_file.score(LINES) == from_list.score(LINES)


@pytest.mark.parametrize("kind", ["ngram", "rnn"])
def test_a_model_that_learned_line_ends_goes_on_reading_them(kind):
    first = make(kind, analyzer="char").fit(["ab\n", "ba\n"])
    from_list = copy.deepcopy(first).partial_fit(["ab\n"] * 9)
    assert first.partial_fit(io.StringIO("ab\n" * 9)).score(["ab\n"]) == from_list.score(["ab\n"])


def held_out(kind, X_val):
    return {} if kind == "ngram" else {"X_val": X_val}


def test_a_mixture_does_not_depend_on_the_order_of_its_text():
    first, second = (make("mixture").fit(X) for X in (LINES, LINES[::-1]))
    np.testing.assert_array_equal(first.score_samples(LINES), second.score_samples(LINES))


def test_two_tokens_are_three_events_and_no_tokens_are_one(model):
    assert [len(row) for row in model.token_log_probs(["the cat", "", "  "])] == [3, 1, 1]


def test_the_scores_agree_with_one_another(model):
    X = [*LINES[:5], "", "the zzxq sleeps"]
    events = model.token_log_probs(X)
    np.testing.assert_allclose(model.score_samples(X), [row.sum() for row in events])
    log_probs = np.concatenate(events)
    assert model.score(X) == pytest.approx((log_probs.sum() - 16) / len(log_probs))
    assert model.perplexity(X) == pytest.approx(np.exp(-log_probs.mean()))


def test_a_sentence_has_the_product_of_its_next_token_probabilities(model):
    tokens = ["the", "cat", "zzxq", "sees", "a", "dog", "dog"]
    probabilities = model.predict_proba([" ".join(tokens[:n]) for n in range(len(tokens) + 1)])
    classes = model.classes_.tolist()
    events = [token if token in classes else "<unk>" for token in [*tokens, "</s>"]]
    factors = probabilities[np.arange(len(events)), [classes.index(event) for event in events]]
    np.testing.assert_allclose(
        model.token_log_probs([" ".join(tokens)])[0], np.log(factors), atol=1e-5
    )


@pytest.mark.parametrize("context", ["", "the", "the cat sees", "zzxq zzxq", "cat the the a"])
def test_the_probabilities_of_all_next_events_sum_to_one(model, context):
    longer = [f"{context} {token}" for token in model.classes_[1:]]
    events = [row[len(context.split())] for row in model.token_log_probs([context, *longer])]
    assert np.exp(events).sum() == pytest.approx(1, abs=1e-5)


def test_unknown_words_are_counted_and_leave_the_perplexity_finite(model):
    X = ["the zzxq sees qqq", "the cat", "<unk>"]
    assert model.count_unknown(X) == 3
    assert np.isfinite(model.perplexity(X))
    assert model.score(["the zzxq"]) == model.score(["the <unk>"])


def test_markers_written_at_the_edges_are_the_models_own(model):
    assert model.score(["<s> the cat </s>"]) == model.score(["the cat"])
    assert model.count_unknown(["the </s> <s> cat"]) == 2


def test_vocabulary_gives_each_tokens_column(model):
    assert set(model.vocabulary_) == {word for line in LINES for word in line.split()}
    assert all(model.classes_[column] == token for token, column in model.vocabulary_.items())


def test_predict_gives_a_word_even_where_the_end_is_likelier(model):
    assert set(model.predict(["the cat sleeps", "zzxq", ""])) <= set(model.vocabulary_)


@pytest.mark.parametrize("kind", KINDS)
def test_a_rare_real_word_outranks_an_unknown_one(kind):
    lines = [f"the cat sees a thing{i}" for i in range(40)] + ["an owl sleeps"] * 2
    model = make(kind, min_count=2).fit(lines)
    candidates = ["the cat sees a zzxq", "the cat sees a owl"]
    assert model.rerank(candidates, unknown_penalty=0).tolist() == [0, 1]
    assert model.rerank(candidates).tolist() == [1, 0]


def test_rerank_adds_its_terms_as_documented(model):
    candidates = [*LINES[:8], "the zzxq"]
    scores = np.random.default_rng(0).normal(0, 3, 9)
    lengths = np.array([len(each.split()) for each in candidates])
    fluency = model.score_samples(candidates) - 2.0 * (np.arange(9) == 8)
    ranking = model.rerank(
        candidates, scores=scores, lm_weight=0.5, length_bonus=1.5, unknown_penalty=2
    )
    assert ranking.tolist() == np.argsort(-(scores + 0.5 * fluency + 1.5 * lengths)).tolist()


def test_without_eos_the_end_is_left_out_of_every_score(model):
    X = ["the cat sees", "", "a zzxq"]
    events = [row[:-1] for row in model.token_log_probs(X)]
    np.testing.assert_allclose(model.score_samples(X, eos=False), [row.sum() for row in events])
    assert model.score(X, eos=False) == pytest.approx((np.concatenate(events).sum() - 16) / 5)
    assert np.isnan(model.perplexity_samples(X, eos=False)).tolist() == [False, True, False]
    with pytest.raises(ValueError, match="nothing to score"):
        model.score([""], eos=False)


@pytest.mark.parametrize("kind", KINDS)
def test_without_bos_a_fragment_need_not_begin_a_sentence(kind):
    model = make(kind).fit(sentences(400))
    assert model.score(["sees a dog"], bos=False) > model.score(["sees a dog"])
    first = model.next_log_probs(model.start([""], bos=False))
    assert np.exp(first).sum() == pytest.approx(1)


def test_rerank_takes_fragments():
    model = NGramLanguageModel().fit(["a", "a", "b c c c c"])
    candidates, orders = ["a", "b", "c", "c c", "b c"], set()
    for bos, eos in itertools.product([True, False], repeat=2):
        order = model.rerank(candidates, bos=bos, eos=eos)
        assert np.all(np.diff(model.score_samples(candidates, bos=bos, eos=eos)[order]) <= 0)
        orders.add(tuple(order))
    assert len(orders) == 4


def test_a_rows_perplexity_charges_each_unknown_word(model):
    X = ["the cat sleeps", "", "the zzxq sees qqq", "the <unk>"]
    plain = np.array([model.perplexity([row]) for row in X])
    np.testing.assert_allclose(model.perplexity_samples(X, unknown_penalty=0), plain, 1e-5)
    charges = np.exp(16 * np.array([0, 0, 2 / 5, 1 / 3]))
    np.testing.assert_allclose(model.perplexity_samples(X), plain * charges, 1e-5)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("text", [{"min_count": 2}, {"analyzer": "char"}], ids=["words", "chars"])
def test_gibberish_ranks_below_real_sentences_even_where_unknown_words_are_common(kind, text):
    names = ["".join(letters) for letters in itertools.product("bdt", "aeo", "nrs", "aeo", "nrs")]
    model = make(kind, **text).fit([*LINES, *(f"{name} sees {name}o" for name in names[:90])])
    real = model.perplexity_samples([*sentences(50, seed=1), "the cat sees a toran"])
    assert model.perplexity_samples(["asdf qwer zxcv uiop", "hjkl ghjk"]).min() > real.max()


def test_samples_come_as_often_as_the_model_says(model):
    """The prompt and two steps, so that the second draw depends on the first."""
    n, words = 6000, ["", *model.vocabulary_]
    drawn = Counter(model.sample(n, prompt="the", max_length=2, random_state=0))

    def next_odds(context):
        odds = np.delete(model.predict_proba([context])[0], 1)  # "<unk>" is never drawn
        return zip(words, odds / odds.sum(), strict=True)

    for first, p in next_odds("the"):
        for second, q in next_odds(f"the {first}") if first else [("", 1)]:
            seen = drawn[f"the {first} {second}".strip()]
            assert abs(seen - n * p * q) < 5 * np.sqrt(n * p * q) + 2


def test_sampling_is_seeded(model):
    assert model.sample(5, random_state=1) == model.sample(5, random_state=1)
    assert model.sample(5, random_state=1) != model.sample(5, random_state=2)


@pytest.fixture(scope="module")
def die():
    """Its first word is a, b, c or d, with probabilities 0.4, 0.3, 0.2 and 0.1."""
    return NGramLanguageModel(order=2, smoothing="mle").fit(list("aaaabbbccd"))


@pytest.mark.parametrize(
    ("settings", "odds"),
    [
        ({"temperature": 0.5}, [16, 9, 4, 1]),
        ({"temperature": 0}, [1, 0, 0, 0]),
        ({"temperature": 1e-9}, [1, 0, 0, 0]),
        ({"temperature": 1e9}, [1, 1, 1, 1]),
        ({"top_k": 2}, [4, 3, 0, 0]),
        ({"top_k": 99}, [4, 3, 2, 1]),
        ({"top_p": 0.75}, [4, 3, 2, 0]),
        ({"top_p": 0.01}, [1, 0, 0, 0]),
        ({"top_p": 1}, [4, 3, 2, 1]),
        ({"top_k": 3, "top_p": 0.75}, [4, 3, 0, 0]),
    ],
)
def test_temperature_top_k_and_top_p_reshape_the_draws(die, settings, odds):
    drawn = Counter(die.sample(4000, random_state=0, **settings))
    assert set(drawn) == set(itertools.compress("abcd", odds))
    fractions = [drawn[word] / 4000 for word in "abcd"]
    np.testing.assert_allclose(fractions, np.divide(odds, sum(odds)), atol=0.03)


@pytest.mark.parametrize(
    ("X", "parameters", "prompt", "expected"),
    [
        (["a b c"], {}, "zz a ", "zz a b c"),
        (["ab c"], {"analyzer": "char"}, "ab ", "ab c"),
        ([["a", "b b"]], {}, ("a",), ["a", "b b"]),
        ([[7, 0, 9]], {}, [7], np.array([7, 0, 9])),
    ],
)
def test_samples_are_of_the_kind_that_fit_saw(X, parameters, prompt, expected):
    model = NGramLanguageModel(order=2, smoothing="mle", **parameters).fit(X)
    (sample,) = model.sample(prompt=prompt)
    assert type(sample) is type(expected)
    assert list(sample) == list(expected)
    assert list(model.sample()[0]) == list(X[0])


class DaskSeries(pd.Series):
    """Dask's Series has a frame's `columns`. Dask's own needs pyarrow."""

    columns = ("text",)


@pytest.mark.parametrize(
    "container",
    [
        iter,
        np.array,
        lambda X: np.array(X, object)[:, None],
        lambda X: pd.Series(X, index=range(len(X), 0, -1)),
        lambda X: pd.DataFrame({"text": X}),
        pl.Series,
        DaskSeries,
    ],
)
def test_the_container_makes_no_difference(container):
    expected = NGramLanguageModel().fit(LINES).score_samples(LINES)
    model = NGramLanguageModel().fit(container(LINES))
    np.testing.assert_array_equal(model.score_samples(container(LINES)), expected)


def test_a_long_input_is_scored_in_parts_that_line_up(model, monkeypatch):
    expected = model.score_samples(LINES), model.predict_proba(LINES)
    monkeypatch.setattr("skrnn.language._scoring._CHUNK", 50)
    monkeypatch.setattr("skrnn.language._base._MAX_BLOCK_VALUES", 50)
    np.testing.assert_allclose(model.score_samples(LINES), expected[0], atol=1e-5)
    np.testing.assert_allclose(model.predict_proba(LINES), expected[1], atol=1e-5)
    assert len(model.sample(7)) == 7


@pytest.mark.parametrize("kind", KINDS)
def test_works_behind_the_vectorizer(kind):
    pipeline = make_pipeline(SequenceVectorizer(), make(kind)).fit(LINES)
    assert pipeline.score(LINES) > -np.log(len(pipeline[-1].classes_))
    assert np.isfinite(pipeline.score(["the zzxq"]))
    assert pipeline.predict(["the"]).dtype == np.int64


def test_ids_score_as_the_words_that_they_stand_for():
    behind = make_pipeline(SequenceVectorizer(), NGramLanguageModel()).fit(LINES)
    X = ["the cat sees zzxq", ""]
    assert behind.score(X) == pytest.approx(NGramLanguageModel().fit(LINES).score(X))


def test_width_is_enforced_only_between_arrays():
    table = np.array([[1, 2, 3], [3, 2, 1]])
    model = NGramLanguageModel().fit(table)
    assert len(model.score_samples([[1, 2], [3, 2]])) == 2
    with pytest.raises(ValueError, match="may be of any length"):
        model.score(table[:, :2])
    assert len(model.fit(table.tolist()).score_samples(table[:, :2])) == 2
    assert not hasattr(model, "n_features_in_")


@pytest.mark.parametrize(
    ("estimator", "grid", "best"),
    [
        (NGramLanguageModel(), {"order": [1, 2]}, 2),
        (small_rnn(max_iter=6), {"hidden_size": [1, 16]}, 16),
        (InterpolatedLanguageModel([("n", NGramLanguageModel())]), {"n__order": [1, 2]}, 2),
    ],
)
def test_grid_search_finds_the_model_that_can_use_context(estimator, grid, best):
    search = GridSearchCV(estimator, grid, cv=2, error_score="raise").fit(LINES)
    assert list(search.best_params_.values()) == [best]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("name", "values"), [("max_vocab", [1, 4, None]), ("min_count", [20, 1])], ids=["cap", "count"]
)
def test_grid_search_does_not_favour_a_model_that_knows_few_words(kind, name, values):
    names = [f"ngram__{name}", f"rnn__{name}"] if kind == "mixture" else [name]
    grid = [{each: [value] for each in names} for value in values]
    search = GridSearchCV(make(kind), grid, cv=2, refit=False, error_score="raise").fit(LINES)
    assert np.all(np.diff(search.cv_results_["mean_test_score"]) > 0)


def test_a_saved_model_names_only_public_classes(model):
    public = (InterpolatedLanguageModel, NGramLanguageModel, RNNLanguageModel)
    names = {f"{each.__module__}.{each.__name__}" for each in public}
    assert skrnn_classes_named_by(model) <= names
    reloaded = skops.io.loads(skops.io.dumps(model), trusted=list(names))
    assert reloaded.score(LINES) == model.score(LINES)


def test_a_mapped_file_gives_the_same_output_in_another_process(tmp_path):
    model = make("mixture").fit(LINES)
    calls = "(model.score(['the cat zzxq']), model.sample(3, random_state=0))"
    assert in_another_process(model, calls, tmp_path, mmap_mode="r") == eval(calls)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("X", "message"),
    [
        ("the cat", "single string"),
        (["a", None], r"X\[1\] is None"),
        (np.array([[np.nan], ["a"]], object), r"X\[0\] is nan"),
        ([], "empty"),
        (["", "<unk>"], "no token"),
        ([[{"a": 1}]], "token features"),
        (np.zeros((2, 3, 4)), "numeric sequences"),
        ([[0.5, 1], [2]], "whole-number"),
        (np.array([[0.5, 1]]), "whole-number"),
        (csr_array(np.eye(3)), "sparse"),
    ],
)
def test_bad_input_is_named_and_leaves_the_model_unfitted(kind, X, message):
    model = make(kind)
    with pytest.raises(ValueError, match=message):
        model.fit(X)
    with pytest.raises(NotFittedError):
        model.sample()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m: m.score([["the"]]), "fitted on documents"),
        (lambda m: m.score(np.ones((2, 2))), "fitted on documents"),
        (lambda m: m.sample(prompt=["the"]), "prompt"),
        (lambda m: m.score(["a"], eos=None), "'eos'"),
        (lambda m: m.perplexity_samples(["a"], unknown_penalty=np.inf), "unknown_penalty"),
        (lambda m: m.sample(0), "n_samples"),
        (lambda m: m.sample(temperature=-1), "temperature"),
        (lambda m: m.sample(top_k=0), "top_k"),
        (lambda m: m.sample(top_p=1.5), "top_p"),
        (lambda m: m.rerank(["a", "b"], scores=[1]), "2 candidates"),
        (lambda m: m.rerank(["a"], scores=[np.nan]), "NaN"),
    ],
)
def test_bad_arguments_are_named(model, call, message):
    with pytest.raises(ValueError, match=message):
        call(model)


def test_a_failed_fit_leaves_the_fitted_model(model):
    model = clone(model).fit(LINES)
    expected = model.score(LINES)
    with pytest.raises(ValueError, match="no token"):
        model.fit([""])
    assert model.score(LINES) == expected
