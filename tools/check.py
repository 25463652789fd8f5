"""Lint, check imports and types, and run the tests, which execute each chapter and build the book.

python -m tools.check          # everything
python -m tools.check --quick  # only the tests that are not slow
"""

import argparse
import os
import subprocess
import sys
from pathlib import Path

from tools import browser

ROOT = Path(__file__).resolve().parents[1]
LINT = [
    ["-m", "ruff", "check"],
    ["-m", "ruff", "format", "--check"],
    ["-c", "from importlinter.cli import lint_imports_command as main; main()", "--no-logo"],
    ["-m", "mypy"],
    ["-m", "mypy", "--platform=win32", "--cache-dir=.mypy_cache/win32"],
]
# One of the two workers takes all the tests that need the chapters, so each runs once.
TEST = ["-m", "pytest", "--numprocesses=2", "--dist=loadgroup"]


def main() -> int:
    """Run the steps in order, and stop at the first that fails."""
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--quick", action="store_true")
    if parser.parse_args().quick:
        steps = [[*TEST, "-m", "not slow"]]
    else:
        browser.install()
        steps = [*LINT, [*TEST, "--durations=10"]]
    os.environ["OMP_NUM_THREADS"] = "1"  # or the two workers would fight over the cores
    for step in steps:
        print("$ python", *step, flush=True)
        if status := subprocess.call([sys.executable, *step], cwd=ROOT):
            return status
    return 0


if __name__ == "__main__":
    sys.exit(main())
