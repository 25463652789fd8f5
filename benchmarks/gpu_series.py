"""The whole series of runs on a GPU: check it, time it, tune on validation data, and record.

python -m benchmarks.gpu_series [STAGE ...] [--out FOLDER] [--jobs JOBS]
python -m benchmarks.gpu_series --rehearse   # on a CPU, with narrow networks and a few steps

The stages are check, speed, tune and record, and the last two need CIFAR-10. Run it again to go
on where it stopped. `record` runs the shipped recipes, so first put into them what `tune` found.
"""

import argparse
import multiprocessing
import subprocess
import sys
from argparse import Namespace
from functools import cache
from pathlib import Path

import torch

from benchmarks.fits import changed, shipped_recipe
from fairssl import InputError, load_dataset, load_record
from fairssl.devices import choose_device
from fairssl.experiments.fits import Fit
from fairssl.experiments.recipes import Recipe, with_seeds
from fairssl.experiments.running import run_experiment
from tools import tune

ROOT = Path(__file__).resolve().parents[1]
SEEDS = {"cifar10-gpu": 5, "cifar10-long": 1}
REHEARSED = {"steps": 20, "evaluations": 1}
NARROW = [8] * 6

WIDE = "widths = [128, 128, 256, 256, 512, 512]"
CUTOUT = "strong = { cutout = 0.5 }"
# A first round for each model, as changes to `cifar10-gpu`. Those to a width or a view concern
# all the models, so the baseline and the ideal model try them too.
CANDIDATES = {
    "uda": [
        "",
        "unlabeled_batch_size = 256",
        "unlabeled_batch_size = 256; threshold = 0.6; temperature = 0.6; unlabeled_weight = 2.0",
        f"unlabeled_batch_size = 256; {CUTOUT}",
        f"unlabeled_batch_size = 256; {WIDE}",
    ],
    "mixmatch": [
        "",
        "unlabeled_batch_size = 128",
        "unlabeled_batch_size = 128; temperature = 0.5",
        f"unlabeled_batch_size = 128; {WIDE}",
    ],
    "baseline": ["", "steps = 2500; batch_size = 128", "weight_decay = 1.2", CUTOUT, WIDE],
    "ideal": ["", "batch_size = 512", "batch_size = 512; strong_share = 0.5", WIDE],
}

dataset_of = cache(load_dataset)


def recipe_of(name: str, rehearse: bool) -> Recipe:
    """A shipped recipe, or a moment of it."""
    recipe = shipped_recipe(name)
    if not rehearse:
        return recipe
    roles = ["baseline", "ideal", *recipe.methods]
    changes = {role: recipe.gpu.get(role, {}) | REHEARSED for role in roles}
    return recipe.model_copy(update={"gpu": recipe.gpu | changes | {"widths": NARROW}})


def report(name: str, command: list[str], options: Namespace) -> None:
    """Run a benchmark and keep what it prints, unless it has passed before."""
    if not (path := options.out / f"{name}.txt").exists():
        call = [sys.executable, "-m", *command, f"--device={options.device}"]
        with (unfinished := path.with_suffix(".unfinished.txt")).open("w") as file:
            status = subprocess.run(call, cwd=ROOT, stdout=file, stderr=file).returncode
        if status:
            sys.exit(f"{unfinished.read_text()}\nThe stage {name} failed.")
        unfinished.replace(path)
    print(path.read_text(), flush=True)


def check(options: Namespace) -> None:
    """Run `make gpu-check`."""
    report("check", ["benchmarks.gpu"], options)


def speed(options: Namespace) -> None:
    """Measure images a second."""
    report("speed", ["benchmarks.gpu_speed", *["--steps=1"] * options.rehearse], options)


def scored(task: tuple[str, Fit, torch.device]) -> str:
    """One candidate's line. One that diverges is a result too."""
    name, fit, device = task
    try:
        return f"{tune.score([fit], dataset_of('cifar10'), device)}  {name}"
    except InputError as error:
        return f"{error}  {name}"


def try_candidates(options: Namespace) -> None:
    """Train each candidate that has no line yet, under a seed that no record uses."""
    recipe = with_seeds(shipped_recipe("cifar10-gpu"), [tune.SEED])
    (path := options.out / "tuning.txt").touch()
    tasks = []
    for role, candidates in CANDIDATES.items():
        for candidate in candidates:
            (fit,) = tune.fits_of(recipe, dataset_of("cifar10"), role, candidate)
            if options.rehearse:
                fit = changed(fit, widths=NARROW, **REHEARSED)
            tasks.append((f"{fit.key}  {candidate}", fit, options.device))
    done = path.read_text()
    with multiprocessing.get_context("spawn").Pool(options.jobs) as pool:
        for line in pool.imap_unordered(scored, [t for t in tasks if f"{t[0]}\n" not in done]):
            with path.open("a") as file:
                print(line, file=file)
    print(path.read_text(), flush=True)


def record(options: Namespace) -> None:
    """Train both records, and print their test accuracies."""
    for name, seeds in SEEDS.items():
        recipe = recipe_of(name, options.rehearse)
        recipe = with_seeds(recipe, 1 if options.rehearse else max(seeds, len(recipe.seeds)))
        table = run_experiment(
            recipe, options.out / name, load_record, device=str(options.device), jobs=options.jobs
        )
        right = table[["baseline", "semi", "ideal"]].eq(table["label"], axis=0)
        print(name, right.groupby([table["method"], table["seed"]]).mean(), sep="\n", flush=True)


STAGES = {"check": check, "speed": speed, "tune": try_candidates, "record": record}


def main() -> None:
    """Run the stages in order."""
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("stages", nargs="*", metavar="STAGE")
    parser.add_argument("--out", type=Path, default=Path("runs/gpu-series"))
    parser.add_argument("--device", default="auto")
    parser.add_argument("--jobs", type=int, default=1, help="models to train at once")
    parser.add_argument("--rehearse", action="store_true")
    options = parser.parse_args()
    if unknown := set(options.stages) - set(STAGES):
        parser.error(f"there is no stage {unknown.pop()!r}")
    options.out /= "rehearsal" * options.rehearse  # so that it never passes for the real thing
    try:
        options.device = choose_device(options.device, "" if options.rehearse else "gpu")
        options.out.mkdir(parents=True, exist_ok=True)
        for name, stage in STAGES.items():
            if name in (options.stages or STAGES):
                print(f"== {name}", flush=True)
                stage(options)
    except InputError as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit(f"\nStopped. The same command goes on from {options.out}.")


if __name__ == "__main__":
    main()
