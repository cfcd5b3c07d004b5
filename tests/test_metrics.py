import numpy as np
import pytest

from skrnn import metrics


def random_tags(prefixes, seed):
    rng = np.random.default_rng(seed)
    tags = ["O", *(f"{prefix}-{name}" for prefix in prefixes for name in "XY")]
    gold = [rng.choice(tags, length).tolist() for length in rng.integers(0, 12, 150)]
    return gold, [[t if rng.random() < 0.7 else str(rng.choice(tags)) for t in row] for row in gold]


@pytest.mark.parametrize("prefixes", ["BI", "BIES"])
@pytest.mark.parametrize("seed", range(3))
def test_exact_scores_equal_seqevals_on_random_tags(prefixes, seed):
    seqeval = pytest.importorskip("seqeval.metrics")
    tags = random_tags(prefixes, seed)
    for name in ("precision", "recall", "f1"):
        expected = getattr(seqeval, f"{name}_score")(*tags)
        assert getattr(metrics, f"span_{name}_score")(*tags) == pytest.approx(expected)
    theirs = seqeval.classification_report(*tags, output_dict=True)
    for name, row in metrics.span_report(*tags, output_dict=True).items():
        assert list(row.values()) == pytest.approx(list(theirs[name].values()))


def test_strict_scores_equal_seqevals():
    seqeval = pytest.importorskip("seqeval.metrics")
    scheme = pytest.importorskip("seqeval.scheme").IOBES
    tags = random_tags("BIES", 0)
    expected = seqeval.f1_score(*tags, mode="strict", scheme=scheme)
    assert metrics.span_f1_score(*tags, strict=True) == pytest.approx(expected)


@pytest.mark.parametrize("tags", ["O B I I|O B I O", "O B_DSE I_DSE I_DSE|O B-DSE I-DSE O"])
@pytest.mark.parametrize(("overlap", "f1"), [("exact", 0), ("proportional", 0.8), ("binary", 1)])
def test_the_three_overlaps(tags, overlap, f1):
    gold, predicted = ([side.split()] for side in tags.split("|"))
    assert metrics.span_f1_score(gold, predicted, overlap=overlap) == pytest.approx(f1)


def test_only_spans_of_the_same_type_and_sentence_cover_each_other():
    gold = [["B-X", "I-X", "I-X", "I-X"], ["I-X"]]
    predicted = [["B-X", "B-X", "B-Y", "I-Y"], ["O"]]
    assert metrics.span_precision_score(gold, predicted, overlap="proportional") == 2 / 3
    assert metrics.span_recall_score(gold, predicted, overlap="proportional") == 0.25
    assert metrics.span_recall_score(gold, predicted, overlap="binary") == 0.5


def test_a_span_opened_by_inside_counts_unless_strict():
    gold, predicted = [["B-X", "I-X"]], [["I-X", "I-X"]]
    assert metrics.span_f1_score(gold, predicted) == 1
    assert metrics.span_f1_score(gold, predicted, strict=True) == 0
    assert metrics.span_f1_score(predicted, predicted, strict=True) == 1  # IOB1


def test_no_spans_score_zero():
    assert metrics.span_f1_score([["O"], []], [["O"], []]) == 0


def test_accuracy_is_over_tokens_not_sentences():
    assert metrics.token_accuracy_score([[1], [1] * 9], [[1], [1] * 4 + [0] * 5]) == 0.5


@pytest.mark.parametrize(
    ("gold", "predicted", "message"),
    [
        ([["NOUN"]], [["VERB"]], "token_accuracy_score"),
        (["B", "O"], ["B", "O"], "lists of tags"),
        ([["O"], ["O", "O"]], [["O"], ["O"]], r"y_true\[1\] has 2 tags but y_pred\[1\] has 1"),
        ([["O"]], [], "1 sentences"),
    ],
)
def test_bad_tags_are_refused(gold, predicted, message):
    with pytest.raises(ValueError, match=message):
        metrics.span_f1_score(gold, predicted)
