"""Lint, check types, and run the tests, which execute every chapter and build the book.

python -m tools.check
"""

import subprocess
import sys
from pathlib import Path

from tools import browser

ROOT = Path(__file__).resolve().parents[1]
STEPS = [
    ["ruff", "check"],
    ["ruff", "format", "--check"],
    ["mypy"],
    ["pytest", "-m", "not chapters", "--numprocesses=2", "--dist=worksteal"],
    ["pytest", "-m", "chapters", "--durations=8"],  # one process, which runs each chapter once
]


def main() -> int:
    """Run the steps in order, and stop at the first that fails."""
    browser.install()
    for step in STEPS:
        print("$", *step, flush=True)
        if status := subprocess.call([sys.executable, "-m", *step], cwd=ROOT):
            return status
    return 0


if __name__ == "__main__":
    sys.exit(main())
