import copy
import re
import unicodedata
from itertools import cycle, product

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GridSearchCV, cross_val_predict, cross_val_score
from sklearn.pipeline import make_pipeline

from skrnn import BiRNNSequenceTagger, SequenceVectorizer
from skrnn._core.estimator import fitted_model
from skrnn._features.text.spelling import Spelling
from skrnn._nn.crf import Chain
from skrnn._nn.layer import Context
from skrnn._nn.types import Training
from skrnn.datasets import make_binary_addition
from skrnn.metrics import span_f1_score, span_f1_scorer, token_accuracy_scorer
from skrnn.text import WordVectors, spans_to_tags, tags_to_spans
from tests.support.conformance import assert_passes_every_check
from tests.support.gradients import batch_of
from tests.support.parts import part_of, rows_of
from tests.support.saving import in_another_process
from tests.support.tagging import SCHEMES, small, tagged
from tests.support.text_checks import assert_conforms_on, assert_rows_close


def as_dicts(X):
    return [[{"word": w, "title": w.istitle(), "length": 100 * len(w)} for w in row] for row in X]


def scrambled(tagger, scale):
    rng = np.random.default_rng(0)
    for weight in tagger.weights_.values():
        weight[...] = scale * rng.standard_normal(weight.shape)
    return tagger


X, y = tagged(60)
NEW_X, NEW_Y = tagged(30, seed=1)


@pytest.fixture(scope="module")
def tagger():
    return small().fit(X, y)


def test_the_defaults_pass_every_estimator_check():
    assert_passes_every_check(BiRNNSequenceTagger(), at_least=40)


@pytest.mark.parametrize("inputs", [X, as_dicts(X), [list(map(len, row)) for row in X]])
def test_the_same_checks_hold_on_sequences(inputs):
    model = small(max_iter=2, batch_size=30, early_stopping=True)
    assert_conforms_on(model, inputs, y, "predict_proba")


@pytest.mark.parametrize(("scheme", "crf"), list(zip(SCHEMES, cycle([False, True]))))
def test_answers_in_the_scheme_that_it_saw(scheme, crf):
    model = small(crf=crf).fit(*tagged(60, scheme=scheme))
    new_X, new_y = tagged(30, 1, scheme)
    assert model.scheme_ == scheme
    assert model.predict(new_X).tolist() == new_y
    assert [model.classes_[p.argmax(axis=1)].tolist() for p in model.predict_proba(new_X)] == new_y


@pytest.mark.parametrize(
    "respell",
    [
        lambda tag: tag.replace("-", "_"),
        lambda tag: tag[0],
        lambda tag: "-".join(tag.split("-")[::-1]),
        lambda tag: "_".join(tag.lower().split("-")[::-1]),
    ],
)
def test_answers_in_the_spelling_that_it_saw(respell):
    model = small().fit(X, [list(map(respell, row)) for row in y])
    assert model.scheme_ == "iob2"
    assert model.predict(NEW_X).tolist() == [list(map(respell, row)) for row in NEW_Y]


@pytest.mark.parametrize("crf", [True, False])
@pytest.mark.parametrize("scheme", SCHEMES)
def test_random_weights_still_give_legal_tags(scheme, crf):
    model = scrambled(small(crf=crf, max_iter=1, batch_size=60).fit(*tagged(60, scheme=scheme)), 3)
    predicted = model.predict(NEW_X)
    assert len({tag for row in predicted for tag in row}) > 2
    for tags in predicted:
        assert spans_to_tags(tags_to_spans(tags), len(tags), scheme) == tags


@pytest.mark.parametrize("scheme", ["iob1", "ioe1", "iobes"])
def test_marginals_and_confidences_equal_brute_force(scheme):
    model = scrambled(small(max_iter=1).fit(*tagged(60, scheme=scheme)), 0.5)
    model.weights_["output.bias"][0] = -2  # so that not every tag is O
    sentence = ["Ann", "Bob", "Stone", "Oslo"]
    parts, states = fitted_model(model), model.hidden_states([sentence])[0]
    inputs = parts.rnn_inputs(parts.read(model, [sentence]), None).values
    w, tagset = model.weights_, parts.head.tagset
    emissions = states @ w["output.weight"] + inputs @ w["output.direct"] + w["output.bias"]
    (linear,), blend = parts.linear_scores(rows_of(model, [sentence])), model.blend_
    emissions = blend["network"] * emissions + blend["linear"] * linear.values
    chain, merits = Chain(*(blend["network"] * part for part in parts.head.chain(w))), {}
    marginals, span_mass, total = np.zeros((4, len(model.classes_))), {}, 0
    for path in map(np.array, product(range(len(tagset.states)), repeat=4)):
        score = chain.start[path[0]] + chain.transitions[path[:-1], path[1:]].sum()
        mass = np.exp(float(score + chain.end[path[-1]] + emissions[range(4), path].sum()))
        if mass:
            total += mass
            tags = spans_to_tags(tagset.spans(path), 4, scheme)
            marginals[range(4), np.searchsorted(model.classes_, tags)] += mass
            merits[tuple(tags)] = np.log(mass), 4 - tags.count("O") + 2 * len(tagset.spans(path))
            for span in tagset.spans(path):
                span_mass[span] = span_mass.get(span, 0) + mass
    np.testing.assert_allclose(model.predict_proba([sentence])[0], marginals / total, atol=1e-5)
    (spans,) = model.predict_spans([sentence])
    assert spans
    for span in spans:
        assert span.confidence == pytest.approx(span_mass[span[:3]] / total, abs=1e-5)
    best = {b: max(merits, key=lambda tags: np.dot(merits[tags], [1, b])) for b in (-9, 0, 0.2, 9)}
    assert best[-9] != best[9]
    for bonus, tags in best.items():
        assert model.set_params(span_bonus=bonus).predict([sentence])[0] == list(tags)


def test_word_dropout_leaves_some_words_nothing_but_their_shape():
    model, rate = small(max_iter=1).fit([["Oslo"]], [["B-LOC"]]), 0.2
    spelling = part_of(model, Spelling)
    bags = spelling.transform(rows_of(model, [["Oslo"]]), 1)["spelling"][np.zeros(4000, int)]
    one_hot = {"embedding": np.eye(len(spelling.features))}
    training = Training(np.random.default_rng(0), word_dropout=rate)
    inputs, _ = Context(one_hot, batch_of([4000]), {"spelling": bags}, training).run(
        spelling.layer()
    )
    shape = spelling.features.look_up(["shape=Xxx", "initial=X"])
    bare = ~np.delete(inputs, shape, axis=1).any(axis=1)
    assert bare.mean() == pytest.approx(rate / 4, abs=0.01)
    assert (inputs[bare][:, shape] > 0).mean() == pytest.approx(1 - rate, abs=0.06)


@pytest.mark.parametrize(
    ("tags", "scheme"),
    [
        ([["NOUN", "VERB"], ["NOUN"]], "plain"),
        ([[3, 1], [1]], "plain"),
        ([["B", "B"], ["S"]], "plain"),
        ([["O", "O"], ["O"]], "iob2"),
        ([["I-X", "I-X"], ["O"]], "iob1"),
        ([["B-X", "I-X"], ["I-Y"]], "iob2"),
        ([["B", "E"], ["S"]], "iobes"),
        ([["M", "F"], ["M"]], "plain"),
        ([["S", "M"], ["XL"]], "plain"),
        ([["E", "I"], ["E"]], "plain"),
        ([["X-I", "X-E"], ["X-E"]], "ioe2"),
    ],
)
@pytest.mark.filterwarnings("error::UserWarning")
def test_the_scheme_is_told_from_the_tags(tags, scheme):
    model = small(max_iter=60, dropout=0.0).fit([["a", "b"], ["c"]], tags)
    assert model.scheme_ == scheme
    repaired = [tags[0], ["B-Y"] if tags[1] == ["I-Y"] else tags[1]]
    assert model.predict([["a", "b"], ["c"]]).tolist() == repaired


@pytest.mark.parametrize("letters", ["ABI", "BSEN"])
def test_letters_are_plain_tags_if_one_that_no_scheme_has_is_common(letters):
    tags = np.random.default_rng(0).choice(list(letters), (10, 6)).tolist()
    assert small(max_iter=1).fit(tags, tags).scheme_ == "plain"


def test_one_stray_letter_among_bare_span_tags_is_refused():
    tags = [list("BMES")] * 9 + [list("BEXS")]
    with pytest.raises(ValueError, match=r"y\[9\]\[2\] is 'X'"):
        small(max_iter=1).fit(tags, tags)


@pytest.mark.parametrize("stray", ["?", "b-PER", "S-PER", "E-LOC", "PER", "0", "", " ", "B", "B-"])
def test_a_stray_tag_is_refused_by_row(stray):
    spoilt = [*y[:7], [y[7][0], stray, *y[7][2:]], *y[8:]]
    with pytest.raises(ValueError, match=re.escape(f"y[7][1] is {stray!r}") + ".*scheme='plain'"):
        small(max_iter=1).fit(X, spoilt)


@pytest.mark.parametrize("tags", [["B", "I", "O"], ["B-X", "O", "O"]])
def test_strays_are_refused_though_they_outnumber_the_tags(tags):
    with pytest.raises(ValueError, match=re.escape("y[1][0] is '?'")):
        small().fit([list("abc")] * 2, [tags, ["?", "x", "0"]])


@pytest.mark.parametrize("form", ["{} ", "\t{}", "{}\r", "{}\u00a0"])
def test_white_space_round_a_span_tag_is_ignored(form):
    spaced = [*y[:7], [form.format(tag) for tag in y[7]], *y[8:]]
    listed = sorted({tag for row in spaced for tag in row})
    model, clean = small().partial_fit(X, spaced, classes=listed), small().partial_fit(X, y)
    assert model.classes_.tolist() == ["B-LOC", "B-PER", "I-LOC", "I-PER", "O"]
    assert model.loss_curve_ == clean.loss_curve_
    assert model.score(X, spaced) == model.score(X, y)
    assert span_f1_score(spaced, y) == 1


def test_white_space_in_plain_tags_is_kept():
    assert small(max_iter=1).fit([["a", "b"]], [[", ", " "]]).classes_.tolist() == [" ", ", "]


def test_a_repaired_tag_is_spelled_as_the_others_are():
    model = small(max_iter=1).fit([["a", "b"], ["c"]], [["X_B", "X_I"], ["Y_I"]])
    assert "Y_B" in model.classes_


def test_the_analyzer_can_be_set_after_fit(tagger):
    model = copy.copy(tagger).set_params(analyzer=lambda text: text.split("|"))
    assert model.predict(["Ann|saw|Oslo"])[0] == ["B-PER", "O", "B-LOC"]
    assert [span.start_char for span in model.predict_spans(["Ann|saw|Oslo"])[0]] == [0, 8]


def test_spans_of_two_tokens_alone_still_let_one_token_be_tagged():
    assert small(max_iter=1).fit([["a", "b"]], [["B-X", "E-X"]]).predict([["a"]])[0] == ["O"]


@pytest.mark.parametrize("form", ["NFC", "NFD"])
@pytest.mark.parametrize("analyzer", ["word", "whitespace", str.split])
def test_character_offsets_slice_the_original_string(form, analyzer):
    tags = [["B-LOC", "I-LOC", "O"], ["O", "O", "B-LOC", "I-LOC"]]
    model = small(max_iter=60, analyzer=analyzer)
    model.fit([["Café", "İzmir", "opens"], ["İt", "is", "Café", "İzmir"]], tags)
    text, name = (unicodedata.normalize(form, s) for s in (" İt  is Café  İzmir", "Café  İzmir"))
    ((span,),) = model.predict_spans([text])
    assert text[span.start_char : span.end_char] == span.text == name
    assert span[:3] == ("LOC", 2, 4)


def test_spans_go_into_a_data_frame(tagger):
    frame = pd.DataFrame(tagger.predict_spans([["Bob", "Stone", "saw", "Lima"]])[0])
    assert frame[["label", "text"]].to_numpy().tolist() == [["PER", "Bob Stone"], ["LOC", "Lima"]]


def test_empty_and_equal_sentences_come_back_in_the_same_container(tagger):
    for sentences in ([[], ["Ann"]], [["Ann", "saw"], ["Raj", "left"]], [[]], [""]):
        predicted = tagger.predict(sentences)
        assert predicted.shape == (len(sentences),)
        assert [(type(row), len(row)) for row in predicted] == [(list, len(s)) for s in sentences]
        assert list(map(len, tagger.predict_proba(sentences))) == list(map(len, sentences))
        assert len(tagger.predict_spans(sentences)) == len(sentences)
    assert small().fit([*X, []], [*y, []]).loss_curve_ == tagger.loss_curve_


def test_score_is_over_tokens(tagger):
    sentences = [["Ann"], ["saw"] * 9]
    first, second = tagger.predict(sentences)
    assert tagger.score(sentences, [first, second[:4] + ["other"] * 5]) == 0.5


def test_unseen_words_are_tagged_by_their_spelling_in_any_script():
    stems = ["".join(letters) for letters in product("бвгдкл", "аоу", "мнрс")]
    sentences = [[stem.title(), f"{stem}ать", f"{stem}ый"] for stem in stems]
    order = np.random.default_rng(0).random((len(stems), 3)).argsort()
    sentences = [[row[i] for i in places] for row, places in zip(sentences, order, strict=True)]
    assert small().fit(sentences[:48], order[:48]).score(sentences[48:], order[48:]) == 1


def test_a_word_with_a_vector_is_tagged_though_never_seen():
    rng = np.random.default_rng(0)
    words = ["".join(letters) for letters in rng.choice(list("abcdef"), (150, 6))]
    kinds = rng.integers(2, size=150)
    model = small(embeddings=WordVectors(words, np.eye(2)[kinds].repeat(4, axis=1)))
    model.fit([[word] for word in words[:120]], kinds[:120, None])
    assert model.score([[word.upper()] for word in words[120:]], kinds[120:, None]) > 0.9


@pytest.mark.parametrize("featured", [as_dicts, lambda X: [[[f"w={w}"] for w in row] for row in X]])
def test_takes_crfsuites_features(featured):
    assert span_f1_score(NEW_Y, small().fit(featured(X), y).predict(featured(NEW_X))) > 0.95


def test_learns_behind_the_vectorizer():
    assert make_pipeline(SequenceVectorizer(), small()).fit(X, y).score(NEW_X, NEW_Y) > 0.95


def test_model_selection_on_ragged_tags():
    grid = {"crf": [True, False]}
    search = GridSearchCV(small(), grid, scoring=span_f1_scorer, cv=2, n_jobs=2).fit(X, y)
    assert search.cv_results_["mean_test_score"].min() > 0.8
    scores = cross_val_score(small(max_iter=1), X, y, cv=2, scoring=token_accuracy_scorer)
    np.testing.assert_array_equal(scores, cross_val_score(small(max_iter=1), X, y, cv=2))
    assert span_f1_score(y, cross_val_predict(small(), X, y, cv=2)) > 0.8


def test_stops_by_span_f1_and_bears_an_unseen_validation_tag():
    X_val, y_val = [*NEW_X, ["May"]], [*NEW_Y, ["B-DATE"]]
    model = small(scoring=span_f1_scorer).fit(X, y, X_val=X_val, y_val=y_val)
    assert max(model.validation_scores_) == span_f1_score(y_val, model.predict(X_val))
    assert np.isfinite(small(max_iter=1).fit(X, y, X_val=X_val, y_val=y_val).validation_scores_[0])


def test_partial_fit_takes_later_tags_only_if_told_of_them():
    model = small().partial_fit([["Ann"]], [["B-PER"]])
    with pytest.raises(ValueError, match="classes="):
        model.partial_fit(X, y)
    model = small().partial_fit([["Ann"]], [["B-PER"]], classes=np.unique(np.concatenate(y)))
    for _ in range(10):
        model.partial_fit(X, y)
    assert model.score(NEW_X, NEW_Y) > 0.95


def test_an_elman_net_trained_on_8_bits_adds_100():
    model = BiRNNSequenceTagger(
        cell="elman", hidden_size=8, bidirectional=False, crf=False, learn_initial_state=True,
        learning_rate_init=0.02, max_iter=25, random_state=0,
    )  # fmt: skip
    model.fit(*make_binary_addition(1000, 8, random_state=0))
    assert model.score(*make_binary_addition(200, 100, random_state=1)) == 1


@pytest.mark.parametrize(
    ("inputs", "tags", "message"),
    [
        ([["a"]] * 7 + [["a"] * 40], [["O"]] * 7 + [["O"] * 38], r"X\[7\] has 40.*y\[7\] has 38"),
        ([["a"], ["b"]], ["O", "O"], r"as in \[\['B-LOC', 'O'\]"),
        ([["a", "b"], ["c"]], ["O", "O", "O"], r"as in \[\['B-LOC', 'O'\]"),
        (["a b"], [["O", "O"]], "list of tokens"),
        ([["a"], ["b", "c"]], [["O"], ["O", np.nan]], r"y\[1\]\[1\] is nan"),
        ([[{"w": "a"}, {"w": None}]], [["O", "O"]], r"X\[0\]\[1\], the feature 'w' is None"),
        ([[1.5, 2], [3, 4]], [[0, 1], [1, 0]], "input_type='tokens'"),
    ],
)
def test_bad_input_is_refused_with_its_cause(inputs, tags, message):
    with pytest.raises(ValueError, match=message):
        small().fit(inputs, tags)


def test_tags_outside_a_named_scheme_and_spans_of_plain_tags_are_refused():
    with pytest.raises(ValueError, match=r"y\[0\]\[0\] is 'S-X', which scheme='iob2'"):
        small(scheme="iob2").fit([["a"]], [["S-X"]])
    with pytest.raises(ValueError, match="plain"):
        small(scheme="plain", max_iter=1).fit(X, y).predict_spans(X)


def test_another_process_predicts_identically(tagger, tmp_path):
    elsewhere = in_another_process(tagger, f"model.predict_proba({NEW_X})", tmp_path, "r")
    assert_rows_close(elsewhere, tagger.predict_proba(NEW_X))
