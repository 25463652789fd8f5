"""Each of our figures in the table of replications comes from the records."""

import pytest

from fairssl import benefit_ratio, changes_from, load_record
from fairssl.reports.terms import METHOD_NAMES
from tools.book import ROOT

FEWEST, MOST = "n_labeled == n_labeled.min()", "n_labeled == n_labeled.max()"
MIXMATCH, UDA = "method == 'mixmatch'", "method == 'uda'"
NETWORKS = "method in ['mixmatch', 'uda'] and n_labeled == 70 and treatment == 'none'"
ACCURACIES, RATIOS = "spread of accuracies", "spread of ratios"


def starred(value, low, high, scale=100):
    return f"{scale * value:+.1f}" + r"\*" * bool(low * high > 0)


def by_method(name, column, rows=FEWEST):
    overall = benefit_ratio(load_record(name).query(rows), by="method").overall
    ends = overall[[column, f"{column}_low", f"{column}_high"]]
    scale = 100 if column == "gain" else 1
    return " and ".join(
        f"{starred(*row, scale)} for {METHOD_NAMES[method]}" for method, row in ends.iterrows()
    )


def change(name, rows, statistic, setting, by="treatment", reference="none"):
    found = changes_from(load_record(name).query(rows), by, reference).loc[statistic]
    if statistic == RATIOS:
        return "The spread goes from {:.2f} to {:.2f}".format(*found["value"][[reference, setting]])
    return starred(*found.loc[setting, ["change", "low", "high"]])


def unbalanced():
    rows = load_record("cifar10-unbalanced").query("n_labeled == 185")
    dog = benefit_ratio(rows).by_group.loc["dog", ["gain", "gain_low", "gain_high"]]
    return f"Dog changes by {starred(*dog)} points under MixMatch"


def news():
    rows = load_record("ag_news").query(f"{FEWEST} and method == 'mixtext'")
    p_value = benefit_ratio(rows).equal_p_value
    return f"Gains of {by_method('ag_news', 'gain')}. MixText's ratios differ at p = {p_value:.2f}"


def buying():
    result = benefit_ratio(load_record("cifar10-buying").query(MOST), by="treatment")
    worst = result.by_group["semi"].groupby("treatment").min()
    return f"The worst class reaches {worst['balance-labeled']:.0%}, against {worst['none']:.0%}"


def reweighting():
    features, pixels = (
        change(name, f"{MIXMATCH} and {budget}", ACCURACIES, "balance-labeled")
        for name, budget in [
            ("cifar100-features-mitigation", MOST),
            ("cifar100-mitigation", FEWEST),
        ]
    )
    return f"It changes by {features} points on features, and {pixels} on pixels"


def more_labels(statistic):
    rows = f"{MIXMATCH} and n_labeled in [500, 4000]"
    return change("cifar100-features", rows, statistic, 4000, "n_labeled", 500)


def race():
    comments, posts = (by_method(name, "gain") for name in ("civilcomments", "hatexplain"))
    return f"Gains of {comments}. On HateXplain, {posts}"


def posts():
    found = change("hatexplain-mitigation", "n_labeled == 400", ACCURACIES, "balance-labeled")
    return f"It changes by {found} points"


def aligned_posts():
    found = change("hatexplain-corrections", FEWEST, ACCURACIES, "align-groups")
    return f"The spread of accuracies changes by {found} points"


def clusters():
    found = change("cifar100-clusters", UDA, "mean accuracy", "align-clusters")
    return f"Accuracy changes by {found} points"


FIGURES = {
    "cifar10": lambda: "Slopes of " + by_method("cifar10-pooled", "trend"),
    "unbalanced": unbalanced,
    "hidden": lambda: "Slopes of " + by_method("cifar100-features", "trend", "n_labeled == 500"),
    "news": news,
    "race": race,
    "fine_tuned": lambda: "Gains of " + by_method("civilcomments-fine-tuned", "gain"),
    "gender": lambda: "Gains of " + by_method("jigsaw", "gain"),
    "reweighting": reweighting,
    "posts": posts,
    "ratios": lambda: change(
        "bios-mitigation", f"{MIXMATCH} and {MOST}", RATIOS, "balance-labeled"
    ),
    "labels": lambda: f"It changes by {more_labels(ACCURACIES)} points",
    "more_ratios": lambda: more_labels(RATIOS),
    "languages": lambda: "Slopes of " + by_method("languages", "trend", NETWORKS),
    "adult": lambda: "Gains of " + by_method("adult-ssl", "gain"),
    "buying": buying,
    "aligned_posts": aligned_posts,
    "generated": lambda: change(
        "synthetic-mitigation", f"{UDA} and n_labeled == 60", RATIOS, "align-groups"
    ),
    "clusters": clusters,
}


@pytest.mark.slow
@pytest.mark.parametrize("name", FIGURES)
def test_the_table_quotes_the_records(name):
    assert f"| {FIGURES[name]()} |" in (ROOT / "book" / "replications.md").read_text("utf-8")
