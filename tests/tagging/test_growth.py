import copy
from itertools import cycle

import numpy as np
import pytest

from skrnn._core.arrays import object_array
from skrnn._core.estimator import fitted_model
from skrnn.metrics import span_f1_score
from skrnn.text import spans_to_tags
from tests.support.tagging import annotated, small, tagged

DAYS = [["Monday"], ["Friday"], ["May", "Day"], ["Easter"]]
BEFORE = [[], ["saw"], ["left"], ["likes", "now"]]


def days(scheme="iob2"):
    """Sentences that have a date and no other name."""
    parts = [(before, day) for before in BEFORE for day in DAYS]
    X = [[*before, *day, "now"] for before, day in parts]
    spans = [[("DATE", len(before), len(before + day))] for before, day in parts]
    return X, [spans_to_tags(s, len(row), scheme) for s, row in zip(spans, X, strict=True)]


def warm(model, **parameters):
    defaults = {"warm_start": True, "max_iter": "auto", "learning_rate_init": "auto"}
    return copy.copy(model).set_params(**defaults | parameters)


@pytest.fixture(scope="module")
def tagger():
    return small().fit(*tagged(100))


@pytest.mark.parametrize("n_old_rows", [0, 100])
def test_a_warm_start_learns_a_new_type_and_keeps_the_old(tagger, n_old_rows):
    (old_X, old_y), (X, y), (new_X, new_y) = tagged(n_old_rows), days(), tagged(30, 1)
    model = warm(tagger).fit(old_X + X, old_y + y)
    assert set(model.classes_) - set(tagger.classes_) == {"B-DATE", "I-DATE"}
    assert span_f1_score(y, model.predict(X)) > 0.9
    assert span_f1_score(new_y, model.predict(new_X)) > 0.95


def without(name, y):
    return [["O" if tag.endswith(name) else tag for tag in row] for row in y]


def with_features(X):
    return [[{"word": word, "is_title": word.istitle()} for word in row] for row in X]


@pytest.mark.parametrize("n_rows", [40, 120])
@pytest.mark.parametrize("form", [list, with_features])
def test_a_type_that_is_not_marked_is_not_taught_as_absent(tagger, form, n_rows):
    (old_X, old_y), (X, y), (new_X, new_y) = tagged(100), tagged(n_rows, 2), tagged(30, 1)
    model = warm(tagger if form is list else small().fit(form(old_X), old_y), max_iter=5)
    assert span_f1_score(new_y, model.fit(form(X), without("LOC", y)).predict(form(new_X))) > 0.95


def test_a_type_that_the_samples_lack_is_kept():
    """Only its ending tells a name's type."""
    rng = np.random.default_rng(0)

    def named(label, n):
        stems = ("".join(rng.choice(list("abcdefgh"), 4)).title() for _ in range(n))
        endings = cycle({"PER": ["son", "ez", "ov", ""], "LOC": ["ton", "by", "ia"]}[label])
        return [(["saw", stem + next(endings)], ["O", f"B-{label}"]) for stem in stems]

    model = small().fit(*zip(*named("PER", 60), *named("LOC", 60), strict=True))
    model = warm(model).fit(*zip(*named("PER", 100), strict=True))
    assert model.score(*zip(*named("LOC", 30), strict=True)) > 0.95


def test_plain_tags_that_the_samples_lack_are_kept():
    (X, y), (new_X, new_y) = tagged(100), tagged(30, 1)
    model = warm(small(scheme="plain").fit(X, y)).fit(DAYS, [["DAY"] * len(day) for day in DAYS])
    assert model.predict([["Friday"]])[0] == ["DAY"]
    assert model.score(new_X, new_y) > 0.95


@pytest.mark.parametrize(
    ("X", "y", "new_X", "new_y"),
    [
        ([[{"w": "Ann"}, {"w": "saw"}]], [["B-PER", "O"]], [[{"w": "saw"}]], [["B-DAY"]]),
        ([[("Ann", {}), ("saw", {})]], [["B-PER", "O"]], [[("May", {})]], [["B-DAY"]]),
        ([[1, 2], [1]], [["PER", "saw"], ["PER"]], [[3, 2], [3]], [["DAY", "saw"], ["DAY"]]),
        ([np.eye(2)], [["PER", "saw"]], [-np.eye(2)], [["DAY", "saw"]]),
    ],
    ids=["dicts", "pairs", "ids", "series"],
)
def test_a_tagger_that_cannot_rehearse_refuses_to_forget(X, y, new_X, new_y):
    model = small(max_iter=1, warm_start=True).fit(X, y)
    with pytest.raises(ValueError, match=r"y lacks \['PER'\].*Include some samples"):
        model.fit(new_X, new_y)
    assert any("DAY" in tag for tag in model.fit(X + new_X, y + new_y).classes_)


def test_a_type_may_be_added_from_strings_and_is_spelled_as_the_old_ones():
    X, y = tagged(60, scheme="bilou")
    model = small().fit(X, [[tag.replace("-", "_") for tag in row] for row in y])
    texts = [" ".join([*before, *day]) for before in BEFORE for day in DAYS]
    spans = [
        [(min(map(text.find, filter(str.isupper, text))), len(text), "DATE")] for text in texts
    ]
    model = warm(model, max_iter=10, learning_rate_init=0.01).fit(texts, spans)
    assert "U_DATE" in model.classes_
    assert model.score(texts, spans) > 0.9
    assert model.score(*annotated(30, 1)) > 0.9


def test_a_scorer_gets_texts_from_a_warm_start_that_rehearses():
    texts = [f"saw {day} {i}" for i in range(5) for day in ("Monday", "Friday")]
    model = warm(small(max_iter=1).fit(*annotated(20)), max_iter=1, early_stopping=True)
    seen = []
    model.set_params(scoring=lambda _, X, y: seen.extend(X) or 0.0, validation_fraction=0.5)
    model.fit(texts, [[(4, 10, "DATE")]] * 10)
    assert any(seen) and set(seen) <= {*texts, ""}


def test_a_plain_tag_may_be_added():
    model = small(crf=False, max_iter=30).fit([["a", "b"], ["b", "a"]], [[1, 3], [3, 1]])
    model = warm(model, max_iter=20, learning_rate_init=0.02).fit([["c", "a"]], [[2, 1]])
    assert model.classes_.tolist() == [1, 2, 3]
    assert model.predict([["c", "a", "b"]])[0] == [2, 1, 3]


def test_growing_keeps_each_old_states_weights(tagger):
    old = fitted_model(tagger)
    new = old.with_new_classes(object_array(days()[1]), n_rows=0)
    indices = [new.head.tagset.states.index(state) for state in old.head.tagset.states]
    assert indices != list(range(len(indices)))
    for name in ("output.weight", "output.direct", "output.bias", "crf.start", "crf.end"):
        np.testing.assert_array_equal(new.weights[name][..., indices], old.weights[name])
    transitions = new.weights["crf.transitions"][np.ix_(indices, indices)]
    np.testing.assert_array_equal(transitions, old.weights["crf.transitions"])


def test_partial_fit_adds_no_type_and_a_warm_start_no_tag_of_another_scheme(tagger):
    with pytest.raises(ValueError, match="not among the model's"):
        warm(tagger).partial_fit(*days())
    with pytest.raises(ValueError, match="'S-DATE', which scheme='iob2' does not have"):
        warm(tagger).fit([["Monday"]], [["S-DATE"]])
