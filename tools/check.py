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
    ["pytest", "-m", "not slow", "--numprocesses=2"],
    ["pytest", "-m", "slow", "--durations=8"],  # these share the chapters, and use both cores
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
