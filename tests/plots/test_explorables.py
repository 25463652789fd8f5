"""The explorables: their arithmetic against the package's, and their controls in Chromium."""

import json
import re
from contextlib import contextmanager
from itertools import combinations, product

import numpy as np
import pytest
from playwright.sync_api import sync_playwright

import fairssl
from fairssl import fact
from fairssl.bounds import Group
from fairssl.errors import InputError
from fairssl.plots.evidence import explore_evidence
from fairssl.plots.explorables import (
    PARTS,
    explore_impossibility,
    explore_self_training,
    explore_thresholds,
    source,
)
from fairssl.plots.sliders import slider
from tests.bounds.rounds import risk_by_round
from tools import browser

slow = pytest.mark.slow
SUBSETS = [list(each) for size in range(6) for each in combinations(PARTS, size)]
HOSTILE = ["</script><img src=x>", "\"'><b id=x>&lt;${x}"]
# Whatever is too small, leaves its figure, or is written over other words.
FAULTS = """() => [...document.querySelectorAll('.fairssl-explorable')].flatMap((root) => {
  const faults = [], frame = root.getBoundingClientRect(), written = [];
  for (const each of root.querySelectorAll('form *')) {
    const box = each.getBoundingClientRect(), words = each.textContent;
    if (!each.getClientRects().length) continue;
    if (box.left < frame.left - 1 || box.right > frame.right + 1) faults.push(['outside', words]);
    if (parseFloat(getComputedStyle(each).fontSize) < 11) faults.push(['small', words]);
    if (each.matches('[type=range], button, .fx-choice, .fx-handle')
        && Math.min(box.width, box.height) < 32) faults.push(['hard to touch', each.outerHTML]);
    if (!each.matches('text:not([transform]), .fx-handle b')) continue;
    for (const [other, theirs] of written) {
      const across = Math.min(box.right, other.right) - Math.max(box.left, other.left);
      const down = Math.min(box.bottom, other.bottom) - Math.max(box.top, other.top);
      if (across > 0 && down > 3) faults.push(['overlap', words, theirs]);
    }
    written.push([box, words]);
  }
  return /NaN|undefined/.test(root.querySelector('form').innerHTML) ? ['NaN'] : faults;
})"""


def tensor_of(rows, column, threshold):
    return fact.Tensor.from_scores(
        rows["label"], rows["score"], rows[column], threshold=threshold, sample_weight=rows["count"]
    )


def small_tensor(groups="ab", scores=(-3.0, -1.0, 0.5, 2.0)):
    labels = np.tile([0, 1, 0, 1], len(groups))
    names = np.repeat(list(groups), 4)
    return fact.Tensor.from_scores(labels, np.tile(scores, len(groups)), names, threshold=0)


@pytest.fixture(scope="module")
def adult():
    return fairssl.load_record("adult").query("part == 'holdout'")


@pytest.fixture(scope="module")
def figures(adult):
    thresholds = explore_thresholds(tensor_of(adult, "sex", 0.5))
    return {
        each.name: each for each in (explore_self_training(), thresholds, explore_impossibility())
    }


@pytest.fixture(scope="module")
def chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=browser.find())


@pytest.fixture(scope="module")
def show(chromium):
    """Puts figures on a page that takes mouse and touch. A request or an error fails the test."""
    context = chromium.new_context(has_touch=True)
    page, faults = context.new_page(), []
    context.route("**/*", lambda route: (faults.append(route.request.url), route.abort()))
    page.on("pageerror", lambda error: faults.append(str(error)))

    @contextmanager
    def shown(*figures, width=700, style=""):
        faults.clear()
        page.set_viewport_size({"width": width + 32, "height": 800})
        body = "".join(figure._repr_html_() for figure in figures)
        page.set_content(f'<!doctype html><body style="margin: 16px; {style}">{body}')
        page.evaluate("scrollTo(0, 0)")
        yield page
        assert faults == []

    return shown


@pytest.fixture(scope="module")
def compute(show):
    """Calls a function, which may use one figure's arithmetic, on each of some cases."""

    def computed(name, function, cases):
        script = f"{source(f'{name}-arithmetic.js')}\nconst call = {function};"
        answer = "JSON.stringify(JSON.parse(cases).map((each) => call(...each)))"
        with show() as page:
            text = page.evaluate(f"(cases) => {{ {script} return {answer}; }}", json.dumps(cases))
        return json.loads(text)

    return computed


def result_of(page, at=0):
    return page.get_by_role("status").nth(at).inner_text()


def centre_of(locator):
    box = locator.bounding_box()
    return np.array([box["x"] + box["width"] / 2, box["y"] + box["height"] / 2])


def swipe(page, start, shift):
    device = page.context.new_cdp_session(page)
    for step, kind in enumerate(["touchStart", *4 * ["touchMove"], "touchEnd"]):
        x, y = start + np.array(shift) * step / 4
        points = [] if kind == "touchEnd" else [{"x": x, "y": y}]
        device.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    device.detach()


@slow
def test_self_training_agrees_with_the_package(compute, figures):
    given = figures["self-training"].data
    settings = list(product([0.5, 0.8, 1, 1.3, 1.7, 2, 2.5], [2, 4, 13, 40]))
    shared = {name: given[name] for name in ("stretch", "teachers")}
    cases = [[{"separation": each, "labels": labels, **shared}] for each, labels in settings]
    function = """(group) => selfTrain(group, 10).rounds.map((each) => {
      let wrong = 0;  // the area that is shaded
      for (let score = -0.01; score > -8; score -= 0.02) wrong += 0.02 * each.density(score);
      return [each.accuracy, each.benefitRatio, wrong];
    })"""
    for (separation, labels), run in zip(
        settings, compute("self-training", function, cases), strict=True
    ):
        group, (accuracy, ratio, wrong) = Group(separation), np.transpose(run)
        risks = risk_by_round(group, labels, 10)
        assert accuracy == pytest.approx(1 - risks, abs=1e-10)
        assert ratio == pytest.approx((risks[0] - risks) / (risks[0] - group.risk(0)), abs=1e-6)
        assert wrong == pytest.approx(risks, abs=1e-4)


@slow
@pytest.mark.parametrize("scores", ["probabilities", "logits", "deciles"])
def test_thresholds_agree_with_fact_on_the_scores_before_binning(compute, adult, scores):
    rows, column, threshold = adult, "sex", 0.5
    if scores == "logits":
        rows, threshold = adult.assign(score=np.log(adult["score"].clip(1e-3)) + 1), 0
    elif scores == "deciles":
        rows = fairssl.load_record("compas").query("race in ['African-American', 'Caucasian']")
        column, threshold = "race", 5
    tensor = tensor_of(rows, column, threshold)
    given = explore_thresholds(tensor).data
    edges = [*given["edges"], rows["score"].max() + 1]
    some = np.linspace(0, len(edges) - 1, 6).astype(int).tolist()
    pairs = [given["cuts"], *product(some, some)]
    function = """(given, pairs) => [
      pairs.map((cuts) => cuts.map((cut, at) => confusionMatrix(given, at, cut))).map((tensor) =>
        [tensor.map(Object.values), accuracyOf(tensor),
         Object.keys(RATES).map((name) => gapOf(tensor, name))]),
      Object.entries(given.frontiers).map(([name, points]) => [
        Math.max(...everyPair(given, name).map(([gap, own]) => own - frontierAt(points, gap))),
        [0, 0.013, 0.07, 0.9].map((gap) => frontierAt(points, gap))])]"""
    ((states, frontiers),) = compute("thresholds", function, [[given, pairs]])

    at = {cut: tensor_of(rows, column, edges[cut]).counts for cut in {*some, *given["cuts"]}}
    for cuts, (counts, accuracy, gaps) in zip(pairs, states, strict=True):
        own = fact.Tensor.from_counts({group: at[cut][group] for group, cut in enumerate(cuts)})
        assert counts == own.counts.tolist()
        assert accuracy == pytest.approx(own.accuracy)
        expected = fact.gaps(own, "DP + EOp + EOd + PP")["gap"].to_numpy()
        assert np.array(gaps, dtype=float) == pytest.approx(expected, nan_ok=True)
    if scores != "logits":  # whose threshold is no edge
        assert states[0][0] == tensor.counts.tolist()

    rounded = np.array(edges)[np.searchsorted(edges, rows["score"], side="right") - 1]
    binned = tensor_of(rows.assign(score=rounded), column, threshold)
    for name, (most_above, read) in zip(given["frontiers"], frontiers, strict=True):
        assert abs(most_above) < 1e-4  # the best pair is on the frontier, and none is above
        solved = fact.frontier(binned, name, tolerances=[0, 0.013, 0.07, 0.9])
        assert read == pytest.approx(solved["accuracy"].to_numpy(), abs=1e-4)


@slow
def test_the_least_error_is_the_solvers_for_every_set_of_definitions(compute):
    rates = [*product([0.05, 0.3, 0.5, 0.8], repeat=2), (0.65, 0.5), (0.95, 0.05)]
    cases = list(product(rates, SUBSETS[1:]))
    for (pair, names), left in zip(
        cases, compute("impossibility", "whatIsLeft", cases), strict=True
    ):
        people = fact.Tensor.from_totals({at: (rate, 1 - rate) for at, rate in enumerate(pair)})
        if left["error"] is None:  # `solve` would spend seconds on where the frontier halts
            assert names[0] == "DP" and names[-2:] == ["PP", "EFOR"]
            if names != ["DP", "PP", "EFOR"]:  # more definitions can only leave less
                continue
            table = fact.compatibility(people, "DP + CA", model_specific=False)
            assert np.isnan(table.loc["DP", "CA"])
        else:
            error = fact.solve(people, names, model_specific=False).error
            assert left["error"] == pytest.approx(error, abs=1e-6), (pair, names)


def has_partner(own_rate, other_rate, names, point):
    """With one group's (FPR, TPR) held, each definition is a line in the other's square."""

    def differences(other):
        cells = [
            (rate * tpr, rate * (1 - tpr), (1 - rate) * fpr, (1 - rate) * (1 - fpr))
            for rate, (fpr, tpr) in [(own_rate, point), (other_rate, other)]
        ]
        (tp, fn, fp, tn), (tp2, fn2, fp2, tn2) = cells
        found = {"DP": tp + fp - tp2 - fp2, "EOp": point[1] - other[1], "PE": point[0] - other[0]}
        found |= {"PP": tp * fp2 - tp2 * fp, "EFOR": fn * tn2 - fn2 * tn}
        return np.array([found[name] for name in names])

    offsets = differences((0, 0))
    slopes = np.column_stack([differences(end) - offsets for end in np.eye(2)])
    lines = np.r_[np.c_[slopes, offsets], [[1, 0, 0], [1, 0, -1], [0, 1, 0], [0, 1, -1]]]
    crossings = np.cross(lines[:, None], lines).reshape(-1, 3)
    crossings = crossings[abs(crossings[:, 2]) > 1e-9]
    points = crossings[:, :2] / crossings[:, 2:]
    inside = (abs(points - 0.5) < 0.5 + 1e-9).all(axis=1)
    return (inside & (abs(points @ slopes.T + offsets) < 1e-9).all(axis=1)).any()


def is_within(outline, point):
    corners = np.array(outline)
    steps, offsets = np.diff(corners, axis=0), point - corners[:-1]
    turns = steps[:, 0] * offsets[:, 1] - steps[:, 1] * offsets[:, 0]
    return min(*turns, *(point - corners.min(axis=0)), *(corners.max(axis=0) - point)) > -1e-7


@slow
def test_a_point_is_coloured_just_when_some_classifier_with_it_is_left(compute):
    cases = list(product([(0.3, 0.5), (0.83, 0.21), (0.4, 0.4)], SUBSETS[1:]))
    points = np.array(list(product([0, 0.19, 0.55, 0.87, 1], repeat=2)))
    for (pair, names), left in zip(
        cases, compute("impossibility", "whatIsLeft", cases), strict=True
    ):
        for group, point in product((0, 1), points):
            coloured = any(is_within(outline, point) for outline in left["outlines"][group])
            expected = has_partner(pair[group], pair[1 - group], names, point)
            assert coloured == expected, (pair, names, group, point)


@slow
def test_self_training_opens_on_the_finding_and_steps_by_keyboard(show, figures):
    with show(figures["self-training"]) as page:
        assert "A rises from 92.5% to 97.5%, and Group B falls from 70.8% to 57.6%" in result_of(
            page
        )
        assert page.locator(".fx-ratio").all_inner_texts() == ["0.96", "−0.99"]
        page.get_by_role("button", name="Next round").press("Enter")
        assert result_of(page).startswith("By round 4")
        page.get_by_role("slider", name="Distance between the classes of Group B").press("End")
        assert "Group B rises" in result_of(page)
        page.get_by_role("slider", name="Round").press("End")
        page.get_by_role("button", name="Start again").tap()
        assert result_of(page).startswith("From the labels alone")
        assert page.locator(".fx-ratio").all_inner_texts() == ["0.00", "0.00"]


@slow
def test_each_conflict_is_put_in_words(show, figures):
    with show(figures["impossibility"]) as page:
        assert re.match(r"Only classifiers that ignore the input.* 40\.0%", result_of(page))
        page.locator("[value=DP]").press("Space")
        assert result_of(page).startswith("Many classifiers are left")
        page.get_by_text("Equal precision").tap()
        assert result_of(page).startswith("Only classifiers that never select a negative")
        page.get_by_text("Equal false omission rates").click()
        assert result_of(page).startswith("Only a perfect classifier")
        page.locator("[value=DP]").press("Space")
        assert result_of(page).startswith("No classifier is left")
        page.get_by_role("slider", name="Base rate of Group A").fill("0.5")
        assert result_of(page).startswith("With equal base rates, nothing conflicts")


@slow
@pytest.mark.parametrize("zoom", [1, 0.6])
def test_a_threshold_follows_the_mouse_and_the_keys_even_on_a_scaled_slide(show, figures, zoom):
    with show(figures["thresholds"], style=f"transform: scale({zoom})") as page:
        page.evaluate("document.body.addEventListener('keydown', () => { throw Error('paged'); })")
        slider = page.get_by_role("slider", name="Threshold of Female")
        start = centre_of(page.locator(".fx-handle").first)
        bin_width = (page.locator(".fx-histogram").first.bounding_box()["width"] - 32 * zoom) / 50
        page.mouse.move(*start)
        page.mouse.down()
        page.mouse.move(*(start + [-10 * bin_width, 150]), steps=2)  # it may stray downwards
        page.mouse.up()
        page.mouse.move(*start)
        assert slider.get_attribute("aria-valuetext") == "selects scores from 0.3"
        page.keyboard.press("ArrowRight")  # the drag gave it the focus
        assert slider.get_attribute("aria-valuetext") == "selects scores from 0.32"
        page.keyboard.press("End")
        assert page.locator("[data-cell=TP] b").all_inner_texts() == ["0", "1,212"]
        assert page.locator("[data-gap=PP] b").inner_text() == "n/a"
        page.get_by_role("radio", name="Equalized odds").press("ArrowUp")
        assert "61.4 points in equal opportunity" in result_of(page)


@slow
def test_a_finger_drags_a_handle_and_elsewhere_scrolls_the_page(show, figures):
    with show(figures["thresholds"], width=358, style="height: 3000px") as page:
        slider = page.get_by_role("slider", name="Threshold of Male")
        handle, bin_width = centre_of(page.locator(".fx-handle").last), (358 - 32) / 50
        swipe(page, handle, [10 * bin_width, -40])
        assert (slider.input_value(), page.evaluate("scrollY")) == ("35", 0)
        page.touchscreen.tap(*handle)
        assert slider.input_value() == "25"
        swipe(page, handle - [100, 0], [0, -120])
        page.wait_for_function("scrollY > 0")
        assert slider.input_value() == "25"


@slow
@pytest.mark.parametrize("width", [700, 358, 328])
def test_everything_fits_at_the_start_and_at_the_sliders_ends(show, figures, width):
    with show(*figures.values(), width=width) as page:
        heights = page.locator(".fairssl-explorable").evaluate_all(
            "(roots) => roots.map((root) => root.offsetHeight)"
        )
        assert max(heights) <= (530 if width == 700 else 850)
        assert page.evaluate(FAULTS) == []
        for ends in (["min", "min"], ["max", "max"], ["min", "max"]):
            page.locator("[type=range]").evaluate_all(
                """(inputs, ends) => inputs.forEach((input, at) => {
                  input.value = input[ends[at % 2]];
                  input.dispatchEvent(new Event("input", { bubbles: true }));
                })""",
                ends,
            )
            assert page.evaluate(FAULTS) == []


@slow
def test_a_figure_that_starts_hidden_is_drawn_when_it_is_shown(show, figures):
    with show(figures["thresholds"], width=358, style="display: none") as page:
        page.evaluate("document.body.style.display = 'block'")
        page.wait_for_function("document.querySelector('svg').viewBox.baseVal.width === 358")
        assert page.evaluate(FAULTS) == []


@slow
@pytest.mark.parametrize("name", ["self-training", "impossibility", "frames"])
def test_scrolling_over_a_slider_leaves_it_and_reset_undoes_a_drag(show, figures, name):
    figure = figures.get(name) or slider(lambda *_: "Blank", range(5), "Step", size=(3, 3))
    with show(figure, width=360, style="height: 3000px") as page:
        control, before = page.get_by_role("slider").first, page.inner_text("body")
        for shift in ([0, -120], [25, -120]):
            page.evaluate("scrollTo(0, 0)")
            swipe(page, centre_of(control) + [30, 0], shift)
            page.wait_for_function("scrollY > 0")
            page.wait_for_timeout(500)  # for the page to come to rest
            assert page.inner_text("body") == before
        control.scroll_into_view_if_needed()
        swipe(page, centre_of(control), [50, 0])
        assert page.inner_text("body") != before
        page.get_by_role("button", name="Reset").tap()
        assert page.inner_text("body") == before


@slow
def test_two_copies_on_a_page_are_independent(show, figures):
    with show(*figures.values(), *figures.values()) as page:
        before = page.get_by_role("status").all_inner_texts()
        assert before[:3] == before[3:]
        page.get_by_role("button").first.click()
        page.get_by_role("radio").first.check()
        page.get_by_role("checkbox").first.uncheck()
        after = page.get_by_role("status").all_inner_texts()
        assert [old == new for old, new in zip(before, after, strict=True)] == 3 * [0] + 3 * [1]
        assert page.locator("[type=radio]:checked").count() == 2


@slow
def test_names_stay_text(show):
    named = [
        explore_self_training(groups=HOSTILE),
        explore_thresholds(small_tensor(HOSTILE)),
        explore_impossibility(groups=HOSTILE),
    ]
    with show(*named, width=328) as page:
        assert sorted(page.locator(".fx-name").all_text_contents()) == sorted(3 * HOSTILE)
        assert page.locator("img, #x").count() == 0
        assert page.evaluate(FAULTS) == []


@slow
def test_without_javascript_a_sentence_says_so(chromium, figures):
    with chromium.new_context(java_script_enabled=False) as context:
        page = context.new_page()
        page.set_content(figures["impossibility"]._repr_html_())
        assert page.inner_text("body").endswith("needs JavaScript. In a notebook, run its cell.")


def test_a_figure_is_light_and_self_contained(figures):
    for figure in figures.values():
        markup = figure._repr_html_()
        assert len(markup) < 50_000
        assert not re.search(r"https?:|src=|url\(|<!--", markup)
        assert markup.count("</script") == 1
        assert re.fullmatch(r"<Explorable: [\w -]+>", repr(figure))


@pytest.mark.parametrize(
    ("definitions", "ticked"),
    [([], []), ("CA", ["EFOR", "PP"]), (["equalized odds", "PP"], ["EOp", "PE", "PP"])],
)
def test_a_definition_ticks_its_parts(definitions, ticked):
    assert explore_impossibility(definitions=definitions).data["ticked"] == ticked


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: explore_self_training(2), "`separations` must be a pair"),
        (lambda: explore_self_training((1, 9)), "`separations` must be from 0.5 to 2.5"),
        (lambda: explore_self_training((1, np.nan)), "`separations` must be from"),
        (lambda: explore_self_training(n_labeled=(4, 4.5)), "`n_labeled` .* steps of 1"),
        (lambda: explore_self_training(rounds=True), "`rounds` must be from 0 to 10"),
        (lambda: explore_self_training(groups="ab"), "`groups` must be a pair"),
        (lambda: explore_impossibility((30, 50)), "`base_rates` must be from 0.05 to 0.95"),
        (lambda: explore_impossibility(definitions="CG"), "CG has no box"),
        (lambda: explore_impossibility(definitions="nice"), "Unknown definition"),
        (lambda: explore_thresholds([1, 2]), "must be a Tensor"),
        (lambda: explore_thresholds(small_tensor("abc")), "two groups, not 3"),
        (lambda: explore_thresholds(small_tensor(), "PP"), "one of DP, EOp, EOd"),
        (lambda: explore_thresholds(fact.Tensor.from_totals({1: (1, 1), 2: (1, 1)})), "scores"),
        (lambda: explore_thresholds(fact.Tensor.from_totals({1: (0, 1), 2: (1, 1)})), "both"),
    ],
)
def test_a_bad_argument_is_named(call, cause):
    with pytest.raises(InputError, match=cause):
        call()


@pytest.fixture(scope="module")
def mapped():
    records = ["cifar10-pooled", "cifar10-mitigation", "cifar10-controls", "cifar10-gpu"]
    return fairssl.evidence([*records, "languages-others", "cifar100", "jigsaw", "digits"])


@slow
def test_the_map_shows_each_setting_with_its_verdict_on_each_scale(show, mapped):
    settings, _ = mapped
    with show(explore_evidence(*mapped)) as page:
        tiles = page.locator(".fx-tile:visible")
        assert tiles.count() == settings["kind"].eq("plain").sum()
        page.get_by_label("With remedies").check()
        assert tiles.count() == len(settings)
        looks = {"on every scale": "rich", "in ratios": "partly", "not clear": "none"}
        for verdict, look in (looks | {"reversed": "poor"}).items():
            assert page.locator(f".fx-tile.fx-{look}").count() == settings.verdict.eq(verdict).sum()
        judged = settings.query("seeds >= 3")
        assert page.locator(".fx-tile.fx-loses").count() == (judged["poorest_high"] < 0).sum() > 0
        for figure in ("trend", "trend_points", "trend_logit", "gain", "poorest"):
            page.get_by_label("Colour by").select_option(figure)
            marks = page.locator(".fx-tile i").all_inner_texts()
            assert marks.count("↑") == (judged[f"{figure}_low"] > 0).sum()
            assert marks.count("↓") == (judged[f"{figure}_high"] < 0).sum()


@slow
def test_a_tap_opens_a_tile_s_groups_and_the_keys_move_on(show, mapped):
    settings, groups = mapped
    cats = settings.query("record == 'cifar10-pooled' and method == 'mixmatch'").iloc[0]
    with show(explore_evidence(*mapped), width=358, style="padding-bottom: 900px") as page:
        panel = page.locator(".fx-panel")
        page.get_by_role("radio", name="Other languages").tap()
        assert panel.locator(".fx-arrow").count() == 40
        tile = page.get_by_role("radio", name="CIFAR-10 · 250 even labels · MixMatch")
        tile.scroll_into_view_if_needed()
        before = centre_of(tile)
        page.touchscreen.tap(*before)
        assert centre_of(tile)[1] <= before[1] + 1 and tile.is_checked()
        assert f"{cats['trend']:+.2f}" in result_of(page)
        assert f"{cats['trend_if_equal']:+.2f}" in result_of(page)
        assert panel.locator(".fx-down").count() == (groups.loc[cats.name, "gain"] < 0).sum()
        assert panel.locator("text.fx-strong").all_text_contents() == ["bird", "cat"]

        page.keyboard.press("ArrowDown")
        assert "CIFAR-10, trained longer" in panel.inner_text()
        page.keyboard.press("ArrowUp")
        page.keyboard.press("ArrowLeft")
        assert "UDA" in panel.locator(".fx-heading").inner_text()
        page.keyboard.press("Escape")
        assert panel.count() == 0 and page.locator(".fx-tile :focus").count() == 1


@slow
@pytest.mark.parametrize("width", [700, 328])
def test_every_tile_of_the_map_opens_and_fits(show, mapped, width):
    with show(explore_evidence(*mapped), width=width) as page:
        page.get_by_label("With remedies").check()
        for tile in page.get_by_role("radio").all():
            tile.evaluate("(input) => input.click()")
            assert page.evaluate(FAULTS) == [] and min(tile.bounding_box()["width"], 24) == 24
        page.get_by_role("radio", name="fair-pseudo-labels").first.click()
        assert "over its control" in result_of(page)


@slow
def test_the_map_keeps_names_as_text(show, mapped):
    settings, groups = mapped
    named = settings[:1].assign(task=HOSTILE[0], labels=HOSTILE[1], method="constructor")
    with show(explore_evidence(named, groups.rename(lambda _: HOSTILE[0], level="group"))) as page:
        page.get_by_label("With remedies").check()
        page.get_by_role("radio").click()
        assert page.locator("img, #x").count() == 0
        heading = page.locator(".fx-heading").inner_text()
        assert all(each in heading for each in [*HOSTILE, "constructor"])


def test_the_map_refuses_other_tables(adult):
    with pytest.raises(InputError, match="fairssl.evidence"):
        explore_evidence(adult, adult)
