"""The ``fairssl`` command."""

import argparse
import io
import math
import os
import sys
import warnings
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import fairssl
from fairssl.auditing.results import without_reading_notes
from fairssl.benefit.metrics import METRICS
from fairssl.errors import InputError, TrainingError, printable
from fairssl.experiments import shipped_names
from fairssl.inputs.cells import as_float
from fairssl.inputs.columns import SETTING_COLUMNS


def build_parser() -> argparse.ArgumentParser:
    """Describe the commands and their flags."""
    parser = argparse.ArgumentParser(
        prog="fairssl", description="Who gains from semi-supervised learning?", allow_abbrev=False
    )
    parser.add_argument("--version", action="version", version=f"fairssl {fairssl.__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    add_run(commands)
    add_audit(commands)
    return parser


def add_run(commands: argparse._SubParsersAction) -> None:
    """Describe ``fairssl run``."""
    command = commands.add_parser(
        "run",
        help="train the models of a recipe",
        description="Train the models of a recipe, and print each group's benefit ratio, or "
        "make a summary. "
        "Run it again to complete an interrupted record.",
        allow_abbrev=False,  # a later flag must not break a script's abbreviation
    )
    command.set_defaults(action=run_command)
    command.add_argument("recipe", help=f"a .toml file, or one of: {', '.join(shipped_names())}")
    command.add_argument("--scale", help="quick, laptop, gpu or paper (default: the recipe's)")
    command.add_argument("--seeds", type=int, help="how many seeds (default: the recipe's)")
    command.add_argument(
        "--out", type=Path, help="the record's folder (default: runs/RECIPE-SCALE)"
    )
    command.add_argument(
        "--device", default="auto", help="auto (default), cpu, cuda, cuda:1 or mps"
    )
    command.add_argument("--jobs", type=int, default=1, help="models to train at once (default: 1)")
    command.add_argument(
        "--scheduler", metavar="ADDRESS", help="train on the workers of this Dask scheduler"
    )
    command.add_argument(
        "--encoding", help="the code page of the recipe and its table of texts, if not Unicode"
    )


def add_audit(commands: argparse._SubParsersAction) -> None:
    """Describe ``fairssl audit``. Most flags are arguments of `audit`."""
    command = commands.add_parser(
        "audit",
        help="find who gained from SSL, or from any new model, in a file of predictions",
        description="Print each group's gain and benefit ratio, with intervals and a verdict. "
        "For two classes, add FACT's gaps and frontiers. "
        "Each column is by default the one with its flag's name.",
        allow_abbrev=False,
        argument_default=argparse.SUPPRESS,
    )
    command.set_defaults(action=audit_command)
    command.add_argument("file", help="CSV, TSV, a workbook, Parquet, JSON Lines or Stata")
    for flag, holds in {
        "--label": "the true labels",
        "--group": "the groups; repeat it for intersections",
        "--baseline": "the predictions of the model trained on the labels alone",
        "--semi": "the predictions of the model trained with SSL",
        "--old": "in place of --baseline, for any other change of model",
        "--new": "in place of --semi, likewise",
        "--ideal": "the predictions of the model trained with all labels (optional)",
        "--seed": "which run a row is from (optional)",
        "--example": "which test example a row is about (optional)",
        "--cluster": "which person a row is about, if people have several rows",
        "--weight": "survey weights (used only if named)",
        "--n": "the test sizes, in a table of accuracies (optional)",
        "--baseline-score": "for FACT, the baseline's score for one class (optional)",
        "--semi-score": "for FACT, the same for the SSL model (optional)",
        "--identity": "FACT's groups, if the groups are split by label (one column, optional)",
        "--by": "a setting to report separately, such as the method; can be repeated",
    }.items():
        action = "append" if flag in ("--group", "--by") else "store"
        command.add_argument(flag, action=action, metavar="COL", help=holds)
    command.add_argument("--metric", help=f"one of: {', '.join(METRICS)} (default: accuracy)")
    command.add_argument(
        "--find-harmed", action="store_true", help="search the other columns for slices that lost"
    )
    command.add_argument(
        "--feature", action="append", metavar="COL", help="search only this; can be repeated"
    )
    command.add_argument(
        "--proxy",
        action="append",
        help="an accuracy to assume in place of an ideal model: a number such as 0.95, "
        "a column, or GROUP=0.95 once for each group",
    )
    command.add_argument(
        "--pos-label", metavar="LABEL", help="the positive class, if its name does not say"
    )
    command.add_argument(
        "--no-cluster",
        dest="cluster",
        action="store_false",
        help="take the rows to be independent, although they seem to repeat",
    )
    command.add_argument(
        "--empty-is-wrong", action="store_true", help="count every empty prediction as a wrong one"
    )
    command.add_argument("--no-fact", dest="fact", action="store_false", help="leave FACT out")
    command.add_argument("--sheet", help="which sheet of a workbook to read")
    command.add_argument("--encoding", help="the code page of a text file that is not Unicode")
    command.add_argument("--exact", action="store_true", help="tell 'A' from 'a', and 1 from 1.0")
    command.add_argument("--json", action="store_true", help="print JSON instead of a table")
    command.add_argument("--html", metavar="FILE", help="also write a report with plots")
    command.add_argument(
        "--fail-on-harm",
        type=parse_points,
        metavar="POINTS",
        help="exit with status 3 if a group, a class or a slice clearly lost more, and with 4 if "
        "there are too few examples to tell",
    )


def run_command(arguments: argparse.Namespace) -> int:
    """Carry out ``fairssl run``."""
    folder = fairssl.run(
        arguments.recipe,
        scale=arguments.scale,
        out=arguments.out,
        device=arguments.device,
        jobs=arguments.jobs,
        scheduler=arguments.scheduler,
        encoding=arguments.encoding,
        seeds=arguments.seeds,
    )
    if "semi" in (predictions := fairssl.load_record(folder)):  # which a summary has not
        experiments = predictions.groupby(SETTING_COLUMNS, sort=False)
        for (method, n_labeled, treatment), table in experiments:
            setting = f"{method}, {n_labeled} labels" + f", {treatment}" * (treatment != "none")
            print(f"\n{setting}, mean of {table['seed'].nunique()} seed(s)\n")
            print(fairssl.benefit_ratio(table))
    print(f"\nThe record is in {printable(folder)}")
    return 0


def audit_command(arguments: argparse.Namespace) -> int:
    """Carry out ``fairssl audit``."""
    options = vars(arguments).copy()
    del options["action"]
    file, as_json, html = (options.pop(name, None) for name in ("file", "json", "html"))
    if "feature" in options:
        options["find_harmed"] = options.pop("feature")
    if "proxy" in options:
        options["proxy"] = parse_proxy(options["proxy"])
    result = fairssl.audit(file, **options)
    if html is not None:
        result.to_html(html)
    for note in result.reading_notes:
        say(f"note: {note}")
    print(result.to_json() if as_json else replace(without_reading_notes(result), gate=None))
    if html is not None and not as_json:
        print(f"\nThe report is in {printable(html)}")
    if result.gate is None:
        return 0
    sys.stdout.flush()  # so that in a log the gate comes last
    say(result.gate)
    return result.gate.status


def parse_points(word: str) -> float:
    """Read 2, 2.5, 2,5 or 2% as a fraction."""
    if not 0 <= (points := as_float(word.removesuffix("%"))) < 100:
        raise argparse.ArgumentTypeError(
            f"give percentage points from 0 to below 100, not {word!r}"
        )
    return points / 100


def parse_proxy(words: list[str]) -> float | str | dict[str, float | str]:
    """Read the values of ``--proxy``."""

    def value(word: str) -> float | str:  # 0.95, 0,95 or 95%, or else a column's name
        return word if math.isnan(number := as_float(word)) else number

    if len(words) == 1 and "=" not in words[0]:
        return value(words[0])
    pairs = [word.rpartition("=") for word in words]
    proxy = {group.strip(): value(accuracy) for group, _, accuracy in pairs}
    if "" in proxy or len(proxy) < len(words):
        raise InputError("Give --proxy once, or as GROUP=ACCURACY once for each group.")
    return proxy


def show_warning(message: Warning | str, *_: object, **__: object) -> None:
    """Print a warning without the line of our code that raised it."""
    say(f"warning: {message}")


def say(message: object) -> None:
    """Write to standard error. A message can hold a user's path or name."""
    print(*map(printable, f"fairssl: {message}".split("\n")), sep="\n", file=sys.stderr)


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status."""
    arguments = build_parser().parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # not every terminal has every script
    try:
        with warnings.catch_warnings():
            warnings.showwarning = show_warning
            status = arguments.action(arguments)
        sys.stdout.flush()
    except OSError as error:
        with suppress(OSError):  # or Python would try to write the rest again as it exits
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):  # the reader, such as `head`, has seen enough
            return 141
        say(f"Cannot go on: {error}.")
        return 1
    except InputError as error:
        say(error)
        return 2
    except TrainingError as error:
        say(error)
        return 1
    except KeyboardInterrupt:
        resumes = " The same command resumes the run."
        print(f"\nfairssl: stopped.{resumes * (arguments.action is run_command)}", file=sys.stderr)
        return 130
    return status
