"""Local git repositories, which stand in for the project's own."""

import shutil

from tools.book import ROOT
from tools.repository import git


def copy_of_package(folder):
    shutil.copytree(ROOT / "fairssl", folder / "fairssl")
    (folder / "tools").mkdir()
    shutil.copy(ROOT / "tools" / "wheel.py", folder / "tools")
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore", ".gitattributes"):
        shutil.copy(ROOT / name, folder)
    return folder


def commit_all(folder):
    """Make the folder a repository if it is not one, and return the new commit."""
    git(folder, "init", "--initial-branch=main")
    git(folder, "config", "user.name", "test")
    git(folder, "config", "user.email", "test@example.invalid")
    git(folder, "add", ".")
    git(folder, "commit", "--no-gpg-sign", "-m", "Copy")
    return git(folder, "rev-parse", "HEAD")
