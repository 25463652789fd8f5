"""Lint, check imports and types, and run the tests, which execute each chapter and build the book.

python -m tools.check          # everything
python -m tools.check --quick  # only the tests that are not slow
"""

import argparse
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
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


def output_of(step: list[str]) -> subprocess.CompletedProcess[bytes]:
    """Run a step, and keep what it prints apart from what the others print."""
    command = [sys.executable, *step]
    return subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)


def lint() -> int:
    """Run the linters side by side while the browser installs, and report on them in order."""
    with ThreadPoolExecutor(len(LINT)) as pool:
        results = pool.map(output_of, LINT)
        browser.install()
        status = 0
        for step, result in zip(LINT, results, strict=True):
            print("$ python", *step, flush=True)
            sys.stdout.buffer.write(result.stdout)
            sys.stdout.flush()
            status = status or result.returncode
    return status


def main() -> int:
    """Lint, and run the tests if that finds nothing."""
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--quick", action="store_true")
    quick = parser.parse_args().quick
    os.environ["OMP_NUM_THREADS"] = "1"  # or the two workers would fight over the cores
    # The tests start Python dozens of times. Each start would compile again what pip has not.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    if not quick and (status := lint()):
        return status
    step = [*TEST, "-m", "not slow"] if quick else [*TEST, "--durations=10"]
    print("$ python", *step, flush=True)
    return subprocess.call([sys.executable, *step], cwd=ROOT)


if __name__ == "__main__":
    sys.exit(main())
