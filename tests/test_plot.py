import re
from itertools import combinations

import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib.colors import rgb_to_hsv
from matplotlib.figure import Figure
from sklearn.metrics import log_loss

from skrnn import BiRNNSequenceTagger, LexiconRNNClassifier, RNNSentimentClassifier, plot
from skrnn.hopfield import HopfieldJobShopScheduler, HopfieldMemory, HopfieldTSPSolver
from skrnn.inspection import Explanation, TokenScore, running_scores, token_importance, top_features
from skrnn.inspection._colours import Palette
from tests.support.corpora import reviews

AWKWARD = ["$5_or_$6", r"$\nothing{$", "_hidden", "a^b", "<b>"]


@pytest.fixture(autouse=True)
def no_windows():
    from matplotlib import pyplot

    pyplot.switch_backend("agg")
    yield
    pyplot.close("all")


def drawn(axes):
    """The texts of a figure, after drawing it, which fails on broken mathematics."""
    figure = np.ravel(axes)[0].figure
    figure.draw_without_rendering()
    return [text.get_text() for text in figure.findobj(lambda artist: hasattr(artist, "get_text"))]


def test_dollars_and_underscores_stay_text():
    shop = [[name, name, 5] for name in AWKWARD]
    for axes in (
        plot.plot_tokens([(token, 1.0) for token in AWKWARD]),
        plot.plot_hidden_states(np.eye(5), AWKWARD),
        plot.plot_gradient_flow(dict.fromkeys(AWKWARD, np.ones(3))),
        plot.plot_schedule(shop, np.zeros(5)),
    ):
        assert set(AWKWARD) <= set(drawn(axes))


@pytest.mark.parametrize(("n_tokens", "size"), [(5, None), (80, None), (80, (5, 3))])
def test_tokens_neither_overlap_nor_leave_the_axes(n_tokens, size):
    from matplotlib import pyplot

    records = [("w" * (1 + i % 9), np.sin(i)) for i in range(n_tokens)]
    ax = plot.plot_tokens(records, ax=size and pyplot.subplots(figsize=size)[1])
    drawn(ax)
    boxes = [text.get_window_extent() for text in ax.texts]
    assert len(boxes) == n_tokens
    assert all(ax.bbox.contains(*box.min) and ax.bbox.contains(*box.max) for box in boxes)
    assert not any(a.overlaps(b) for a, b in combinations(boxes[:60], 2))


def test_a_tables_tokens_follow_the_names_of_their_columns():
    cells = [("so", "$title$"), ("dull", "$title$"), (4.0, "stars")]
    row = Explanation(TokenScore(token, 1.0, column=column) for token, column in cells)
    written = [text.get_text() for text in plot.plot_tokens(row).texts]
    assert written == ["$title$:", "so", "dull", "stars:", "4"]
    with pytest.raises(ValueError, match="for each class"):
        plot.plot_tokens({"pos": row})


def shade(explanation, token):
    """A token's hue, which must be the same in the plot and in a notebook."""
    ax = plot.plot_tokens(explanation)
    box = ax.patches[explanation.words().index(token)]
    html = re.search(rf"rgb\((\d+),(\d+),(\d+)\)[^>]*>{token}<", explanation._repr_html_())
    plotted, in_notebook = rgb_to_hsv([box.get_facecolor()[:3], np.float64(html.groups()) / 255])
    if plotted[1] < 0.01:
        assert in_notebook[1] == 0
        return "grey"
    assert in_notebook[0] == pytest.approx(plotted[0], abs=0.02)
    return round(plotted[0] * 12) % 12


def test_each_of_two_classes_keeps_its_colour_whichever_is_predicted():
    model = LexiconRNNClassifier(positive=["fine", "fun"], negative=["dull", "weak"]).fit()
    good, bad = token_importance(model, ["fine fun dull", "fine weak dull"])
    assert (good.target, bad.target) == (1, 0)
    red, blue = 0, 7  # twelfths of the colour wheel
    assert shade(good, "fine") == shade(bad, "fine") == blue
    assert shade(good, "dull") == shade(bad, "dull") == red
    assert shade(top_features(model)[0], "dull") == shade(bad, "dull")
    assert shade(running_scores(model, ["fine"], target=0)[0], "fine") == blue
    ends = {end.get_position()[0] > 0: end for end in plot.plot_tokens(bad).child_axes[0].texts}
    assert (ends[False].get_text(), ends[True].get_text()) == ("class 1", "class 0")


@pytest.mark.parametrize(
    "y", [["a", "b", "c"], [[1, 0], [0, 1], [0, 0]]], ids=["classes", "labels"]
)
def test_more_classes_or_labels_have_a_colour_each_and_grey_counts_against(y):
    words = ["cat", "dog", "owl"]
    model = RNNSentimentClassifier(random_state=0).fit(words * 5, y * 5)
    shades = []
    for target, word, other in zip(model.classes_, words, ["dog", "cat", "cat"], strict=False):
        own, against = token_importance(model, [word, other], target=target)
        shades.append(shade(own, word))
        assert shade(against, other) == "grey"
    assert len({*shades, "grey"}) == len(model.classes_) + 1


def test_a_span_has_the_colour_of_its_label():
    tagger = BiRNNSequenceTagger(random_state=0)
    tagger.fit(["Ann left Oslo"] * 4, [[(0, 3, "PER"), (9, 13, "LOC")]] * 4)

    def end_colour(target):
        (why,) = token_importance(tagger, ["Ann left Oslo"], target=target)
        return plot.plot_tokens(why).child_axes[0].collections[-1].cmap(1.0)

    person, place = tagger.predict_spans(["Ann left Oslo"])[0]
    assert end_colour("PER") == end_colour(person) == end_colour((0, 3, "PER"))
    assert len({end_colour(person), end_colour(place), end_colour(None)}) == 3


def test_no_two_of_many_classes_share_a_colour():
    palette = Palette(range(200))
    assert len({palette.colours(target)[1] for target in range(200)}) == 200


def test_a_long_sequences_labels_are_thinned_until_they_fit():
    ax = plot.plot_hidden_states(np.ones((300, 64)), [f"w{i}" for i in range(300)])
    drawn(ax)
    boxes = [label.get_window_extent() for label in ax.get_xticklabels()]
    assert len(boxes) > 40
    assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))


def test_training_curves_show_the_fitted_values_on_the_axes_given():
    model = RNNSentimentClassifier(hidden_size=2, max_iter=3, early_stopping=True).fit(*reviews(40))
    axes = Figure().subplots(1, 2)
    learning, norms = plot.plot_training(model, ax=axes)
    assert [learning, norms] == list(axes)
    np.testing.assert_array_equal(learning.lines[0].get_ydata(), model.loss_curve_)
    np.testing.assert_array_equal(-learning.lines[1].get_ydata(), model.validation_scores_)
    np.testing.assert_array_equal(norms.lines[0].get_ydata(), model.grad_norm_curve_)
    assert len(plot.plot_training(model, ax=Figure().subplots())) == 2


def test_the_marked_epoch_is_the_one_whose_weights_the_model_has():
    X, y = reviews(60)
    contrary = {"X_val": X[40:], "y_val": np.roll(y[40:], 1)}
    model = RNNSentimentClassifier(hidden_size=2, learned_lexicon=False, random_state=0)
    model.set_params(scoring="neg_log_loss", n_iter_no_change=3).fit(X[:40], y[:40], **contrary)
    loss = log_loss(contrary["y_val"], model.predict_proba(contrary["X_val"]))
    epoch = 1 + np.abs(np.add(model.validation_scores_, loss)).argmin()
    assert epoch == model.best_iter_ < model.n_iter_

    n_validated = model.n_iter_
    learning, _ = plot.plot_training(model.partial_fit(X, y))
    assert list(learning.lines[-1].get_xdata()) == [epoch, epoch]
    assert f"restored: epoch {epoch}" in drawn(learning)
    (validation,) = learning.figure.axes[-1].lines
    assert list(validation.get_xdata()) == list(range(1, n_validated + 1))


def test_no_epoch_is_marked_without_early_stopping():
    X, y = reviews(40)
    model = RNNSentimentClassifier(hidden_size=2, max_iter=3, early_stopping=True).fit(X, y)
    model.set_params(early_stopping=False).fit(X, y, X_val=X, y_val=y)
    assert model.best_iter_ is None
    assert len(plot.plot_training(model)[0].lines) == 2


def test_a_recall_shows_the_cue_the_result_and_the_energy():
    patterns = np.random.default_rng(0).integers(2, size=(2, 36))
    cue = patterns[0] ^ (np.arange(36) < 5)
    trajectory = HopfieldMemory(random_state=0).fit(patterns).trajectory(cue)
    pictures, energy = plot.plot_recall(trajectory)
    strip = pictures.images[0].get_array()
    np.testing.assert_array_equal([strip[:, :6].ravel(), strip[:, -6:].ravel()], [cue, patterns[0]])
    np.testing.assert_array_equal(energy.lines[0].get_ydata(), trajectory.energies)


def test_a_tour_is_drawn_closed_beside_its_activations():
    cities = np.random.default_rng(0).random((8, 2))
    solver = HopfieldTSPSolver(random_state=0).fit(cities)
    chart, matrix = plot.plot_tour(solver, cities)
    legs = np.diff(chart.lines[1].get_xydata(), axis=0)
    assert np.hypot(*legs.T).sum() == pytest.approx(solver.tour_length_)
    np.testing.assert_array_equal(matrix.images[0].get_array(), solver.activations_)


@pytest.mark.parametrize("most_dense", [5000, 100])
def test_each_unit_that_is_on_in_a_large_network_gets_a_dot(monkeypatch, most_dense):
    monkeypatch.setattr("skrnn.hopfield.tsp.MAX_DENSE_CITIES", most_dense)
    angles = np.linspace(0, 6, 210)
    cities = np.c_[np.cos(angles), np.sin(angles)]
    solver = HopfieldTSPSolver(n_init=1, polish=False, random_state=0).fit(cities)
    dots = plot.plot_tour(solver, cities)[1].collections[0].get_offsets().tolist()
    assert all([position, city] in dots for position, city in enumerate(solver.tour_))
    assert len(dots) < 4 * 210


@pytest.mark.parametrize("container", [np.array, list, pd.Series, pl.Series])
def test_a_schedule_of_time_deltas_is_drawn_in_a_unit_that_suits_it(container):
    X = [("door", "saw", np.timedelta64(90, "m")), ("bed", "saw", np.timedelta64(3, "h"))]
    ax = plot.plot_schedule(X, container(np.array([0, 5_400_000], "timedelta64[ms]")))
    assert [(bar.get_x(), bar.get_width()) for bar in ax.patches] == [(0, 1.5), (1.5, 3)]
    assert ax.get_xlabel() == "time (hours)"
    assert ax.get_title().endswith("makespan 4.5 hours")
    with pytest.raises(ValueError, match=r"start_times\[0\] .* must be a time delta"):
        plot.plot_schedule(X, [0, 90])


def test_a_masked_start_time_is_refused():
    with pytest.raises(ValueError, match=r"start_times\[1\] is masked"):
        plot.plot_schedule([[0, 0, 1], [0, 1, 2]], np.ma.masked_equal([0, 99], 99))


def test_a_schedule_has_a_bar_for_each_operation():
    shop = np.array([[0, 0, 3], [0, 1, 2], [1, 1, 4], [1, 0, 1]])
    starts = HopfieldJobShopScheduler(random_state=0).fit(shop).start_times_
    bars = plot.plot_schedule(shop, starts).patches
    assert [(bar.get_x(), bar.get_width()) for bar in bars] == list(
        zip(starts, shop[:, 2], strict=True)
    )


@pytest.mark.parametrize(
    ("labels", "container"),
    [
        ([1, "rush"], list),
        ([1, "rush"], pd.DataFrame),
        ([1000001, 1000002], np.array),
        ([2**53, 2**53 + 1], pd.DataFrame),
        ([2**53, 2**53 + 1], lambda rows: pl.DataFrame(rows, orient="row")),
        ([1.0000001, 1.0000002], list),
        ([f"the five-axis milling machine {side}" for side in ("east", "west")], list),
    ],
)
def test_a_schedule_shows_jobs_and_machines_under_their_own_names(labels, container):
    ax = plot.plot_schedule(container([(label, label, 2.5) for label in labels]), [0, 0])
    drawn(ax)
    names = list(map(str, labels))
    assert [text.get_text() for text in ax.texts] == names
    assert [label.get_text() for label in ax.get_yticklabels()] == names
    assert len({bar.get_facecolor() for bar in ax.patches}) == 2


@pytest.mark.parametrize("library", [pd, pl])
def test_a_schedule_reads_a_frames_columns_by_name(library):
    frame = library.DataFrame({"Duration": [3, 4], "machine": ["saw"] * 2, "JOB": ["door", "bed"]})
    ax = plot.plot_schedule(frame, [0, 3])
    assert [bar.get_width() for bar in ax.patches] == [3, 4]
    assert [text.get_text() for text in ax.texts] == ["door", "bed"]
    assert [label.get_text() for label in ax.get_yticklabels()] == ["saw"]
