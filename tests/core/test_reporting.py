"""One progress bar for a fit, and warnings that point at the caller."""

import linecache
import re
from functools import partial

import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from tqdm import tqdm

import skrnn
from skrnn._core import reporting
from skrnn.semi_supervised import DistillationClassifier
from skrnn.text import ContextualVectors
from tests.support.corpora import reviews

TEXTS, LABELS = reviews(60)
classifier = partial(skrnn.RNNSentimentClassifier, hidden_size=4, embedding_size=4, random_state=0)


@pytest.fixture
def shown(monkeypatch, capsys):
    """Each stage's percentages, from a bar that is drawn at every update and takes one line."""
    monkeypatch.setattr(reporting, "tqdm", partial(tqdm, mininterval=0))

    def stages():
        (line,) = capsys.readouterr().err.rstrip().split("\n")
        found = []
        for stage, percent in re.findall(r"(\w+): +(\d+)%", line):
            if not found or found[-1][0] != stage or found[-1][1][-1] > int(percent):
                found.append((stage, []))
            found[-1][1].append(int(percent))
        assert all(percents[-1] == 100 for _, percents in found)
        return [stage for stage, _ in found]

    return stages


@pytest.mark.parametrize(
    "parameters",
    [
        {},
        {"n_shards": 2},
        {"early_stopping": True, "max_iter": 50, "n_iter_no_change": 1, "tol": 9},
    ],
)
def test_the_bar_fills_once_over_all_folds_and_epochs(parameters, shown):
    classifier(verbose=True, **parameters).fit(TEXTS, LABELS)
    assert shown() == ["training"]


def test_a_teacher_and_a_verbose_student_take_turns_on_one_bar(shown):
    teacher = ContextualVectors(lambda tokens: np.array([[len(t), 1.0] for t in tokens]))
    model = DistillationClassifier(classifier(verbose=True), teacher=teacher, verbose=True)
    model.fit(TEXTS, LABELS, X_unlabeled=reviews(40, seed=1)[0])
    assert shown() == ["encoding", "training", "labelling", "training"]


def test_a_member_of_a_mixture_shows_its_bar(shown):
    rnn = skrnn.RNNLanguageModel(hidden_size=4, embedding_size=4, max_iter=2, verbose=True)
    members = [("counts", skrnn.NGramLanguageModel()), ("rnn", rnn)]
    skrnn.InterpolatedLanguageModel(members).fit(TEXTS)
    assert shown() == ["training"]


def test_a_failed_fit_leaves_no_bar_for_the_next(capsys):
    with pytest.raises(ValueError, match="samples"):
        classifier(verbose=True).fit(TEXTS, LABELS[1:])
    capsys.readouterr()
    classifier().fit(TEXTS, LABELS)
    assert capsys.readouterr() == ("", "")


UNFINISHED = classifier(max_iter=1, early_stopping=True, learning_rate="constant")
PATTERNS = np.random.default_rng(0).choice([-1, 1], (30, 12))
CITIES = np.random.default_rng(0).random((60, 2))
NAMES = ["Ada came", "Bo left"], [[(0, 4, "PER")], [(0, 2, "PER")]]  # the first ends in a space


@pytest.mark.parametrize(
    "call",
    [
        lambda: UNFINISHED.fit(TEXTS, LABELS),
        lambda: make_pipeline(UNFINISHED).fit(TEXTS, LABELS),
        lambda: classifier().fit(TEXTS, np.c_[LABELS]),
        lambda: GridSearchCV(UNFINISHED, {"alpha": [0.0]}, cv=2).fit(TEXTS, LABELS),
        lambda: DistillationClassifier(teacher=classifier()).fit(TEXTS, LABELS),
        lambda: skrnn.BiRNNSequenceTagger(max_iter=1, hidden_size=4).fit(*NAMES),
        lambda: skrnn.HopfieldMemory(rule="hebb").fit(PATTERNS),
        lambda: skrnn.HopfieldMemory(rule="hebb").fit_transform(PATTERNS),
        lambda: skrnn.HopfieldTSPSolver(max_time=1e-9).fit(CITIES),
    ],
)
def test_a_warning_points_at_the_callers_line(call):
    with pytest.warns(UserWarning) as caught:
        call()
    for warning in caught:
        assert warning.filename == __file__
        assert linecache.getline(__file__, warning.lineno).lstrip().startswith("lambda: ")
