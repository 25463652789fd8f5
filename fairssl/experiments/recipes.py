"""Recipes: small TOML files that say which experiment to run."""

import re
import tomllib
from collections import Counter
from collections.abc import Mapping
from itertools import product
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

import numpy as np
from pydantic import Field, ValidationError

from fairssl.datasets import BUILT_IN
from fairssl.datasets.splits import Budget, total
from fairssl.errors import InputError, check_names, unknown_name
from fairssl.experiments import SHIPPED, shipped_names
from fairssl.experiments.summaries import SUMMARIES, SimpleClassifiers, Summary
from fairssl.inputs.files import decode
from fairssl.settings import NESTED, RECIPE_FORMAT, Alternative, Strict

SCALES = ["quick", "laptop", "gpu", "paper"]
MOST_SEEDS = 1000
MOST_COMPARISONS = 100_000  # and as many items in any list
LARGEST_RECIPE = 1_000_000  # bytes
DEEPEST = 10  # tables and lists within each other

Model = TypeVar("Model", bound=Strict)


class Grid(Strict):
    """Some methods, each to be run with each of some budgets and treatments."""

    methods: Annotated[list[str], Field(min_length=1)]
    n_labeled: Annotated[list[Any], Field(min_length=1)]
    n_unlabeled: Any = None
    shares: Any = None
    treatment: Annotated[list[str], Field(min_length=1)] = ["none"]


class Teacher(Strict):
    """The arguments of `fairssl.zero_shot`."""

    model: str
    prompt: str
    size: int | None = None


class Recipe(Grid):
    """An experiment. The book's page on recipes describes each key."""

    format: int = RECIPE_FORMAT
    dataset: Annotated[str, Field(min_length=1)]
    sheet: str | None = None
    encoding: str | None = None
    encoder: str | None = None
    size: int | None = None
    prefix: str | None = None
    bits: Literal[16, 32] = 32  # so that a record depends little on the machine
    teacher: Teacher | None = None
    also: list[Grid] = []
    seeds: Annotated[list[Annotated[int, Field(ge=0)]], Field(min_length=1, max_length=MOST_SEEDS)]
    scale: str = "quick"
    preset: str | None = None
    # Changes to the preset's training settings, by scale.
    quick: dict[str, Any] = {}
    laptop: dict[str, Any] = {}
    gpu: dict[str, Any] = {}
    paper: dict[str, Any] = {}

    @property
    def grids(self) -> list[Grid]:
        """The recipe's own methods and budgets, then those of each ``[[also]]`` table."""
        return [self, *self.also]


def find_recipe(source: str | Path) -> Path:
    """Find a shipped recipe by name, or any recipe by path."""
    path = Path(source).expanduser()
    if source in shipped_names():
        return SHIPPED / f"{source}.toml"
    if not path.is_file() and not path.suffix:
        raise unknown_name("recipe", str(source), shipped_names())
    return path


def read_recipe(source: str | Path, encoding: str | None = None) -> Recipe | Summary:
    """Read a recipe of either kind. Unless it names another, its table has the same `encoding`."""
    path = find_recipe(source)
    values = read_toml(path, encoding)
    try:
        recipe = make_summary(values) if "summary" in values else make_recipe(values)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    if not isinstance(recipe, Recipe | SimpleClassifiers):  # the others name no file
        return recipe

    # A recipe and its files move together, so a relative path starts at the recipe.
    def located(model: str) -> str:
        return str(beside) if (beside := path.absolute().parent / model).is_dir() else model

    if recipe.encoder:
        recipe = recipe.model_copy(update={"encoder": located(recipe.encoder)})
    if isinstance(recipe, Recipe) and recipe.teacher:
        teacher = recipe.teacher.model_copy(update={"model": located(recipe.teacher.model)})
        recipe = recipe.model_copy(update={"teacher": teacher})
    if recipe.dataset in BUILT_IN:
        return recipe
    beside = path.absolute().parent / Path(recipe.dataset).expanduser()
    if not beside.exists() and recipe.dataset.isidentifier():
        raise unknown_name("data set", recipe.dataset, BUILT_IN)
    return recipe.model_copy(
        update={"dataset": str(beside), "encoding": recipe.encoding or encoding}
    )


def read_toml(path: Path, encoding: str | None = None) -> dict[str, Any]:
    """Parse a TOML file."""
    try:
        with path.open("rb") as file:
            content = file.read(LARGEST_RECIPE + 1)
    except OSError as error:
        raise InputError(f"Cannot read the recipe {path}: {error.strerror}.") from None
    if len(content) > LARGEST_RECIPE:
        raise InputError(f"{path} is larger than 1 MB, which is the limit for a recipe.")
    text = decode(content, encoding, path)
    try:
        # The parser's time grows with the square of a dotted key's length.
        if re.search(r"""(?m)^[ \t\[]*+(?:(?:[\w-]++|"[^"\n]*+"|'[^'\n]*+') *+\. *+){100}""", text):
            raise RecursionError
        return tomllib.loads(text)
    except RecursionError:
        raise InputError(f"{path} is nested too deeply: the limit is {DEEPEST} levels.") from None
    except ValueError as error:
        hint = " Write paths with forward slashes." if "\\" in text else ""
        raise InputError(f"{path} is not valid TOML: {error}.{hint}") from None


def make_recipe(values: Mapping[str, Any]) -> Recipe:
    """Check a recipe's values, and spell out their short forms."""
    values = as_toml(values)
    check_format(values)
    seeds = values.setdefault("seeds", 3)
    if type(seeds) is int:
        if not 1 <= seeds <= MOST_SEEDS:
            raise InputError(
                f"`seeds` is a count from 1 to {MOST_SEEDS:,}, not {seeds}. "
                f"For the one seed {seeds}, write [{seeds}]."
            )
        values["seeds"] = list(range(seeds))
    values = with_lists(values)
    if "also" in values:
        tables = values["also"]
        if not isinstance(tables, list) or not all(isinstance(each, dict) for each in tables):
            raise InputError("Start each further grid with the line [[also]], in double brackets.")
        values["also"] = [validate(Grid, with_lists(each), "[[also]] ") for each in tables]

    recipe = validate(Recipe, values)
    for key in recipe.model_dump(include={"size", "prefix", "bits"}, exclude_defaults=True):
        if recipe.encoder is None:
            raise InputError(f"`{key}` is for an encoder, and the recipe has no `encoder`.")
    refuse_repeats("`seeds`", recipe.seeds)
    size = sum(
        len(each.methods) * len(each.n_labeled) * len(each.treatment) for each in recipe.grids
    )
    if size * len(recipe.seeds) > MOST_COMPARISONS:
        raise InputError(
            f"The recipe makes {size * len(recipe.seeds):,} comparisons, and the limit is "
            f"{MOST_COMPARISONS:,}. Take fewer seeds, budgets, methods or treatments."
        )
    experiments = [experiment for grid in recipe.grids for experiment in check_grid(grid)]
    refuse_repeats("The recipe", experiments)  # a table tells them apart by these alone
    return recipe


def with_seeds(recipe: Recipe, seeds: object) -> Recipe:
    """The recipe with a list of other seeds, or with a count of its own and those after them."""
    changed = make_recipe(recipe.model_dump() | {"seeds": seeds})
    if isinstance(as_toml(seeds), list):
        return changed
    extended = recipe.seeds + [max(recipe.seeds) + 1 + each for each in changed.seeds]
    return changed.model_copy(update={"seeds": extended[: len(changed.seeds)]})


def part_of(recipe: Recipe, only: Mapping[str, Any]) -> Recipe:
    """The recipe's experiments that have one of the values that `only` gives for each setting."""
    keys = {"method": "methods", "n_labeled": "n_labeled", "treatment": "treatment"}
    if not isinstance(only := as_toml(only), dict):
        raise InputError('`only` names settings and their values, as in {"method": "uda"}.')
    check_names("key of `only`", list(only), keys)
    grids = [{key: getattr(grid, key) for key in Grid.model_fields} for grid in recipe.grids]
    for setting, values in only.items():
        key, values = keys[setting], values if isinstance(values, list) else [values]
        value_of: Any = total if key == "n_labeled" else str
        known = list(dict.fromkeys(value_of(each) for grid in grids for each in grid[key]))
        if not values or any(value not in known for value in values):
            raise InputError(f"`only` asks for {setting} {values!r:.60}, and there is {known}.")
        grids = [grid | {key: [x for x in grid[key] if value_of(x) in values]} for grid in grids]
        grids = [grid for grid in grids if grid[key]]
    return make_recipe(recipe.model_dump() | grids[0] | {"also": grids[1:]})


def make_summary(values: Mapping[str, Any]) -> Summary:
    """Check a summary's recipe, whose key ``summary`` says which kind it is."""
    check_format(values := as_toml(values))
    if str(values["summary"]) not in SUMMARIES:
        raise unknown_name("summary", values["summary"], SUMMARIES)
    return validate(SUMMARIES[values["summary"]], values)


def with_lists(grid: dict[str, Any]) -> dict[str, Any]:
    """Let one method, budget or treatment stand for a list of one."""
    return grid | {
        key: [grid[key]]
        for key in ("methods", "n_labeled", "treatment")
        if not isinstance(grid.get(key, []), list)
    }


def check_grid(grid: Grid) -> list[str]:
    """Refuse bad budgets and repeats, and name the grid's experiments."""
    check_shares(grid)
    for budget in grid.n_labeled:
        check_budget("n_labeled", budget)
    if grid.n_unlabeled is not None:
        check_budget("n_unlabeled", grid.n_unlabeled)
    totals = [total(budget) for budget in grid.n_labeled]
    refuse_repeats("`methods`", grid.methods)
    refuse_repeats("`n_labeled`", totals)
    refuse_repeats("`treatment`", grid.treatment)
    return [
        f"{method} with {count} labels" + (f" and {treatment}" if treatment != "none" else "")
        for method, count, treatment in product(grid.methods, totals, grid.treatment)
    ]


def check_shares(grid: Grid) -> None:
    """Refuse anything but the two words or some whole numbers, and shares of no total."""
    if (shares := grid.shares) is None:
        return
    numbers = list(shares.values()) if type(shares) is dict else shares
    whole = type(numbers) is list and all(type(n) is int and 1 <= n <= 10**6 for n in numbers)
    if not (shares and (whole or shares in ("natural", "random"))):
        raise InputError(
            '`shares` takes "random", "natural", or whole numbers from 1 to 1,000,000, such as '
            f"[2, 1] or {{'English': 1}}, not {shares!r:.60}. Leave it out for even shares."
        )
    if not any(type(budget) is int for budget in [*grid.n_labeled, grid.n_unlabeled]):
        raise InputError("`shares` divides a total, but the counts are already given by group.")


def refuse_repeats(where: str, items: list) -> None:
    """Refuse a list that names something twice."""
    if repeated := [item for item, count in Counter(items).items() if count > 1]:
        raise InputError(f"{where} has {repeated[0]!r} twice, which would count it twice.")


def check_format(values: Mapping[str, Any]) -> None:
    """Refuse a recipe from a later release."""
    if type(values.get("format")) is int and values["format"] != RECIPE_FORMAT:
        raise InputError(
            f"The recipe has format {values['format']!r}, and this fairssl reads format "
            f"{RECIPE_FORMAT}. Upgrade fairssl."
        )


def as_toml(value: Any, depth: int = 0) -> Any:
    """Turn NumPy numbers, ranges, Series and the like into what TOML would give."""
    if depth > DEEPEST:
        raise InputError(f"The settings are nested too deeply: the limit is {DEEPEST} levels.")
    if hasattr(value, "items"):
        return {str(key): as_toml(item, depth + 1) for key, item in value.items()}
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, list | tuple | range):
        if value[MOST_COMPARISONS:]:
            raise InputError(
                f"A list has more than {MOST_COMPARISONS:,} items, which is the limit."
            )
        return [as_toml(item, depth + 1) for item in value]
    return value


def check_budget(key: str, budget: Budget) -> None:
    """Refuse anything but a count, or a table of counts."""
    for count in budget.values() if isinstance(budget, Mapping) else [budget]:
        if type(count) is not int or not 0 <= count < 2**48:
            raise InputError(
                f"`{key}` takes a whole number of examples, or one for each group by name, "
                f"not {count!r}."
            )


def validate(model: type[Model], values: Mapping[str, Any], where: str = "") -> Model:
    """Build `model`, or explain the first thing that is wrong with `values`."""
    try:
        return model.model_validate(values)
    except ValidationError as failure:
        # A misspelt key is also a missing one, and the misspelling is the better clue.
        error = min(failure.errors(), key=lambda each: each["type"] != "extra_forbidden")
    *tables, key = [part for part in error["loc"] if isinstance(part, str)]
    if error["type"] == "extra_forbidden":
        others: dict[str, type[Strict]] = {"alternatives": Alternative, "teacher": Teacher}
        table = (NESTED | others)[tables[-1]] if tables else model
        raise unknown_name(f"{where}key", key, table.model_fields)
    name = ".".join([*tables, key])
    if error["type"] == "missing":
        raise InputError(f"The {where}key `{name}` is missing.")
    raise InputError(f"The {where}key `{name}` cannot be {error['input']!r:.60}. {error['msg']}.")
