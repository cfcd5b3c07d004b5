"""Spans that begin or end inside a word, or inside another span."""

import pickle
import unicodedata

import numpy as np
import pytest

from tests.support.tagging import annotated, small

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

# Each language has frames, and names of which the last two are never trained on.
LANGUAGES = {
    "Korean": (
        ["내일 {}에 갑니다", "{}에서 왔어요", "저는 {}까지 가요", "{}의 날씨 어때요"],
        "부산 서울 대구 인천 광주 대전 울산 수원 전주 춘천 포항 여수",
    ),
    "German": (
        ["Mein {}vertrag endet", "Die {}versicherung ist teuer", "Wo ist der {}schlüssel"],
        "Auto Haus Handy Boot Fahrrad Büro Strom Garten Keller Roller Hotel Laden",
    ),
    "Hebrew": (
        ["אני גר ב{} עכשיו", "נסענו ל{} אתמול", "הוא בא מ{} היום"],
        "חיפה אילת עכו צפת נתניה אשדוד רמלה ערד טבריה חדרה יפו דימונה",
    ),
}


def filled(frames, names, form="NFC"):
    texts, spans = [], []
    for frame in frames:
        for name in names:
            before, name, after = (
                unicodedata.normalize(form, part)
                for part in frame.replace("{}", f"|{name}|").split("|")
            )
            texts.append(before + name + after)
            spans.append([(len(before), len(before + name), "X")])
    return texts, spans


def words(tagger, text):
    return [token for token, _, _ in tagger.tokenize(text)]


@pytest.mark.parametrize("language", LANGUAGES)
def test_a_new_name_is_found_inside_a_word(language):
    frames, names = LANGUAGES[language]
    model = pickle.loads(pickle.dumps(small().fit(*filled(frames, names.split()[:-2]))))
    assert model.score(*filled(frames, names.split()[-2:])) == 1


def test_only_the_affixes_are_cut_off_and_in_any_normal_form():
    frames, names = LANGUAGES["Korean"]
    model = small(max_iter=1).fit(*filled(frames, names.split(), "NFD"))
    assert words(model, "경주에서 부산행 기차를") == ["경주", "에서", "부산", "행", "기차를"]


def test_a_stream_of_single_texts_learns_the_affixes():
    model = small().partial_fit(["Mein Auto"], [[(5, 9, "X")]])
    with pytest.warns(UserWarning, match="inside a token"):
        model.partial_fit(["Hausvertrag"], [[(0, 4, "X")]])
    model.partial_fit(["Bootvertrag"], [[(0, 4, "X")]])
    assert words(model, "Mein Handyvertrag") == ["Mein", "Handy", "vertrag"]


def test_spans_that_no_affix_marks_are_learned_from_characters():
    rng = np.random.default_rng(0)
    sides = [
        ["".join(rng.choice(list("CG"), n)) for n in rng.integers(8, 16, 2)] for _ in range(50)
    ]
    texts, spans = (
        [f"{a}TATA{b}" for a, b in sides],
        [[(len(a), len(a) + 4, "X")] for a, _ in sides],
    )
    assert small().fit(texts[:40], spans[:40]).score(texts[40:], spans[40:]) == 1


def test_a_few_slips_change_no_token():
    texts, spans = annotated(100)
    slips = [("We like Oslo", [(8, 11, "LOC")]), ("In Oslo", [(3, 6, "LOC")])]
    with pytest.warns(UserWarning, match="2 began or ended inside a token"):
        model = small(max_iter=1).fit(*zip(*slips, *zip(texts, spans, strict=True), strict=True))
    assert words(model, "Oslo also") == ["Oslo", "also"]


def test_a_label_that_the_given_analyzer_cannot_mark_is_refused():
    frames, names = LANGUAGES["German"]
    with pytest.raises(
        ValueError, match=r"'X' .* 36 of its 36 .*'Auto' in y\[0\].*analyzer='char'"
    ):
        small(analyzer="word").fit(*filled(frames, names.split()))


@pytest.mark.parametrize("inner", [(8, 12), (0, 12), (8, 17)], ids=["nested", "same", "crossing"])
@pytest.mark.parametrize(("method", "n"), [("fit", 2), ("partial_fit", 5)])
def test_a_label_that_loses_most_of_its_spans_to_another_is_refused(inner, method, n):
    texts = ["Bank of Oslo City"] * n + ["Oslo"]
    spans = [[(0, 12, "ORG"), (*inner, "LOC")]] * n + [[(0, 4, "LOC")]]
    with pytest.raises(ValueError, match=rf"'LOC' .* {n} of its {n + 1} .*y\[0\].*second tagger"):
        getattr(small(), method)(texts, spans)


def test_a_label_is_not_lost_to_itself():
    spans = [(0, 12, "ORG"), (0, 12, "ORG"), (0, 4, "ORG"), (8, 12, "ORG")]
    with pytest.warns(UserWarning, match="2 of 3 spans"):
        assert small().fit(["Bank of Oslo"], [spans]).predict(["Bank of Oslo"])[0] == spans[:1]


def test_one_stray_nested_span_among_many_is_dropped():
    spans = [[(0, 12, "ORG"), (8, 12, "LOC")], *[[(0, 12, "ORG")]] * 20]
    with pytest.warns(UserWarning, match="1 of 22 spans"):
        small(max_iter=1).fit(["Bank of Oslo City"] * 21, spans)


@pytest.mark.parametrize("text", ["it's\u0301 so", "Oslos\u0301", "3.5\u0301", "가ㄳ"])
def test_no_cut_separates_a_letter_from_its_marks(text):
    X = [f"{name}s here" for name in ("Oslo", "Bonn", "Rome")]
    model = small(max_iter=1).fit(X, [[(0, 4, "LOC")]] * 3)
    assert words(model, "Oslos") == ["Oslo", "s"]
    assert not [start for _, start, _ in model.tokenize(text) if text[start] in "\u0301ㄳ"]


def test_the_word_analyzers_tokens_stand_at_their_offsets():
    model = small(max_iter=1, analyzer="word").fit(["Ann is"], [[(0, 3, "PER")]])
    text = "n't\u0307 Ann"
    assert model.tokenize(text)[-1] == ("Ann", 5, 8)
    assert len(model.predict_proba([text])[0]) == len(model.tokenize(text))
