"""Training the models of an experiment: check everything, then train whatever is missing."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TypeVar

import numpy as np

from fairssl.datasets import Dataset, as_dataset, load_dataset
from fairssl.datasets.splits import draw_version, total
from fairssl.devices import choose_device, device_name
from fairssl.errors import InputError, TrainingError, shortened
from fairssl.experiments.checks import cautions, check_suits
from fairssl.experiments.code_checksum import UNREAD
from fairssl.experiments.fits import Fit, comparisons_of, distinct_fits, network_checksums
from fairssl.experiments.fitting import rehearse
from fairssl.experiments.memory import check_memory
from fairssl.experiments.presets import PLAIN, default_preset, resolve, roles_of, unused_settings
from fairssl.experiments.progress import Bar, bar_for_cluster, bar_here
from fairssl.experiments.recipes import Recipe
from fairssl.experiments.records import (
    find_index,
    fit_path,
    is_stored,
    read_examples,
    read_fit,
    remove_leftovers,
    start_record,
    store_fit,
)
from fairssl.experiments.workers import (
    Ended,
    connect,
    train_in_processes,
    train_in_turn,
    train_on_cluster,
)
from fairssl.pretrained.answers import zero_shot
from fairssl.pretrained.embedding import embed
from fairssl.storage import locked
from fairssl.training.networks import MakeNetwork
from fairssl.training.step import Method
from fairssl.training.treatments import UNTREATED

Result = TypeVar("Result")


def run_experiment(
    recipe: Recipe,
    folder: Path,
    read: Callable[[Path], Result],
    *,
    dataset: str | Path | Dataset | None = None,
    methods: Sequence[Method] = (),
    network: MakeNetwork | None = None,
    device: str = "auto",
    jobs: int = 1,
    scheduler: str | None = None,
    progress: bool = True,
    kept: bool = True,
) -> Result:
    """Make or complete the record of `recipe`, and `read` it before another run can change it.

    `dataset` stands in for the recipe's. `methods` and `network` are a reader's own.
    A folder that is not `kept` is deleted afterwards, so no message promises a resume.
    """
    if type(jobs) is not int or jobs < 1:
        raise InputError(f"`jobs` must be a whole number of at least 1, not {jobs!r}.")
    if scheduler is not None and jobs > 1:
        raise InputError("Give `jobs` or `scheduler`, not both: a cluster uses all its workers.")
    device = device_name(device)
    roles = roles_of(recipe, methods)
    scale = "" if find_index(folder) else recipe.scale  # a complete record needs no GPU
    here = choose_device(device, scale) if scheduler is None else None  # a cluster's workers choose
    if dataset is not None:
        dataset = as_dataset(dataset)
    else:
        # Reading takes minutes, so a mistake in the settings should show first.
        if recipe.encoder:
            resolve(recipe, recipe.preset or "features", roles=roles)
        dataset = dataset_of(recipe, str(here or "auto"), progress)
    settings = resolve(recipe, recipe.preset or default_preset(dataset), not dataset.tuned, roles)
    networks = {}
    if network is not None:
        if plain := [name for grid in recipe.grids for name in grid.methods if name in PLAIN]:
            raise InputError(f"{plain[0]} trains no network, so it cannot use yours.")
        networks = network_checksums(network, recipe, settings["baseline"], dataset)
    comparisons = comparisons_of(recipe, settings, roles, network, networks, draw_version(dataset))
    fits = distinct_fits(comparisons)
    notes = [note for each in comparisons for note in cautions(each.semi, dataset)]
    notes += [f"No model of this run reads `{key}`." for key in unused_settings(recipe, roles)]
    notes += [
        f"Your {part} uses a file, an environment variable or another thing that cannot be checked "
        "for changes, so its models are trained again in every call. Read it beforehand."
        for fit in fits
        for part in ("loss", "network")
        if kept and (fit.checksums.get(part) or "").startswith(UNREAD)
    ]
    if dataset.altered:
        notes.append(
            f"This copy of {dataset.name} differs from the one behind the book's records, so its "
            "results do not compare with theirs. The record says so."
        )
    check_suits(fits, dataset)
    untried = [fit for fit in fits if not fit_path(folder, fit.key).exists()]
    if here and untried:
        check_memory(untried, dataset, choose_device(device, recipe.scale))
    for fit in {(fit.role, fit.treatment): fit for fit in untried if fit.has_own_code}.values():
        rehearse(fit, dataset, here or choose_device("cpu"))
    for note in dict.fromkeys(notes):
        warnings.warn(note, stacklevel=3)

    with ExitStack() as stack:
        client = None if scheduler is None else stack.enter_context(closing(connect(scheduler)))
        stack.enter_context(locked(folder))
        written = recipe.model_dump(exclude_defaults=True) | {"scale": recipe.scale}
        start_record(folder, written, dataset, [each.entry() for each in comparisons])
        examples = read_examples(folder)
        missing = [fit for fit in fits if not is_stored(folder, fit.key, examples)]
        if not (progress and missing):
            bar = Bar({})
        elif here is None:
            bar = bar_for_cluster(missing)
        else:
            bar = bar_here(missing, dataset, here, jobs, folder, kept)
        stack.enter_context(bar)
        if here is None:
            ended = train_on_cluster(
                missing, dataset, device, recipe.scale, folder, bar.advance, client
            )
        elif min(jobs, len(missing)) > 1:
            ended = train_in_processes(missing, dataset, here, folder, bar.advance, jobs)
        else:
            ended = train_in_turn(missing, dataset, here, folder, bar.advance)
        failures = store_all(stack.enter_context(closing(ended)), folder, examples, bar)
        bar.close()

        if failures:
            raise combined_error(failures, len(fits), kept) from failures[0][1]
        for fit in fits:
            remove_leftovers(folder, fit.key)
            warn_of_failure(fit, read_fit(folder, fit.key, examples))
        return read(folder)


def dataset_of(recipe: Recipe, device: str = "auto", progress: bool = True) -> Dataset:
    """Load a recipe's data set, and have its teacher and its encoder read it."""
    dataset = load_dataset(recipe.dataset, sheet=recipe.sheet, encoding=recipe.encoding)
    if recipe.teacher:
        asked = recipe.teacher.model_dump()
        dataset = zero_shot(dataset, **asked, device=device, progress=progress)
    if recipe.encoder:
        options = recipe.model_dump(include={"size", "prefix", "bits"})
        dataset = embed(dataset, recipe.encoder, **options, device=device, progress=progress)
    return dataset


def store_all(
    ended: Iterator[Ended], folder: Path, examples: dict[str, np.ndarray], bar: Bar
) -> list[tuple[Fit, BaseException]]:
    """Store each fit at once, so that an interruption cannot lose it. Return those that failed."""
    failures = []
    for fit, result in ended:
        if isinstance(result, BaseException):
            failures.append((fit, result))
            bar.set_postfix_str(f"{len(failures)} failed, last {fit.role}: {cause(result, 60)}")
        else:
            store_fit(folder, fit.key, result, examples)
    return failures


def combined_error(failures: list[tuple[Fit, BaseException]], count: int, kept: bool) -> Exception:
    """Make one error of all the failures, with a line for each cause."""
    by_cause: dict[str, list[Fit]] = {}
    for fit, error in failures:
        by_cause.setdefault(cause(error, 400), []).append(fit)
    sequel = "Running again trains only those." if kept else "To keep the others, give `out`."
    lines = [f"{len(failures)} of {count} models failed. {sequel}"]
    for text, (first, *others) in by_cause.items():
        lines.append(f"{name_of(first)}{f', and {len(others)} more' if others else ''}: {text}")
    kind = InputError if all(isinstance(e, InputError) for _, e in failures) else TrainingError
    return kind("\n".join(lines))


def cause(error: BaseException, length: int) -> str:
    """Say on one line why a fit stopped."""
    kind = "" if isinstance(error, InputError) else f"{type(error).__name__}: "
    return shortened(f"{kind}{error}", length)


def name_of(fit: Fit) -> str:
    """Tell a fit from the others of its recipe."""
    labels = "" if fit.role == "ideal" else f" with {total(fit.n_labeled):,} labels"
    treated = "" if fit.treatment == UNTREATED else f" and {fit.treatment.name}"
    return f"The {fit.role} model of seed {fit.seed}{labels}{treated}"


def warn_of_failure(fit: Fit, arrays: dict[str, np.ndarray]) -> None:
    """Point out a model that finished without learning as it should."""
    if len(np.unique(arrays["predictions"])) == 1:
        warnings.warn(f"{name_of(fit)} predicts one class for every test example.", stacklevel=4)
    if "kept" in arrays and arrays["seen"].any() and not arrays["kept"].any():
        warnings.warn(
            f"{name_of(fit)} kept no pseudo-label, so it learnt only from the labels. "
            "Lower its threshold, or train for longer.",
            stacklevel=4,
        )
