"""The pattern that every chapter follows. The book's page for contributors describes it."""

import ast
import re
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace

import nbformat
import pytest
from IPython.core.inputtransformer2 import TransformerManager

from fairssl import exercises
from fairssl.experiments.presets import read_preset
from fairssl.experiments.recipes import Recipe, read_recipe
from tests.interface import MODULES
from tools.book import CHAPTERS, NUMBERED, ROOT
from tools.repository import has_tag, of_type

NOT_PORTABLE = {
    "directive": r"```\{|^:::",
    "role": r"\{[\w:]+\}`",
    "label": r"^\(.+\)=$|\$\$ *\(|\\label",
    "image": r"!\[|<img",
    "LaTeX delimiter": r"(?<!\\)\\[(\[]",
}
TERMS = set(re.findall(r"(?m)^## (.+)", (ROOT / "book" / "glossary.md").read_text("utf-8")))
# These have an everyday sense too, so a chapter links them where it means the term.
EVERYDAY = {"Gain", "Gap", "Group", "Prior", "Recipe", "Record", "Rich and poor", "Risk", "Seed"}
EVERYDAY |= {"Setting", "Shift", "Slope", "Independence", "Separation", "Sufficiency"}
NOT_PROSE = r"(?ms)^#[^\n]*|\$\$.*?\$\$|`[^`\n]+`|(?<=\])\([^)]*\)"


def read(path):
    return nbformat.read(path, as_version=4).cells


def tagged(cells, tag):
    return [cell for cell in cells if has_tag(cell, tag)]


@pytest.fixture(params=CHAPTERS, ids=lambda path: path.stem)
def chapter(request):
    return request.param


@pytest.fixture
def cells(chapter):
    return read(chapter)


@pytest.fixture(params=NUMBERED, ids=lambda path: path.stem)
def numbered(request):
    """The others have no record and no exercises."""
    return request.param


def test_it_is_listed_valid_and_stored_without_outputs(chapter, cells):
    assert f"file: notebooks/{chapter.stem}\n" in (ROOT / "_toc.yml").read_text()
    nbformat.validate(nbformat.read(chapter, as_version=4))
    assert not any(cell.outputs or cell.execution_count for cell in of_type(cells, "code"))


def parameters(cells):
    exec(tagged(cells, "parameters")[0].source, names := {})
    return {name: value for name, value in names.items() if name != "__builtins__"}


def test_set_up_and_parameters_come_first(cells):
    first = tagged(cells, "setup") + tagged(cells, "parameters")
    assert of_type(cells, "code")[: len(first)] == first
    assert tagged(cells, "setup")[0].source == tagged(read(CHAPTERS[0]), "setup")[0].source


def test_a_chapter_that_trains_has_a_form(numbered):
    chapter, cells = numbered, read(numbered)
    recipe = read_recipe(parameters(cells)["dataset"])
    form = dict(
        re.findall(r"(?m)^(\w+) = .+  # @param (.+)", tagged(cells, "parameters")[0].source)
    )
    trains = isinstance(recipe, Recipe)
    assert list(form) == ["retrain", *["scale", "seeds", "drive"] * trains]
    # Colab rations its GPUs, so only the chapters about networks on pixels ask for one.
    asks = nbformat.read(chapter, as_version=4).metadata.get("accelerator") == "GPU"
    assert asks == (chapter.name[:2] in ("03", "04", "11")) and (not asks or "gpu" in form["scale"])
    if trains:
        scales = read_preset("photos" if recipe.dataset == "cifar10" else "features")
        assert set(ast.literal_eval(form["scale"])) == set(scales) - {"paper"}
        assert parameters(cells)["scale"] == recipe.scale
        # One seed is the cheapest, but `changes_from` compares treatments over seeds.
        compares = any("changes_from(" in cell.source for cell in of_type(cells, "code"))
        assert parameters(cells)["seeds"] >= 1 + compares


def test_set_up_installs_only_what_is_missing(monkeypatch):
    commands = []
    shell = SimpleNamespace(run_line_magic=lambda *words: commands.append(" ".join(words)))

    def run(source):
        exec(TransformerManager().transform_cell(source), {"get_ipython": lambda: shell})

    (cell,) = tagged(read(CHAPTERS[0]), "setup")
    with_address = cell.source.replace('repository = ""', 'repository = "file:///copy"')
    run(with_address)
    assert commands == []

    Path("fairssl").mkdir()  # such as the one on Drive, which Python could import
    monkeypatch.setattr("sys.path", [str(Path.cwd())])
    with pytest.raises(SystemExit, match="Set `repository`"):
        run(cell.source)
    run(with_address)
    assert commands == ["pip install --quiet git+{repository}"]


def test_the_parameters_train_one_recipe_and_no_other(numbered):
    cells = read(numbered)

    def record(**changes):
        names = parameters(cells) | changes
        names["fairssl"] = SimpleNamespace(run=lambda name, **options: (name, options))
        exec(tagged(cells, "record")[0].source, names)
        return names["record"]

    assert sum(cell.source.count("fairssl.run(") for cell in of_type(cells, "code")) == 1
    assert record() == record(retrain=True)[0] == parameters(cells)["dataset"]
    if "scale" in parameters(cells):
        name, options = record(dataset="cifar100", scale="gpu", seeds=2)
        assert name == "cifar100"
        assert options.items() >= {"scale": "gpu", "seeds": 2, "drive": True}.items()


def test_its_markdown_renders_outside_the_book(cells):
    for cell in of_type(cells, "markdown"):
        for kind, pattern in NOT_PORTABLE.items():
            assert not re.search(pattern, cell.source, re.MULTILINE), f"{kind} in {cell.source}"


def private_names(code):
    """What some code takes from fairssl that no public module lists."""
    tree, modules, used = ast.parse(TransformerManager().transform_cell(code)), {}, []
    for node in ast.walk(tree):
        for each in node.names if isinstance(node, ast.Import | ast.ImportFrom) else []:
            path = f"{node.module}.{each.name}" if isinstance(node, ast.ImportFrom) else each.name
            modules[each.asname or each.name] = path
            used.append(path)
    for node in ast.walk(tree):
        if isinstance(node, ast.Attribute) and modules.get(ast.unparse(node.value)) in MODULES:
            used.append(f"{modules[ast.unparse(node.value)]}.{node.attr}")
    public = {f"{module}.{name}" for module in MODULES for name in import_module(module).__all__}
    return {path for path in used if path.split(".")[0] == "fairssl"} - public - set(MODULES)


def test_it_uses_nothing_private(cells):
    assert not private_names("\n".join(cell.source for cell in of_type(cells, "code")))


@pytest.mark.parametrize(
    "code",
    [
        "from fairssl.training.loop import train",
        "from fairssl.training import loop",
        "import fairssl.storage",
        "import fairssl\nfairssl.datasets.splits.draw_split",
        "from fairssl import plots as p\np.style.GREEN",
    ],
)
def test_a_private_name_would_be_noticed(code):
    assert private_names(code)


def test_the_code_that_shows_is_short_and_neither_draws_nor_formats(cells):
    for cell in of_type(cells, "code"):
        if not cell.metadata.get("tags"):
            assert cell.source.count("\n") < 20, cell.source
            assert not re.search(r"plt\.|ax\.|plots\.table", cell.source), cell.source


def test_it_opens_with_a_finding_and_a_picture_and_ends_with_reading(cells):
    opening, caption, *_, last = of_type(cells, "markdown")
    assert re.fullmatch(r"# .+\n\n\*\*[^?]+\.\*\*.*", opening.source)
    assert has_tag(caption, "caption")
    assert all(cell.metadata.get("tags") for cell in cells[1 : cells.index(caption)])
    assert last.source.partition("## Further reading\n")[2].count("](http") >= 2


def test_a_term_is_a_link_where_it_is_first_used(cells):
    prose = "\n".join(cell.source for cell in of_type(cells, "markdown"))
    prose = re.sub(NOT_PROSE, "", prose.partition("## Further reading")[0])
    for term in TERMS - EVERYDAY:
        if found := re.search(rf"(?<![\w-]){re.escape(term)}s?(?![\w-])", prose, re.IGNORECASE):
            before = prose[: found.start()]
            assert before.rfind("[") > before.rfind("]"), term


def test_the_book_spells_terms_as_the_field_does():
    for path in [ROOT / "README.md", *ROOT.glob("book/*.md"), *CHAPTERS]:
        assert not re.findall(
            "qualised|regularisation\\b(?!`)|inimiser", path.read_text("utf-8")
        ), path


def test_claims_are_asserted_and_plumbing_is_folded(cells):
    assert tagged(cells, "claims")
    checks = of_type(tagged(cells, "claims") + tagged(cells, "solution"), "code")
    assert all("assert" in cell.source for cell in checks)
    assert all(has_tag(cell, "hide-cell") for cell in checks if has_tag(cell, "solution"))
    for cell in checks + tagged(cells, "hide-input"):
        if has_tag(cell, "parameters"):
            continue  # Colab shows it as a form
        assert cell.metadata.jupyter.source_hidden  # in JupyterLab
        assert cell.metadata.cellView == "form" and cell.source.startswith("# @title")  # in Colab


def test_it_has_three_kinds_of_exercise_each_with_a_solution(numbered):
    chapter, cells = numbered, read(numbered)
    heading = r"^### Exercise (\d+\.\d+): .+ \((\w+)\)$"
    found = [
        (position, *match)
        for position, cell in enumerate(cells)
        for match in re.findall(heading, cell.source, re.MULTILINE)
    ]
    starts, numbers, kinds = zip(*found, strict=True)
    assert set(kinds) == {"think", "code", "investigate"}
    assert list(numbers) == [f"{int(chapter.name[:2])}.{n + 1}" for n in range(len(found))]

    for (start, number, kind), end in zip(found, [*starts[1:], None], strict=True):
        prose, code = tagged(cells[start:end], "solution")
        assert prose.source.startswith(f"<details>\n<summary>Solution {number}</summary>\n\n")
        assert prose.source.endswith("\n\n</details>")
        assert code.cell_type == "code"
        if kind == "code":
            assert f'assert exercises.check("{number}"' in code.source
            (blank,) = tagged(cells[start:end], "exercise")
            definition, _, call = blank.source.rpartition("\n")
            names = {"exercises": exercises}
            exec(definition, names)
            assert "returns nothing" in repr(eval(call, names))


def test_each_erratum_links_the_section_that_computes_it():
    _, *entries = (ROOT / "book" / "errata.md").read_text("utf-8").split("\n### ")
    assert entries
    for entry in entries:
        assert re.search(r"\]\(\.\./notebooks/.+\.ipynb#", entry), entry
