import itertools

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.text import Text

from fairssl import InputError, benefit_ratio, fact, plots, simulate
from tests.fact.helpers import ADULT
from tests.helpers import table_with


def history_of(*groups):
    rows = [
        {"model": "semi", "seed": seed, "step": step, "group": group, "accuracy": value}
        for seed, step in itertools.product([0, 1], [10, 20])
        for group, value in zip(groups, itertools.count(step / 100 + seed / 5, 0.001))
    ]
    return pd.DataFrame(rows).assign(error=np.nan)


def test_the_ratio_plot_draws_the_table_and_counts_what_it_cannot_draw():
    result = benefit_ratio(table_with(a=(2, 2, 10), b=(4, 6, 8), c=(6, 10, 10), d=(9, 9, 9)))
    _, mine = plt.subplots()
    assert result.plot(mine) is mine
    np.testing.assert_allclose(mine.collections[0].get_offsets(), [[0.2, 0], [0.4, 0.5], [0.6, 1]])
    assert np.isnan(result.overall["trend"]) and len(mine.lines) == 1  # only the line at zero
    assert [text.get_text() for text in mine.texts] == ["a", "b", "c"]
    assert "1 of 4 not shown" in mine.get_xlabel()


def test_the_plotted_line_is_the_reported_trend():
    baseline = np.linspace(0.3, 0.7, 30)
    result = benefit_ratio(simulate(baseline, baseline, 0.9, 60, repeats=2), by="repeat")
    for line, trend in zip(result.plot().lines[1:], result.overall["trend"], strict=True):
        run, rise = np.diff(line.get_xydata(), axis=0)[0]
        assert rise / run == pytest.approx(trend)


@plt.rc_context()
def test_the_notes_under_a_ratio_plot_fit_a_panel():
    plots.use_style()
    result = benefit_ratio(table_with(a=(2, 2, 10), b=(6, 6, 7), c=(9, 9, 9)))
    figure, (ax, _) = plt.subplots(1, 2, figsize=(8.4, 3.6))
    assert result.plot(ax).get_xlabel().count("\n") == 2
    figure.draw_without_rendering()
    assert ax.xaxis.label.get_window_extent().width < figure.bbox.width / 2


@pytest.mark.parametrize("by", ["method", ["method", "n_labeled"]])
def test_each_experiment_gets_a_legend_entry(by):
    table = table_with(a=(2, 4, 10), b=(5, 4, 9)).assign(n_labeled=30)
    table = pd.concat([table.assign(method="uda"), table.assign(method="mixmatch")])
    legend = benefit_ratio(table, by=by).plot().get_legend()
    assert [text.get_text().split(",")[0] for text in legend.texts] == ["MixMatch", "UDA"]


def test_a_legend_keeps_what_tells_experiments_apart():
    table = table_with(a=(2, 4, 10)).assign(method="self-training", treatment="none")
    table = pd.concat([table.assign(n_labeled=250), table.assign(n_labeled=500)])
    legend = benefit_ratio(table, by=["method", "n_labeled", "treatment"]).plot().get_legend()
    titles = [f"Self-training, {count} labels, treatment none" for count in (250, 500)]
    assert [text.get_text() for text in legend.texts] == titles


def test_the_accuracy_plot_puts_the_best_baseline_on_top_and_marks_harm():
    ax = plots.accuracy_by_group(benefit_ratio(table_with(a=(6, 9, 10), b=(4, 3, 8))).by_group)
    assert [label.get_text() for label in ax.get_yticklabels()] == ["b", "a"]
    points = {each.get_label(): each.get_offsets().tolist() for each in ax.collections}
    assert points["SSL, loss"] == [[0.3, 0]]
    assert points["SSL, gain"] == [[0.9, 1]]


def test_the_interval_plot_draws_the_ends_and_names_what_is_undetermined():
    table = pd.concat([table_with(a=(2, 4, 10))] * 10 + [table_with(b=(8, 9, 9))])
    by_group = benefit_ratio(table).by_group
    ax = plots.intervals_by_group(by_group)
    (segment,) = ax.collections[1].get_segments()
    np.testing.assert_allclose(segment[:, 0], by_group.loc["a", ["low", "high"]])
    assert [(text.get_text(), text.get_position()[1]) for text in ax.texts] == [("undetermined", 1)]


def test_panels_that_share_an_axis_keep_all_their_points_in_view():
    _, (upper, lower) = plt.subplots(2, sharey=True)
    benefit_ratio(pd.concat([table_with(a=(2, 10, 4))] * 9)).plot(upper)
    benefit_ratio(pd.concat([table_with(a=(2, 4, 10))] * 9)).plot(lower)
    bottom, top = upper.get_ylim()
    assert bottom < 0.25 and 4 < top < 6


@pytest.mark.parametrize("name", ["n", "group"])
def test_an_experiment_may_share_its_name_with_a_figure(name):
    table = table_with(a=(2, 4, 10)).rename(columns={"group": "sex"}).assign(**{name: [1, 2] * 5})
    legend = benefit_ratio(table, group="sex", by=name).plot().get_legend()
    assert [text.get_text() for text in legend.texts] == [f"{name} 1", f"{name} 2"]


def test_a_long_bar_is_drawn_whole_although_it_leaves_the_plot():
    result = benefit_ratio(pd.concat([table_with(a=(2, 10, 4))] * 3))
    ax = result.plot()
    (bar,) = ax.collections[1].get_segments()
    np.testing.assert_allclose(bar[:, 1], result.by_group.loc["a", ["low", "high"]])
    assert ax.get_ylim()[1] < bar[1, 1]


def test_without_ratios_a_result_plots_its_gains():
    ax = benefit_ratio(table_with(a=(2, 4, 10), b=(5, 4, 9)), ideal=None).plot()
    np.testing.assert_allclose(ax.collections[0].get_offsets(), [[20, 0], [-10, 1]])


def test_curves_are_means_over_seeds_and_their_names_do_not_overlap():
    ax = plots.history_by_group(history_of(*"abcdefghij"))
    np.testing.assert_allclose(ax.lines[0].get_xydata(), [[10, 0.2], [20, 0.3]])
    ax.figure.canvas.draw()
    boxes = [Text.get_window_extent(text).padded(-2) for text in ax.texts]
    assert len(boxes) == 10
    bottom, top = ax.get_ylim()
    assert all(bottom <= text.get_position()[1] <= top + 1e-9 for text in ax.texts)
    assert not any(first.overlaps(second) for first, second in itertools.combinations(boxes, 2))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"quantity": "acuracy"}, "Did you mean 'accuracy'"),
        ({"highlight": ["z"]}, "Unknown group 'z'"),
        ({"model": "ideal"}, "Unknown model 'ideal'"),
        ({"quantity": "error"}, "no pseudo-labels"),
    ],
)
def test_bad_requests_for_curves(options, message):
    with pytest.raises(InputError, match=message):
        plots.history_by_group(history_of("a", "b"), **options)


@pytest.mark.parametrize(
    ("history", "message"),
    [
        ("cifar10", "must be a pandas DataFrame"),
        (history_of("a")[:0], "Did a query match nothing"),
        (history_of("a", None), "'group' is empty in row 1"),
    ],
)
def test_bad_histories(history, message):
    with pytest.raises(InputError, match=message):
        plots.history_by_group(history)


def test_names_that_look_like_mathematics_stay_text():
    name = r"$10_{k to \oops $20"  # Matplotlib cannot parse it as a formula
    result = benefit_ratio(table_with(**{name: (2, 4, 10)}))
    for ax in [
        result.plot(),
        plots.accuracy_by_group(result.by_group),
        plots.intervals_by_group(result.by_group),
        plots.history_by_group(history_of(name)),
        plots.image_grid({name: np.zeros((2, 1, 8, 8))}),
    ]:
        ax.figure.canvas.draw()
        texts = [text.get_text() for text in [*ax.texts, *ax.get_yticklabels()]]
        assert name.replace("$", r"\$") in texts


def test_frontiers_draw_accuracy_bands_halts_and_models():
    tensor = fact.Tensor.from_counts(ADULT)
    curves = {
        "$a$": fact.frontier(tensor, "EOd + DP", 5, resamples=20),
        "_b": fact.frontier(tensor, "CG", 5),
    }
    ax = plots.frontiers(curves, {"model": (0.1, 0.85), "others": [(0.0, 0.8), (0.02, 0.81)]})
    ax.figure.canvas.draw()
    assert np.allclose(ax.lines[0].get_ydata(), curves["$a$"]["accuracy"])
    assert ax.lines[3].get_xydata().tolist() == [[0.0, 0.8], [0.02, 0.81]]
    legend = [text.get_text() for text in ax.get_legend().get_texts()]
    assert {r"\$a\$", " _b", "model", "halts", "selects nobody in a group"} <= set(legend)

    for tolerances, crosses in [([0, 0.2, 0.3], 1), ([0.2, 0.3], 0)]:
        curve = fact.frontier(tensor, "CG", tolerances=tolerances)
        labels = plots.frontiers(curve).get_legend_handles_labels()[1]
        assert labels.count("halts") == crosses

    published = fact.lafop_frontier(tensor, "DP", 4)
    ax = plots.frontiers(published)
    assert ax.get_xscale() == "log" and ax.xaxis_inverted()
    with pytest.raises(InputError, match="cannot share an axis"):
        plots.frontiers(curves | {"c": published})
    with pytest.raises(InputError, match="needs a .gap, accuracy. pair"):
        plots.frontiers(published, {"model": tensor})


def test_a_region_from_labels_is_the_parallelogram():
    tensor = fact.Tensor.from_counts({"a": (8, 2, 1, 9), "flat": (0, 0, 3, 7)})
    ax = plots.feasible_regions(tensor, fact.solve(tensor, "DP"))
    corners = {tuple(point) for point in ax.patches[0].get_xy().round(9)}
    assert corners == {(0, 0), (0.1, 0.8), (1, 1), (0.9, 0.2)}
    with pytest.raises(InputError, match="other groups"):
        plots.feasible_regions(fact.Tensor.from_counts(ADULT), fact.solve(tensor, "DP"))


def test_the_compatibility_table_writes_errors_and_crosses():
    errors = fact.compatibility(fact.Tensor.from_counts(ADULT), "DP + CG", model_specific=False)
    assert [text.get_text() for text in plots.compatibility_table(errors).texts] == [
        "6.5",
        "×",
        "×",
    ]


@plt.rc_context()
def test_a_plot_of_accuracies_keeps_the_caller_s_title():
    plots.use_style()  # which puts titles on the left
    _, ax = plt.subplots()
    ax.set_title("Mine")
    plots.accuracy_by_group(benefit_ratio(table_with(a=(2, 4, 10))).by_group, ax)
    assert ax.get_title("left") == "Mine"


def test_an_axis_of_shares_has_no_tick_beyond_them():
    ax = benefit_ratio(table_with(a=(9, 10, 10), b=(10, 10, 10), c=(8, 9, 10))).plot()
    ax.set_xlim(0.8, 1.1)
    assert ax.get_xticks().max() == pytest.approx(1)
    ax.plot([1.08], [0])  # a user's metric can exceed 1
    assert ax.get_xticks().max() > 1.05


def test_no_line_runs_through_a_point_s_name():
    _, ax = plt.subplots()
    ax.set(xlim=(-1, 1), ylim=(-1, 1))
    zero = ax.axhline(0)
    plots.name_points(ax, np.zeros((1, 2)), ["deer"])
    (name,) = ax.texts
    assert not name.get_window_extent().containsy(ax.transData.transform((0, 0))[1])
    assert name.get_bbox_patch().get_facecolor()[3] == 1 and name.zorder > zero.zorder
