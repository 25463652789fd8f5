"""The repository's address, as git knows it, and copies of the chapters that install from it."""

import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

import nbformat
from nbformat import NotebookNode

ROOT = Path(__file__).resolve().parents[1]
CAPSTONE = ROOT / "teaching" / "capstone.ipynb"
ADDRESS = re.compile(r'repository = "[^"]*"')  # in a notebook's first cell
# An https or ssh address. What comes before the @ can be a password, and is left behind.
REMOTE = re.compile(
    r"(?:https?://(?:[^/]*@)?(?P<web>[\w.-]+(?::\d+)?)/"
    r"|ssh://(?:[^/]*@)?(?P<ssh>[\w.-]+)(?::\d+)?/"
    r"|[\w.-]+@(?P<short>[\w.-]+):)"
    r"(?P<path>[\w.~/-]+?)(?:\.git)?/?"
)


@dataclass(frozen=True)
class Origin:
    """Where readers can fetch the repository, and the commit that the chapters come from."""

    address: str
    commit: str


def git(root: Path, *arguments: str, **environment: str) -> str:
    """Run git in a checkout, and return what it prints."""
    command = ["git", "-C", str(root), *arguments]
    result = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    if result.returncode:
        raise SystemExit(f"git {arguments[0]} failed: {result.stderr.strip()}")
    return result.stdout.strip()


def public_address(remote: str) -> str | None:
    """The https form of a remote's address, if it is on a server."""
    found = REMOTE.fullmatch(remote)
    if found is None:
        return None
    return f"https://{found['web'] or found['ssh'] or found['short']}/{found['path']}"


def origin_of(root: Path) -> Origin | None:
    """Read the remote named origin. A copy without one has no address to give."""
    if not (root / ".git").exists():
        return None
    address = public_address(git(root, "config", "--default", "", "--get", "remote.origin.url"))
    return Origin(address, git(root, "rev-parse", "HEAD")) if address else None


def unshared_work(root: Path) -> str | None:
    """What must be done before others can install the code of this checkout, if anything."""
    if git(root, "status", "--porcelain", "--untracked-files=no"):
        return "Commit your changes first: the notebooks install the last commit."
    if not git(root, "branch", "--remotes", "--contains", "HEAD", "--list", "origin/*"):
        return "Push your commits first: the notebooks install the last one."
    return None


def why_not_installable(root: Path) -> str | None:
    """Why the students' notebooks could not install this checkout's code, if they could not."""
    if origin_of(root) is None:
        return "There is no remote `origin`, so students install the wheel in the course pack."
    advice = unshared_work(root)
    return advice and f"The notebooks are not ready to hand out. {advice} Then make them again."


def read_chapter(path: Path, origin: Origin | None) -> NotebookNode:
    """Read a chapter, and make its first cell install the code that it was written for."""
    notebook = nbformat.read(path, as_version=4)
    if origin:
        (cell,) = (each for each in notebook.cells if has_tag(each, "setup"))
        cell.source = ADDRESS.sub(f'repository = "{origin.address}@{origin.commit}"', cell.source)
    return notebook


def of_type(cells: list[NotebookNode], kind: str) -> list[NotebookNode]:
    """The "code" cells, or the "markdown" ones."""
    return [cell for cell in cells if cell.cell_type == kind]


def has_tag(cell: NotebookNode, tag: str) -> bool:
    """Whether a cell carries a tag."""
    return tag in cell.metadata.get("tags", [])
