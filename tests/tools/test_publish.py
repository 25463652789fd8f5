"""Publishing, against a bare repository on this machine."""

import re
import shutil
from pathlib import Path

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_output

from tests.checkouts import commit_all
from tools import book, publish, repository
from tools.repository import git, has_tag, of_type, origin_of, public_address


@pytest.fixture
def remote(tmp_path):
    git(tmp_path, "init", "--bare", "remote.git")
    return tmp_path / "remote.git"


@pytest.fixture
def checkout(tmp_path, remote, origin, monkeypatch):
    """Its remote has the stand-in address, which git swaps for the local one."""
    monkeypatch.setenv("GIT_ALLOW_PROTOCOL", "file")
    folder = tmp_path / "checkout"
    folder.mkdir()
    (folder / "README.md").write_text("first")
    commit_all(folder)
    git(folder, "config", f"url.{remote.as_uri()}.insteadOf", f"{origin.address}.git")
    git(folder, "remote", "add", "origin", f"{origin.address}.git")
    git(folder, "push", "origin", "main")
    return folder


@pytest.mark.parametrize(
    "remote",
    [
        "https://example.invalid/a/b.c",
        "https://example.invalid/a/b.c.git/",
        "https://someone:p@ssword@example.invalid/a/b.c.git",
        "git@example.invalid:a/b.c.git",
        "ssh://git@example.invalid:22/a/b.c.git",
    ],
)
def test_every_form_of_a_remote_gives_one_address_without_its_password(remote):
    assert public_address(remote) == "https://example.invalid/a/b.c"


@pytest.mark.parametrize("remote", ["", "/a/b", "../b", "C:/b", 'https://example.invalid/"; b'])
def test_no_address_is_made_up(remote):
    assert public_address(remote) is None


def test_the_published_copies_install_the_commit_and_stand_alone(checkout, remote, origin):
    head = git(checkout, "rev-parse", "HEAD")
    publish.push_copies(checkout, publish.checked_origin(checkout))

    names = git(remote, "ls-tree", "-r", "--name-only", "published").splitlines()
    assert names == [f"notebooks/{chapter.name}" for chapter in book.CHAPTERS]
    git(Path.cwd(), "clone", "--branch", "published", str(remote), "copy")
    for name in names:
        cells = nbformat.read(Path("copy", name), as_version=4).cells
        (setup,) = (cell.source for cell in cells if has_tag(cell, "setup"))
        assert f'repository = "{origin.address}@{head}"' in setup
        prose = "\n".join(cell.source for cell in of_type(cells, "markdown"))
        assert not re.search(r"\]\((?!https://|#)", prose), name
    assert git(checkout, "status", "--porcelain") == ""
    assert git(checkout, "rev-parse", "HEAD") == git(remote, "rev-parse", "main") == head


def test_publishing_again_keeps_the_history(checkout, remote):
    publish.push_copies(checkout, origin_of(checkout))
    first = git(remote, "rev-parse", "published")
    (checkout / "README.md").write_text("second")
    head = commit_all(checkout)
    publish.push_copies(checkout, origin_of(checkout))
    assert git(remote, "rev-parse", "published^") == first
    assert len(git(remote, "grep", "-l", head, "published").splitlines()) == len(book.CHAPTERS)


def test_a_checkout_whose_buttons_could_not_work_is_refused(checkout):
    (checkout / "README.md").write_text("second")
    with pytest.raises(SystemExit, match="Commit your changes"):
        publish.checked_origin(checkout)
    commit_all(checkout)
    with pytest.raises(SystemExit, match="Push your commits"):
        publish.checked_origin(checkout)
    git(checkout, "remote", "set-url", "origin", "https://example.invalid/a/b")
    with pytest.raises(SystemExit, match="from GitHub"):
        publish.checked_origin(checkout)
    git(checkout, "remote", "remove", "origin")
    with pytest.raises(SystemExit, match="from GitHub"):
        publish.checked_origin(checkout)


def test_a_teacher_is_told_when_students_could_not_install_the_pack_s_commit(checkout, tmp_path):
    assert repository.why_not_installable(checkout) is None
    (checkout / "README.md").write_text("second")
    assert "Commit your changes" in repository.why_not_installable(checkout)
    commit_all(checkout)
    assert "Push your commits" in repository.why_not_installable(checkout)
    assert "no remote" in repository.why_not_installable(tmp_path)  # not a checkout at all


@pytest.mark.slow
def test_a_chapter_s_button_opens_its_published_copy(origin, tmp_path, monkeypatch):
    """On a book of one short chapter, with the real one's settings."""
    name, stage = book.CHAPTERS[1].name, tmp_path / "stage"
    shutil.copytree(book.ROOT / "book", stage / "book", ignore=shutil.ignore_patterns("*.md"))
    shutil.copy(book.ROOT / "_config.yml", stage)
    (stage / "_toc.yml").write_text(f"format: jb-book\nroot: notebooks/{name}")
    chapter = nbformat.read(book.CHAPTERS[1], as_version=4)
    figure = new_output("display_data", {"image/svg+xml": "<svg/>"})
    headline = new_code_cell(outputs=[figure], metadata={"tags": ["headline"]})
    chapter.cells = [new_markdown_cell("# Title"), chapter.cells[1], headline]
    (stage / "notebooks").mkdir()
    nbformat.write(chapter, stage / "notebooks" / name)
    monkeypatch.setattr(book, "STAGE", stage)

    publish.build_site(site := tmp_path / "site", origin)
    page = (site / "notebooks" / name).with_suffix(".html").read_text("utf-8")
    assert f'"{publish.COLAB}/github/OWNER/REPOSITORY/blob/published/notebooks/{name}"' in page
    assert origin.commit in (site / "_sources" / "notebooks" / name).read_text("utf-8")
