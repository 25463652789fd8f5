"""Build the book with Colab buttons into ``_build/site``, and push the notebooks that they open.

python -m tools.publish
"""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import nbformat
import yaml

from tools import book
from tools.links import BRANCH, COLAB, GITHUB, alone
from tools.repository import Origin, git, origin_of, read_chapter, unshared_work

SITE = book.BUILD / "site"


def checked_origin(root: Path) -> Origin:
    """Refuse, before any chapter runs, a checkout whose buttons could not work."""
    origin = origin_of(root)
    if origin is None or not origin.address.startswith(GITHUB):
        raise SystemExit("Colab opens notebooks from GitHub, so the remote `origin` must be there.")
    if advice := unshared_work(root):
        raise SystemExit(advice)
    return origin


def write_copies(folder: Path, origin: Origin) -> None:
    """Write the chapters as Colab should open them: without outputs, and with the address."""
    (folder / "notebooks").mkdir()
    for chapter in book.CHAPTERS:
        notebook = alone(read_chapter(chapter, origin), origin)
        nbformat.write(notebook, folder / "notebooks" / chapter.name)


def push_copies(root: Path, origin: Origin) -> None:
    """Add a commit to the published branch. The checkout's own files and index stay as they are."""
    parent = []
    if git(root, "ls-remote", "--heads", "origin", f"refs/heads/{BRANCH}"):
        git(root, "fetch", "origin", f"refs/heads/{BRANCH}")
        parent = ["-p", git(root, "rev-parse", "FETCH_HEAD")]
    with TemporaryDirectory() as folder:
        write_copies(Path(folder), origin)
        elsewhere = {"GIT_INDEX_FILE": str(Path(folder, "index")), "GIT_WORK_TREE": folder}
        git(root, "add", "--force", "notebooks", **elsewhere)
        tree = git(root, "write-tree", **elsewhere)
    message = f"The chapters of {origin.commit}, for Colab"
    commit = git(root, "commit-tree", *parent, "-m", message, tree)
    git(root, "push", "origin", f"{commit}:refs/heads/{BRANCH}")


def build_site(site: Path, origin: Origin) -> None:
    """Build the executed chapters again, each with a button that opens its published copy."""
    with TemporaryDirectory() as folder:
        source = Path(shutil.copytree(book.STAGE, Path(folder, "source")))
        for chapter in source.glob("*/*.ipynb"):
            nbformat.write(read_chapter(chapter, origin), chapter)  # readers can download these
        settings = yaml.safe_load((source / "_config.yml").read_text("utf-8"))
        settings["sphinx"]["config"]["html_theme_options"] |= {
            "repository_url": origin.address,
            "repository_branch": BRANCH,
            "use_repository_button": True,
            "launch_buttons": {"colab_url": COLAB},
        }
        (source / "_config.yml").write_text(yaml.safe_dump(settings), "utf-8")
        built = book.build(source, Path(folder), origin)
        shutil.copytree(built, site)


def main() -> None:
    """Nothing is pushed unless every chapter runs and the site builds."""
    origin = checked_origin(book.ROOT)
    book.execute_all()
    build_site(SITE, origin)
    push_copies(book.ROOT, origin)
    print(f"The site is in {SITE}, and its notebooks are on the branch {BRANCH}.")


if __name__ == "__main__":
    main()
