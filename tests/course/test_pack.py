"""The course pack."""

import functools
import re
import subprocess
import sys
import zipfile
from importlib.metadata import version
from pathlib import Path
from urllib.parse import unquote

import matplotlib
import matplotlib.pyplot as plt
import nbformat
import numpy as np
import pytest

import fairssl
from tests.course.running import run_cells
from tools import book, course, scheme
from tools.repository import CAPSTONE, Origin, has_tag, of_type, read_chapter


@pytest.mark.parametrize("chapter", book.NUMBERED, ids=lambda path: path.stem)
def test_a_student_s_notebook_is_the_chapter_up_to_its_solutions_and_then_only_blanks(chapter):
    """So it runs: other tests execute the chapter, and each blank by itself."""
    whole = of_type(read_chapter(chapter, None).cells, "code")
    first = next(at for at, cell in enumerate(whole) if has_tag(cell, "solution"))
    cells = course.for_students(read_chapter(chapter, None)).cells
    assert of_type(cells, "code")[:first] == whole[:first]
    assert all(has_tag(cell, "exercise") for cell in of_type(cells, "code")[first:])
    text = "\n".join(cell.source for cell in cells)
    assert text.count("### Exercise") >= 3 and not re.search(r"[Ss]olution \d+\.\d", text)


@pytest.mark.slow
@pytest.mark.parametrize("chapter", book.NUMBERED, ids=lambda path: path.stem)
def test_the_pack_has_each_chapter_for_both_sides(pack, origin, chapter):
    student, instructor = (
        nbformat.read(pack / part / "notebooks" / chapter.name, as_version=4)
        for part in ("student", "instructor")
    )
    for notebook in (student, instructor):
        nbformat.validate(notebook)
        assert origin.address in of_type(notebook.cells, "code")[0].source
    assert not any(cell.outputs for cell in of_type(student.cells, "code"))

    solutions = [cell for cell in instructor.cells if has_tag(cell, "solution")]
    assert all(cell.source.startswith("<details open>") for cell in solutions[::2])
    assert all(cell.execution_count and "jupyter" not in cell.metadata for cell in solutions[1::2])

    for part, count in [("student", 0), ("instructor", len(solutions))]:
        site = pack / part / "site"
        page = (site / "notebooks" / f"{chapter.stem}.html").read_text("utf-8")
        assert len(re.findall("<summary>Solution|tag_solution", page)) == count
        assert page.count("<h3>Exercise ") == len(solutions) / 2 and "<img" in page
        download = nbformat.read(site / "_sources" / "notebooks" / chapter.name, 4)
        assert sum(has_tag(cell, "solution") for cell in download.cells) == count


@pytest.mark.slow
@pytest.mark.parametrize("part", ["student", "instructor"])
def test_every_link_leads_to_a_heading_that_jupyterlab_shows(pack, part):
    @functools.cache
    def text_of(path):
        if path.suffix == ".md":
            return path.read_text("utf-8")
        return "\n".join(cell.source for cell in of_type(nbformat.read(path, 4).cells, "markdown"))

    assert len(notebooks := list(pack.glob(f"{part}/notebooks/*"))) == len(book.CHAPTERS) + 1
    for path in [*notebooks, *pack.glob(f"{part}/book/*.md")]:
        assert not re.search(r"\{(cite|py|download|figure)\b", text_of(path)), path
        for file, anchor in re.findall(r"\]\((?!http)([\w./-]*)#?(.*?)\)", text_of(path)):
            target = (path.parent / file).resolve() if file else path
            assert target.suffix in (".md", ".ipynb", ".png") and target.exists(), (path, file)
            if anchor:
                headings = re.findall("(?m)^#+ (.+)", re.sub("[`*]", "", text_of(target)))
                assert unquote(anchor) in [x.replace(" ", "-") for x in headings], (path, anchor)


@pytest.mark.slow
def test_the_command_on_the_start_page_installs_the_package_from_the_zip(pack):
    with zipfile.ZipFile(pack / "fairssl-students.zip") as archive:
        start = archive.read("fairssl-students/start.html").decode()
        wheel, *others = re.findall("python -m pip install (.*)</pre>", start)[0].split()
        archive.extract(f"fairssl-students/{wheel}")
    assert others == ["jupyterlab", f"otter-grader=={version('otter-grader')}"]
    install = ["-m", "pip", "install", "--no-deps", "--no-compile", "--target", "site", wheel]
    subprocess.run([sys.executable, *install], cwd="fairssl-students", check=True)
    use = "import fairssl; print(len(fairssl.load_record('digits')), fairssl.__file__)"
    printed = subprocess.check_output([sys.executable, "-c", use], cwd="fairssl-students/site")
    assert int(printed.split()[0]) > 0 and b"fairssl-students" in printed


@pytest.mark.slow
def test_each_zip_is_whole_and_only_the_instructors_has_answers(pack, variant, origin):
    names = {}
    for readers in course.ZIPS:
        with zipfile.ZipFile(pack / f"fairssl-{readers}.zip") as archive:
            names[readers] = {name.partition("/")[2] for name in archive.namelist()}
            start = archive.read(f"fairssl-{readers}/start.html").decode()
        links = set(re.findall(r'<a href="(.*?)"', start))
        assert links <= names[readers] and "student/notebooks/capstone.ipynb" in links
    answers = {"instructor/homework/instructor/scheme.json", "slides/class.html"}
    assert names["students"] | answers < names["instructors"]
    assert all(name.startswith(("student/", "start.html")) for name in names["students"])
    assert not [name for name in names["students"] if re.search("solutions|scheme", name)]

    marking = scheme.load(pack / "instructor" / "homework")
    assert marking == scheme.load(variant)
    for name in marking.assignments:
        handed_out = (pack / "student" / "homework" / f"{name}.ipynb").read_text("utf-8")
        assert marking.stamp(name) in handed_out and origin.commit in handed_out


def test_a_notebook_from_another_commit_gets_the_pack_s(variant, origin):
    later = Origin(origin.address, "f" * 40)
    notebook = nbformat.writes(read_chapter(variant / "student" / "1-methods.ipynb", later))
    assert later.commit in notebook and origin.commit not in notebook


def run_capstone(**changes):
    """Run every cell, with these answers in the form, and give the audit's table."""
    with matplotlib.rc_context():
        names = run_cells(read_chapter(CAPSTONE, None), on_magic=lambda *_: None, **changes)
    return names["audit"].by_group


@pytest.mark.slow
def test_the_capstone_waits_for_a_plan_and_then_audits_the_languages(capsys):
    run_capstone()
    assert capsys.readouterr().out.startswith("Stop here for now.") and not plt.get_fignums()
    assert not Path("capstone-output/report.html").exists()
    assert len(run_capstone(plan_handed_in=True)) == 40
    assert "Tamil" in Path("capstone-output/report.html").read_text("utf-8")
    listed = re.findall("`(capstone-output/.+?)`", read_chapter(CAPSTONE, None).cells[0].source)
    assert len(listed) == 2 and all(Path(each).is_file() for each in listed)


@pytest.mark.slow
def test_the_capstone_audits_the_biographies():
    with pytest.raises(ValueError, match="Choose mixmatch or uda"):
        run_capstone(source="biographies")
    stored = {"source": "biographies", "method": "mixmatch", "treatment": "align-groups"}
    assert len(run_capstone(plan_handed_in=True, **stored)) == 10


@pytest.mark.slow
def test_the_capstone_trains_on_a_student_s_data():
    labels, groups = np.arange(400) % 2, np.repeat(["north", "south"], 200)
    inputs = np.random.default_rng(0).normal(labels[:, None], size=(400, 4))
    np.savez("mine.npz", inputs=inputs, labels=labels, groups=groups)
    by_group = run_capstone(plan_handed_in=True, source="my data", path="mine.npz")
    assert by_group["n"].to_dict() == {"north": 40, "south": 40}  # a fifth of each


@pytest.mark.slow
def test_the_capstone_audits_a_student_s_predictions():
    mine = fairssl.simulate([0.5, 0.7], 0.5, 0.9, 200).drop(columns=["example", "seed"])
    mine["sex"] = mine.pop("group").map({0: "None", 1: "other"})
    mine.to_csv("predictions.csv", sep=";", index=False)
    saved = Path("predictions.csv").read_bytes()
    own = {"source": "my predictions", "path": "predictions.csv", "group": "sex"}
    assert set(run_capstone(plan_handed_in=True, **own).index) == {"None", "other"}
    assert Path("predictions.csv").read_bytes() == saved
