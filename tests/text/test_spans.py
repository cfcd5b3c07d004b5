import numpy as np
import pytest

from skrnn._features.text.spelling import shape
from skrnn._preprocessing.token_features import token_features
from skrnn.metrics import span_f1_score
from skrnn.text import spans_to_tags, tags_to_spans

SPANS = [("P", 0, 2), ("P", 2, 3), ("L", 3, 6), ("L", 7, 8)]
SPELLINGS = {
    "iob1": "I-P I-P B-P I-L I-L I-L O I-L",
    "iob2": "B-P I-P B-P B-L I-L I-L O B-L",
    "iobes": "B-P E-P S-P B-L I-L E-L O S-L",
    "bilou": "B-P L-P U-P B-L I-L L-L O U-L",
    "ioe1": "I-P E-P I-P I-L I-L I-L O I-L",
    "ioe2": "I-P E-P E-P I-L I-L E-L O E-L",
    "bioe": "B-P E-P B-P B-L I-L E-L O B-L",
    "bmes": "B-P E-P S-P B-L M-L E-L O S-L",
    "bmewo": "B-P E-P W-P B-L M-L E-L O W-L",
}


@pytest.mark.parametrize(("scheme", "tags"), SPELLINGS.items())
def test_each_scheme_spells_the_same_spans(scheme, tags):
    assert spans_to_tags(SPANS, 8, scheme) == tags.split()
    for spelt in (tags, tags.replace("-", "_")):
        assert [span[:3] for span in tags_to_spans(spelt.split())] == SPANS


@pytest.mark.parametrize("tags", SPELLINGS.values())
def test_perfect_tags_score_one_in_every_scheme_with_the_letter_first_or_last(tags):
    for gold in ([tags.split()], [tags.lower().split()], [tags.replace("-P", "-PER").split()]):
        assert span_f1_score(gold, gold, strict=True) == 1
    last = [tag[::-1].replace("P", "PER").replace("L-", "LOC-", 1) for tag in tags.split()]
    assert [span[1:3] for span in tags_to_spans(last)] == [span[1:] for span in SPANS]
    assert span_f1_score([last], [[*last[:-1], "O"]], strict=True) == pytest.approx(6 / 7)


def test_bare_tags_hyphenated_types_and_text():
    spans = tags_to_spans(np.array(["B", "I", "B-WORK_OF-ART"]), ["a", "b", "c"])
    assert [(span.label, span.text) for span in spans] == [("", "a b"), ("WORK_OF-ART", "c")]
    assert spans_to_tags(spans, 3) == ["B", "I", "B-WORK_OF-ART"]
    assert tags_to_spans([]) == spans_to_tags([], 0) == []


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: tags_to_spans(["O", "NOUN"]), r"tags\[1\] is 'NOUN'"),
        (lambda: tags_to_spans("B I O"), "single string"),
        (lambda: spans_to_tags([("A", 0, 2), ("B", 1, 3)], 3), "overlaps"),
        (lambda: spans_to_tags([("A", 2, 4)], 3), "not within 3 tokens"),
        (lambda: spans_to_tags([], 3, "bio"), "scheme must be"),
    ],
)
def test_what_cannot_be_spelt_is_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_shapes_in_any_script():
    assert [shape(word) for word in ("McGee-2", "Москва", "ΑΒΓ", "٢٠٢٤")] == [
        "XxXxx-9",
        "Xxx",
        "XX",
        "99",
    ]
    assert len({shape("ひらがな"), shape("カタカナ"), shape("漢字")}) == 3


def test_features_are_read_as_crfsuite_reads_them():
    crfsuite = pytest.importorskip("pycrfsuite")
    token = {"w": "a", "up": True, "n": 2.5, "near": {"left": "b", "k": 3}, "in": ["x", "y"]}
    assert dict(token_features(token)) == crfsuite.ItemSequence([token]).items()[0]
