"""Find a Chromium for the tests of the built book, and install one if there is none."""

import os
import shutil
import subprocess
import sys

NAMES = ["chromium", "chromium-browser", "google-chrome"]


def find() -> str | None:
    """The system's browser. None leaves Playwright to use its own copy."""
    return next(filter(None, map(shutil.which, NAMES)), None)


def install() -> None:
    """Root takes Debian's package. Anyone else gets Playwright's copy, which needs no rights."""
    if find():
        return
    if sys.platform == "linux" and shutil.which("apt-get") and os.geteuid() == 0:
        subprocess.run(["apt-get", "update", "-qq"], check=True)
        options = ["--yes", "-qq", "--no-install-recommends"]
        subprocess.run(["apt-get", "install", *options, "chromium"], check=True)
    else:
        subprocess.run([sys.executable, "-m", "playwright", "install", "chromium"], check=True)
