import pickle

import numpy as np
import pytest
from scipy.optimize import minimize_scalar
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import cross_val_score

from skrnn.language import InterpolatedLanguageModel, NGramLanguageModel
from tests.language.texts import sentences, small_rnn, zipf_lines

TRAIN, HELD = zipf_lines(200), zipf_lines(50, seed=1) + zipf_lines(20)


def orders(**parameters):
    members = [("short", NGramLanguageModel(order=1)), ("long", NGramLanguageModel(order=3))]
    return InterpolatedLanguageModel(members, random_state=0, **parameters)


def frozen(X, **parameters):
    return FrozenEstimator(NGramLanguageModel(**parameters).fit(X))


def probabilities(model, X):
    return np.exp(np.concatenate(model.token_log_probs(X)))


@pytest.mark.parametrize("weights", [[1, 3], np.array([0.0, 2.0])])
def test_a_probability_is_the_weighted_mean_of_the_members(weights):
    model = orders(weights=weights).fit(TRAIN)
    alone = [probabilities(member.fit(TRAIN), HELD) for _, member in clone(model).estimators]
    np.testing.assert_allclose(probabilities(model, HELD), np.average(alone, 0, weights))


def test_the_fitted_weights_are_the_likeliest():
    model = orders().fit(TRAIN, X_val=HELD)
    short, long = (probabilities(member, HELD) for member in model.estimators_)
    best = minimize_scalar(lambda w: -np.log(w * short + (1 - w) * long).sum(), bounds=(0, 1)).x
    assert 0.05 < best < 0.95
    np.testing.assert_allclose(model.weights_, [best, 1 - best], atol=1e-4)


def test_weights_are_fitted_on_unseen_text_which_the_ngrams_then_count():
    """The words are independent, so only on its own training text is the trigram the better."""
    model = orders(validation_fraction=0.3).fit(TRAIN)
    assert model.weights_[0] > 0.5
    assert model.named_estimators_.long.score(HELD) == NGramLanguageModel().fit(TRAIN).score(HELD)


def test_an_rnn_member_is_validated_on_the_same_text():
    model = InterpolatedLanguageModel([("rnn", small_rnn())]).fit(TRAIN, X_val=HELD)
    assert max(model.estimators_[0].validation_scores_) == pytest.approx(model.score(HELD))


def test_adapts_a_frozen_arpa_model_to_a_domain(tmp_path):
    general_text = sentences(200) + zipf_lines(200)
    NGramLanguageModel().fit(general_text).to_arpa(tmp_path / "general.arpa")
    general = NGramLanguageModel.from_arpa(tmp_path / "general.arpa")
    domain = [f"w1 fox sees {line} novelty" for line in sentences(60, seed=1)]
    members = [("general", FrozenEstimator(general)), ("domain", NGramLanguageModel())]
    model = InterpolatedLanguageModel(members, random_state=0).fit(domain[:40])
    assert model.named_estimators_.general.estimator is general
    assert list(model.vocabulary_) == [*general.vocabulary_, "novelty"]
    assert model.count_unknown(domain) == 0
    assert model.perplexity(domain[40:]) < general.perplexity(domain[40:]) / 2
    assert np.isfinite(cross_val_score(model, domain, cv=2, error_score="raise")).all()

    with pytest.raises(ValueError, match="FrozenEstimator"):
        model.set_params(general=general).fit(domain)


GENERAL, DOMAIN = sentences(100), [f"the owl {verb}" for verb in ["hoots", "sees a vole"] * 20]


@pytest.mark.parametrize(
    "make_members",
    [
        lambda: [frozen(GENERAL), NGramLanguageModel(max_vocab=6)],
        lambda: [frozen(GENERAL, min_count=20), frozen(DOMAIN), frozen(GENERAL, order=1)],
        lambda: [small_rnn(), FrozenEstimator(small_rnn(cache_size=3).fit(GENERAL))],
        lambda: [FrozenEstimator(orders().fit(GENERAL)), NGramLanguageModel()],
        lambda: [small_rnn(max_vocab=2), NGramLanguageModel(), frozen(GENERAL)],
    ],
    ids=["capped", "all frozen", "recurrent", "nested", "different caps"],
)
def test_a_mixture_knows_the_words_of_all_its_members_and_sums_to_one(make_members):
    members = list(zip("abc", make_members(), strict=False))
    model = InterpolatedLanguageModel(members, weights=[1] * len(members)).fit(DOMAIN)
    model = pickle.loads(pickle.dumps(model))
    assert model.vocabulary_.keys() == set(" ".join(GENERAL + DOMAIN).split())
    for context in ["", "the", "the owl", "a vole zzxq the fox"]:
        state, tokens = model.start([context]), model.classes_
        rows = model.token_log_probs([f"{context} {token}" for token in tokens])
        scored = [row[len(context.split())] for row in rows]
        assert np.exp(scored).sum() == pytest.approx(1, abs=1e-5)
        np.testing.assert_allclose(model.next_log_probs(state)[0], scored, atol=1e-5)
        np.testing.assert_allclose(
            model.step(state[[0] * len(tokens)], tokens)[0], scored, atol=1e-5
        )


def test_a_member_gives_a_word_that_it_lacks_its_part_of_the_unknown_word():
    general = frozen(GENERAL)
    members = [("general", general), ("domain", NGramLanguageModel())]
    model = InterpolatedLanguageModel(members, weights=[1, 0]).fit(DOMAIN)
    n_words = np.exp(16) + len(["owl", "hoots", "vole"])
    fractions = [1, 1 / n_words, np.exp(16) / n_words, 1]
    X = ["the owl zzxq"]
    np.testing.assert_allclose(probabilities(model, X), probabilities(general, X) * fractions, 1e-9)
    assert model.set_params(weights=None).fit(DOMAIN).predict(["the owl sees a"]) == ["vole"]


def test_a_domain_adds_only_the_words_that_its_own_parameters_admit():
    members = [("general", frozen(["a b"])), ("domain", NGramLanguageModel(min_count=2))]
    model = InterpolatedLanguageModel(members, weights=[1, 1])
    assert list(model.fit(["a c c d"]).vocabulary_) == ["a", "b", "c"]
    assert list(model.fit(["a c"]).vocabulary_) == ["a", "b"]


def test_frozen_members_may_number_one_vocabulary_differently():
    first, second = frozen(["a a a b c"]), frozen(["c c c b a"])
    model = InterpolatedLanguageModel([("1", first), ("2", second)], weights=[1, 1]).fit(["a"])
    X = ["a c b zzxq"]
    mean = (probabilities(first, X) + probabilities(second, X)) / 2
    np.testing.assert_allclose(probabilities(model, X), mean)
    assert model.predict_proba(["a"])[0, model.vocabulary_["c"]] == pytest.approx(mean[1])
    only_second = model.set_params(weights=[0, 1]).fit(["a"])
    assert only_second.sample(temperature=0, max_length=6) == second.sample(
        temperature=0, max_length=6
    )


def test_with_only_frozen_members_all_of_x_fits_the_weights():
    members = [("short", frozen(TRAIN, order=1)), ("long", frozen(TRAIN))]
    model = InterpolatedLanguageModel(members).fit(HELD)
    np.testing.assert_allclose(model.weights_, orders().fit(TRAIN, X_val=HELD).weights_)


def test_events_that_no_member_allows_do_not_spoil_the_weights():
    model = orders().set_params(short__smoothing="mle", long__smoothing="mle")
    assert model.fit(TRAIN, X_val=["zzxq", *HELD]).weights_.sum() == pytest.approx(1)


def test_members_are_reached_and_replaced_by_name_and_never_fitted_in_place():
    model = orders().set_params(short=NGramLanguageModel(order=2), short__prune=1, long__order=4)
    parameters = model.fit(TRAIN).get_params()
    assert [parameters[key] for key in ("short__order", "short__prune", "long__order")] == [2, 1, 4]
    with pytest.raises(NotFittedError):
        parameters["short"].score(TRAIN)


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ([frozen(["x y"]), NGramLanguageModel(analyzer="char")], "differ in analyzer"),
        ([frozen([[1, 2]])], "expects sequences of token ids"),
        ([NGramLanguageModel(order=0)], "'order'"),
        (["ngram"], "'a' must be"),
        ([FrozenEstimator(NGramLanguageModel())], "not fitted"),
        ([], "non-empty list"),
    ],
)
def test_members_that_cannot_be_mixed_are_named(members, message):
    with pytest.raises(ValueError, match=message):
        InterpolatedLanguageModel(list(zip("ab", members, strict=False))).fit(TRAIN)


@pytest.mark.parametrize("names", [("a", "a"), ("a__b", "c"), ("weights", "c")])
def test_a_name_that_would_be_ambiguous_is_refused(names):
    with pytest.raises(ValueError, match="cannot be named"):
        InterpolatedLanguageModel([(name, NGramLanguageModel()) for name in names]).fit(TRAIN)


@pytest.mark.parametrize("weights", [[1], [0, 0], [-1, 2], [np.nan, 1], "ab", 0.5])
def test_bad_weights_are_named(weights):
    with pytest.raises(ValueError, match="weights"):
        orders(weights=weights).fit(TRAIN)
