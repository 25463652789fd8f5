"""The package works away from its checkout, however it was installed."""

import functools
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import fairssl
from tests.checkouts import ROOT, commit_all, copy_of_package
from tests.helpers import table_with

pytestmark = pytest.mark.slow


def call(*command, **environment):
    result = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout


python = functools.partial(call, sys.executable)


def from_wheel(source):
    python("-m", "build", "--wheel", "--no-isolation", "--outdir", "dist", source)
    wheel = next(Path("dist").glob("*.whl"))
    assert wheel.stat().st_size < 30e6
    return wheel


def from_git(source):
    commit_all(source)
    return f"git+{source.as_uri()}"


@pytest.mark.parametrize("package", [from_wheel, from_git])
def test_an_installed_copy_runs_a_recipe_and_loads_its_records(package, tmp_path):
    source, site = copy_of_package(tmp_path / "source"), tmp_path / "site"
    options = ["--no-deps", "--no-build-isolation", "--target", site]
    python("-m", "pip", "install", *options, package(source))
    shutil.rmtree(source / "fairssl")

    commands = list(site.glob("*/fairssl*"))
    assert commands, "the fairssl command was not installed"
    assert python("-m", "fairssl", "--version", PYTHONPATH=str(site)).startswith("fairssl ")
    shipped = (site / "fairssl" / "recipes" / "digits.toml").read_text()
    Path("digits.toml").write_text(f"{shipped}\nquick.steps = 10")
    printed = call(commands[0], "run", "digits.toml", PYTHONPATH=str(site))
    assert "mixmatch, 30 labels, mean of 3 seed(s)" in printed

    table_with(a=(2, 4, 10)).to_csv("table.csv")
    call(commands[0], "audit", "table.csv", "--html", "report.html", PYTHONPATH=str(site))
    assert "<figure>" in Path("report.html").read_text(encoding="utf-8")

    code = "import fairssl; print(fairssl.__file__)\n"
    code += "for name in ('cifar10', 'runs/digits-quick'): print(len(fairssl.load_record(name)))"
    where, cifar, digits = python("-c", code, PYTHONPATH=str(site)).splitlines()
    assert Path(where).is_relative_to(site)
    assert (int(cifar), int(digits)) == (2 * 2 * 5 * 10_000, 3 * 3 * 539)


# Runs a module as if nothing were installed beyond the package's dependencies and pytest.
BARE = """
import importlib.metadata as metadata, runpy, sys
for name in "papermill nbformat otter playwright hypothesis transformers".split():
    sys.modules[name] = None
find = metadata.Distribution.from_name
metadata.Distribution.from_name = lambda name: find(name.replace("fairssl", "not-installed"))
runpy.run_module(sys.argv.pop(1), run_name="__main__", alter_sys=True)
"""


def test_a_bare_checkout_runs_a_recipe_and_writes_a_report():
    shipped = (ROOT / "fairssl" / "recipes" / "digits.toml").read_text()
    Path("digits.toml").write_text(f"{shipped}\nquick.steps = 10")
    assert "The record is in" in python("-c", BARE, "fairssl", "run", "digits.toml", "--seeds=1")
    table_with(a=(2, 4, 10)).to_csv("table.csv")
    python("-c", BARE, "fairssl", "audit", "table.csv", "--html", "report.html")
    assert fairssl.__version__ in Path("report.html").read_text(encoding="utf-8")


def test_a_bare_checkout_rehearses_the_gpu_s_tests():
    tests = [
        ROOT / "tests" / "training" / "test_gpu.py",
        "-k",
        "not resumed or (gpu-uda and bfloat16)",
    ]
    options = ["--gpu=cpu", "-pno:cacheprovider", "-q"]
    printed = python("-c", BARE, "pytest", *tests, *options, PYTEST_DISABLE_PLUGIN_AUTOLOAD="1")
    assert "8 passed" in printed
