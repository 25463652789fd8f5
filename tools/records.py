"""Rewrite the tables in ``book/records.md`` and ``book/replications.md``, from the records.

python -m tools.records
"""

from pathlib import Path

import pandas as pd

from fairssl import evidence
from fairssl.datasets.splits import total
from fairssl.experiments.recipes import Recipe, read_recipe
from fairssl.experiments.record_tables import SHIPPED, load_record
from fairssl.experiments.records import read_index
from fairssl.reports.terms import METHOD_NAMES
from tools import replications

PAGE = Path(__file__).resolve().parents[1] / "book" / "records.md"
REPLICATIONS = PAGE.with_name("replications.md")
START = "<!-- Start of the table that `python -m tools.records` writes. -->"
END = "<!-- End of the table. -->"
NAMES = sorted(path.parent.name for path in SHIPPED.glob("*/record.json"))
BY_GROUP = ["jigsaw", "hatexplain", "civilcomments"]  # their groups count equally


def recipe_of(name: str) -> Recipe:
    """The recipe of a shipped record that is no summary."""
    recipe = read_recipe(name)
    assert isinstance(recipe, Recipe)
    return recipe


def accuracies(name: str) -> pd.DataFrame:
    """Mean test accuracy in percent at the recipe's first budget, by treatment and method.

    Only the recipe's first and last treatments are read, since a whole record takes seconds.
    """
    recipe = recipe_of(name)
    only = {"method": recipe.methods, "n_labeled": total(recipe.n_labeled[0])}
    ends = [recipe.treatment[0], recipe.treatment[-1]]
    table = load_record(name, only=only | {"treatment": ends})
    correct = table[["baseline", "semi", "ideal"]].eq(table["label"], axis=0)
    keys = ["treatment", "method", *(["group"] if recipe.dataset in BY_GROUP else [])]
    return 100 * correct.groupby([table[key] for key in keys]).mean().groupby(keys[:2]).mean()


def row(name: str) -> str:
    """One record's line of the table."""
    recipe, means = recipe_of(name), accuracies(name)
    treatments = list(dict.fromkeys([recipe.treatment[0], recipe.treatment[-1]]))
    semi = ", ".join(
        f"{METHOD_NAMES[method]} "
        + " → ".join(f"{means['semi'][treatment, method]:.1f}" for treatment in treatments)
        for method in sorted(recipe.methods)
    )
    if treatments != ["none"]:
        semi += f" (`{treatments[-1]}`)"
    baseline, ideal = (  # a method without a network has its own
        ", ".join(dict.fromkeys(map("{:.1f}".format, means[model][treatments[0]])))
        for model in ("baseline", "ideal")
    )
    labels = f"{total(recipe.n_labeled[0]):,}"
    copy = " (altered copy)" * read_index(SHIPPED / name).get("altered", False)
    return f"| `{name}`{copy} | {labels} | {len(recipe.seeds)} | {baseline} | {semi} | {ideal} |"


def table() -> str:
    """Every record's line, under the headings."""
    head = ["| Record | Labels | Seeds | Baseline | With SSL | Ideal |", "|---" * 6 + "|"]
    return "\n".join([*head, *map(row, NAMES)])


def with_table(page: Path, text: str) -> str:
    """A page, with some text between its two markers."""
    before, rest = page.read_text("utf-8").split(START)
    _, after = rest.split(END)
    return "\n\n".join([before + START, text, END + after])


if __name__ == "__main__":
    for page, text in ((PAGE, table()), (REPLICATIONS, replications.tables(evidence()[0]))):
        page.write_text(with_table(page, text), "utf-8", newline="\n")
