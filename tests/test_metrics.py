import numpy as np
import pytest

from skrnn import metrics
from skrnn.text import Span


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


def random_offsets(seed):
    """Spans that nest and overlap."""
    rng = np.random.default_rng(seed)
    draws = (rng.integers([8, 4, 2], size=(n, 3)).tolist() for n in rng.integers(4, size=60))
    return [list({(i, i + 1 + n, "XY"[k]) for i, n, k in row}) for row in draws]


@pytest.mark.parametrize("overlap", ["exact", "proportional", "binary"])
def test_recall_on_offsets_equals_a_count_of_characters(overlap):
    gold, predicted, credits = random_offsets(0), random_offsets(1), []
    for true, guessed in zip(gold, predicted, strict=True):
        covered = {(k, label) for i, j, label in guessed for k in range(i, j)}
        for i, j, label in true:
            share = np.mean([(k, label) in covered for k in range(i, j)])
            by_overlap = {"exact": (i, j, label) in guessed, "binary": share > 0}
            credits.append(by_overlap.get(overlap, share))
    expected = pytest.approx(np.mean(credits))
    assert metrics.span_recall_score(gold, predicted, overlap=overlap) == expected
    assert metrics.span_precision_score(predicted, gold, overlap=overlap) == expected


@pytest.mark.parametrize(
    "gold",
    [
        [[(0, 3, "PER")], []],
        [[[0, 3, "PER"]], []],
        [[{"start": 0, "end": 3, "label": "PER"}], []],
        [["B-PER", "O"], ["O"]],
    ],
)
def test_span_records_are_scored_against_offsets_in_characters_and_tags_in_tokens(gold):
    predicted = [[Span("PER", 0, 1, 0, 3, "Ann", 0.9)], [Span("LOC", 0, 1, 2, 6, "Oslo", 0.6)]]
    report = metrics.span_report(gold, predicted, output_dict=True)
    assert report["micro avg"] == {"precision": 0.5, "recall": 1, "f1": 2 / 3, "support": 1}
    assert metrics.span_f1_score(gold, [[], []]) == 0


def test_offsets_are_not_scored_against_tags_nor_by_token():
    with pytest.raises(ValueError, match=r"y_pred\[0\]\[0\] .* token offsets"):
        metrics.span_f1_score([["B-X"]], [[(0, 1, "X")]])
    with pytest.raises(ValueError, match="span_f1_score"):
        metrics.token_accuracy_score([[(0, 1, "X")]], [[(0, 1, "X")]])


def test_what_is_predicted_where_the_truth_is_unknown_does_not_count():
    gold, predicted = [["B-X", None, "O", None, "O"]], [["B-X", "I-X", "O", "B-Y", "O"]]
    assert metrics.span_f1_score(gold, predicted) == 1
    assert metrics.token_accuracy_score(gold, predicted) == 1
    assert (
        metrics.span_precision_score([[(0, 2, "X"), (4, 9, None)]], [[(0, 2, "X"), (5, 7, "X")]])
        == 1
    )


@pytest.mark.parametrize("score", [metrics.span_f1_score, metrics.token_accuracy_score])
def test_a_weight_counts_as_that_many_copies_do(score):
    sides, weights = random_tags("BI", 0), np.arange(150) % 3
    copies = ([side[i] for i in np.repeat(np.arange(150), weights)] for side in sides)
    assert score(*sides, sample_weight=weights) == pytest.approx(score(*copies))
