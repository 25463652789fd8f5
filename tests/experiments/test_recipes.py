from pathlib import Path

import numpy as np
import pytest

from fairssl import InputError, from_arrays, load_dataset, run
from fairssl.experiments.fits import comparisons_of, distinct_fits
from fairssl.experiments.presets import (
    PRESETS,
    SHARED,
    default_preset,
    read_preset,
    resolve,
    roles_of,
)
from fairssl.experiments.recipes import (
    find_recipe,
    make_recipe,
    part_of,
    read_recipe,
    read_toml,
    shipped_names,
    with_seeds,
)
from tests.helpers import BRIEF, fits_by_role

RECIPE = """# Données
dataset = "digits"
methods = ["uda"]
n_labeled = 30

[quick]
steps = 20
"""


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_recipe_as_editors_save_it(encoding, newline):
    Path("clean.toml").write_text(RECIPE, encoding="utf-8")
    Path("saved.toml").write_text(RECIPE, encoding=encoding, newline=newline)
    assert read_recipe("saved.toml") == read_recipe("clean.toml")


def test_a_recipe_s_code_page_is_asked_for():
    Path("clean.toml").write_text(RECIPE, encoding="utf-8")
    Path("saved.toml").write_text(RECIPE, encoding="cp1252")
    with pytest.raises(InputError, match="--encoding"):
        read_recipe("saved.toml")
    assert read_recipe("saved.toml", "cp1252") == read_recipe("clean.toml")


PAST_A_LIMIT = {
    "nested lists": ("seeds = " + "[" * 5000 + "]" * 5000, "nested too deeply"),
    "nested tables": ("quick = " + "{a = " * 200 + "1" + "}" * 200, "nested too deeply"),
    "a dotted key": ("a." * 200_000 + "a = 1", "nested too deeply"),
    "a dotted header": ("[" + "a." * 200_000 + "a]", "nested too deeply"),
    "a long number": ("seeds = " + "9" * 5000, "not valid TOML"),
    "a large file": ("#" * 1_000_001, "larger than 1 MB"),
    "steps": ("quick.steps = 10_000_001", "`steps` cannot be"),
    "a batch": ("quick.batch_size = 100_001", "`batch_size` cannot be"),
    "an unlabelled batch": ("quick.unlabeled_batch_size = 100_001", "unlabeled_batch_size"),
    "evaluations": ("quick.evaluations = 1_000_000_000", "`evaluations` cannot be"),
    "a grid": (
        f"seeds = 1000\n[[also]]\nmethods = 'uda'\nn_labeled = {list(range(100, 300))}",
        "201,000 comparisons",
    ),
}


@pytest.mark.parametrize(("lines", "message"), PAST_A_LIMIT.values(), ids=PAST_A_LIMIT)
def test_a_recipe_past_a_limit(lines, message):
    Path("r.toml").write_text(f"dataset = 'digits'\nmethods = 'uda'\nn_labeled = 30\n{lines}")
    with pytest.raises(InputError, match=message):
        resolve(read_recipe("r.toml"), "digits")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("n_labeled", "n_labelled", "Did you mean 'n_labeled'"),
        ("n_labeled = 30", "", "`n_labeled` is missing"),
        ("30", "0.1", "whole number"),
        ("30", "5000", "which has only"),
        ("30", "[30, 30]", "twice"),
        ("30", "30\nseeds = 0", r"write \[0\]"),
        ("30", "30\nseeds = 1000000000", "from 1 to 1,000"),
        ("30", "30\nformat = 2", "Upgrade fairssl"),
        ("30", "30\nscale = 'lap top'", "Did you mean 'laptop'"),
        ("30", "30\npreset = 'photo'", "Did you mean 'photos'"),
        ('"uda"', '"mix-match"', "Did you mean 'mixmatch'"),
        ('"digits"', '"digit"', "Did you mean 'digits'"),
        ("30", "30\nformat = '1'", "`format` cannot be '1'"),
        ('"digits"', '""', "`dataset` cannot be ''"),
        ('"digits"', "digits", "not valid TOML"),
        ('"digits"', '"synthetic"\npreset = "photos"', "convnet needs images"),
        ('"digits"', '"synthetic"\npreset = "digits"', "are vectors"),
        (
            '"digits"\nmethods = ["uda"]\nn_labeled = 30\n\n[quick]',
            '"synthetic"\nmethods = ["uda"]\nn_labeled = 30\n[quick]\nmirror = true',
            "`mirror` needs images",
        ),
        ("steps", "stepz", "Did you mean 'steps'"),
        ("[quick]\nsteps", "[laptop]\nstepz", "Did you mean 'steps'"),
        ("steps = 20", "steps = -1", "`steps` cannot be -1"),
        ("steps = 20", "uda.treshold = 0.5", "Did you mean 'threshold'"),
        ("steps = 20", "uda.threshold = 80", "`threshold` cannot be 80"),
        ("steps = 20", "weak.flipp = true", "Did you mean 'flip'"),
        ("steps = 20", "baseline.widths = [4]", "must share it"),
        ("steps = 20", "uda.mirror = true", "must share it"),
    ],
)
def test_a_bad_recipe_is_refused_before_anything_is_trained_or_written(
    no_training, old, new, message
):
    Path("mine.toml").write_text(RECIPE.replace(old, new), encoding="utf-8")
    with pytest.raises(InputError, match=message):
        run("mine.toml")
    assert not Path("runs").exists()


def test_a_data_path_starts_at_the_recipe(tmp_path):
    (tmp_path / "study").mkdir()
    Path("study/mine.toml").write_text(RECIPE.replace("digits", "mine.npz"), encoding="utf-8")
    assert Path(read_recipe("study/mine.toml").dataset) == tmp_path / "study" / "mine.npz"


@pytest.mark.parametrize("name", shipped_names())
def test_a_shipped_recipe_is_named_after_its_data(name):
    values = read_toml(find_recipe(name))
    data = values.get("dataset") or values["summary"]
    assert read_recipe(name)
    assert data.replace("sib200", "languages").partition("-")[0] == name.partition("-")[0]


@pytest.mark.parametrize("preset", shipped_names(PRESETS))
def test_all_models_of_a_preset_share_network_and_views(preset):
    for scale, (*_, table) in read_preset(preset).items():
        # Given as a recipe's changes, the preset's own keys are checked for spelling too.
        values = {"dataset": "any", "methods": "uda", "n_labeled": 30, "scale": scale, scale: table}
        settings = resolve(make_recipe(values), preset).values()
        for key in SHARED:
            assert len({repr(getattr(each, key)) for each in settings if hasattr(each, key)}) == 1


@pytest.mark.parametrize(
    ("channels", "classes", "preset"),
    [(3, 10, "photos"), (3, 11, "photos-many-classes"), (1, 11, "digits")],
)
def test_the_data_choose_the_preset(channels, classes, preset):
    images = np.random.default_rng(0).integers(256, size=(220, 8, 8, channels), dtype=np.uint8)
    assert default_preset(from_arrays(images, np.arange(220) % classes)) == preset


@pytest.mark.parametrize("scale", ["laptop", "gpu"])
def test_a_preset_keeps_what_it_does_not_change_of_the_one_that_it_extends(scale):
    recipe = make_recipe({"dataset": "any", "methods": "uda", "n_labeled": 30, "scale": scale})
    few, many = resolve(recipe, "photos"), resolve(recipe, "photos-many-classes")
    assert [role for role in few if few[role] != many[role]] == ["uda"]
    assert (few["uda"].unlabeled_weight, many["uda"].unlabeled_weight) == (4, 1)
    assert many["uda"].threshold == few["uda"].threshold == 0.3
    assert list(read_preset("photos-many-classes")) == list(read_preset("photos"))


def test_a_change_retires_only_the_fits_that_it_affects():
    def changed(**changes):
        before, after = fits_by_role(), fits_by_role(**changes)
        return {role for role in before if before[role].key != after[role].key}

    assert changed(quick=BRIEF | {"uda": BRIEF["uda"] | {"temperature": 0.3}}) == {"uda"}
    assert changed(quick=BRIEF | {"baseline": {"steps": 13}}) == {"baseline", "self-training"}
    methods = {"self-training", "mixmatch", "uda", "mixtext", "fixmatch", "distillation"}
    assert changed(n_labeled=40) == {"baseline", *methods}
    assert changed(n_unlabeled=100) == {"ideal", *methods}
    assert changed(laptop={"steps": 5}) == set()
    assert changed(shares=[2, 1]) == {"baseline", *methods}
    assert changed(treatment="balance-labeled") == changed(treatment="align-classes") == methods
    assert changed(quick=BRIEF | {"correction": {"decay": 0.5}}) == set()


def test_an_option_that_is_off_is_no_part_of_a_key():
    settings = fits_by_role()["uda"].description()["settings"]
    assert "annealing" not in settings
    assert "flip" not in settings["weak"]


def with_more(*tables):
    return make_recipe({"dataset": "digits", "methods": "uda", "n_labeled": 30, "also": [*tables]})


def test_further_grids_have_their_own_budgets_and_share_what_they_can():
    recipe = with_more(
        {"methods": "mixmatch", "n_labeled": [30, 50]},
        {"methods": "uda", "n_labeled": 40, "n_unlabeled": 200},
    )
    comparisons = comparisons_of(recipe, resolve(recipe, "digits"))[:4]
    assert [(c.semi.role, c.semi.n_labeled, c.semi.n_unlabeled) for c in comparisons] == [
        ("uda", 30, None),
        ("mixmatch", 30, None),
        ("mixmatch", 50, None),
        ("uda", 40, 200),
    ]
    roles = [fit.role for fit in distinct_fits(comparisons)]
    assert (roles.count("baseline"), roles.count("ideal")) == (3, 2)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"methods": "uda", "n_labeled": 30, "n_unlabeled": 99}, "uda with 30 labels' twice"),
        ({"methods": "uda", "n_labeled": 40, "seeds": 2}, r"Unknown \[\[also\]\] key 'seeds'"),
        ({"methods": "uda"}, "`n_labeled` is missing"),
        ({"methods": "uad", "n_labeled": 40}, "Did you mean 'uda'"),
        ({"methods": "uda", "n_labeled": -1}, "whole number"),
        ("uda", "double brackets"),
    ],
)
def test_a_bad_further_grid_is_refused(table, message):
    with pytest.raises(InputError, match=message):
        roles_of(with_more(table))


@pytest.mark.parametrize(
    ("seeds", "expected"), [(1, [5]), (7, [5, 6, 7, 8, 9, 10, 11]), ([0, 3], [0, 3])]
)
def test_a_count_of_seeds_starts_with_the_recipe_s_own(seeds, expected):
    assert with_seeds(read_recipe("cifar10-mitigation"), seeds).seeds == expected


def test_a_part_of_a_recipe_has_the_same_models_as_the_whole():
    def entries(recipe):
        return [each.entry() for each in comparisons_of(recipe, resolve(recipe, "features"))]

    whole = with_seeds(read_recipe("cifar100-features-mitigation"), 1)
    part = part_of(whole, {"method": ["uda", "labels-only"], "n_labeled": 600})
    wanted = [x for x in entries(whole) if x["method"] != "mixmatch" and x["n_labeled"] == 600]
    assert entries(part) == wanted and len(wanted) == 4


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"seeds": 0}, "count from 1"),
        ({"seeds": "2"}, "`seeds` cannot be"),
        ({"only": "uda"}, "names settings"),
        ({"only": {"methods": "uda"}}, "'method'"),
        ({"only": {"n_labeled": 40}}, r"there is \[250, 500\]"),
        ({"only": {"method": []}}, "there is"),
    ],
)
def test_seeds_and_parts_that_a_recipe_cannot_have(options, message):
    with pytest.raises(InputError, match=message):
        run("cifar10", **options)


def test_the_default_scale_of_the_shipped_photographs_is_the_one_that_was_tuned_for_them():
    recipe = make_recipe({"dataset": "any", "methods": "uda", "n_labeled": 100})
    preset = default_preset(load_dataset("cifar100-features"))
    laptop = recipe.model_copy(update={"scale": "laptop"})
    assert resolve(recipe, preset) == resolve(laptop, preset) == resolve(laptop, "features")
