"""`load_record`: a record's parts, as tables."""

import atexit
import json
import shutil
import tarfile
import warnings
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

import numpy as np
import pandas as pd

from fairssl.datasets.dataset import implies_labels
from fairssl.errors import InputError, check_names, unknown_name
from fairssl.experiments.records import REDO, fit_path, read_examples, read_fit, read_index
from fairssl.inputs.columns import SETTING_COLUMNS
from fairssl.inputs.roles import CLUSTER, as_list
from fairssl.storage import read_arrays

SHIPPED = Path(__file__).parents[1] / "records"
SETTINGS = ["seed", *SETTING_COLUMNS]

Arrays = dict[str, np.ndarray]


@dataclass(frozen=True)
class Stored:
    """One finished comparison, with what is needed to read it."""

    classes: pd.Index
    groups: pd.Index
    identities: list[str] | None  # of each group
    examples: Arrays
    fits: dict[str, Arrays]  # "baseline", "semi" and "ideal"
    altered: bool


def load_record(
    name: str | Path, part: str | None = None, *, only: Mapping[str, Any] | None = None
) -> pd.DataFrame:
    """Load what the models of a finished or partly finished run did.

    Parameters
    ----------
    name
        A shipped record, such as ``"cifar10"``, or the output folder of
        `fairssl.compare` or ``fairssl run``. A `Path` is always a folder.
    part
        ``"predictions"`` (the default), ``"validation"``, ``"history"``,
        ``"pseudo_labels"``, ``"splits"`` or ``"provenance"``. A summary, such as
        ``"adult"``, has parts of its own, and the first of those below is its default.
    only
        Load part of a large record: the comparisons with this ``method``, ``n_labeled``,
        ``treatment`` or ``seed``, as in ``{"method": "uda", "n_labeled": [35, 70]}``.

    Returns
    -------
    pandas.DataFrame
        Except in a summary, every part has the columns ``seed``, ``method``,
        ``n_labeled`` and ``treatment``. A baseline or ideal model that several
        methods share appears under each, so one query selects a whole comparison.
        A partly finished record loads with a warning.

    Notes
    -----
    These are the other columns of each part. Accuracies and shares are fractions.

    - ``predictions``: ``example``, ``label``, ``group``, and the answers of ``baseline``,
      ``semi`` and ``ideal``. With two classes, ``baseline_score`` and so on give the
      probability of the second. ``identity``, ``teacher`` and ``example_cluster`` are there if
      the data have them. The intervals of `benefit_ratio` then count the clusters.
    - ``validation``: ``group``, its size ``n``, and the accuracy of each of the three models.
    - ``history``: ``model``, ``step``, ``group``, ``accuracy``, and the pseudo-labels since the
      step before: ``seen``, ``kept``, ``wrong``, ``kept_share`` and ``error``, which is
      ``wrong / kept``. Only a kept one counts as wrong, and an example counts at every draw.
    - ``pseudo_labels``: ``step``, the class named as ``pseudo_label``, ``kept`` and ``wrong``.
    - ``splits``: ``group``, ``labeled`` and ``unlabeled``.
    - ``provenance``: ``model``, ``settings``, ``versions``, ``device``, ``hardware``,
      ``precision``, ``cpu_seconds``, ``wall_seconds``, whether it was an ``oracle`` that read
      groups which give the labels away, and any alternative that was ``chosen``. ``altered``
      marks a copy of CIFAR that differs from the book's, such as a compressed one.

    A summary has a ``provenance`` too, after these parts:

    - ``scores`` (Adult, COMPAS): the ``count`` of people by ``sex``, ``race``, ``label`` and
      ``score``. Adult's also has the ``part``, which is ``holdout`` or ``test``.
    - ``classifiers`` (Adult): the expected ``TP``, ``FN``, ``FP`` and ``TN`` of each held-out
      ``group``, by ``attribute``, ``definition``, ``classifier`` and ``setting``.
    - ``accuracies`` (the paper's logs), by ``method``, ``n_labeled`` (0 for an ideal model),
      ``model``, ``run``, coarse ``label`` and fine ``group``. ``at_end`` is the mean of a run's
      last ten evaluations, and ``at_peak`` of the four around its best. ``as_published``
      follows the authors' script: the peak for UDA's SSL and ideal runs, and otherwise the end.
    - ``validation`` and ``predictions`` (simple classifiers): the accuracy, and any test answers,
      of ``logistic_regression`` and ``nearest_mean``, by ``seed`` and ``n_labeled``.
    """
    folder = find_record(name)
    index = read_index(folder)
    stored = index.get("parts")  # a summary's are stored whole, and an experiment's are worked out
    names = [*stored, "provenance"] if stored else list(PARTS)
    part = names[0] if part is None else part
    if part not in names:
        raise unknown_name("part", part, names)
    if not stored:
        return from_fits(folder, index | {"comparisons": selected(index, only or {})}, part)
    if only:
        raise InputError(f"{name} is a summary, so `only` has nothing to pick.")
    if part == "provenance":
        return pd.DataFrame([{"settings": index["recipe"], **index["provenance"]}])
    return pd.DataFrame(read_arrays(folder / f"{part}.npz", stored[part], REDO))


def selected(index: dict[str, Any], only: Mapping[str, Any]) -> list[dict[str, Any]]:
    """The comparisons that have one of the values that `only` gives for each setting."""
    if not isinstance(only, Mapping):
        raise InputError('`only` names settings and their values, as in {"method": "uda"}.')
    check_names("key of `only`", only, SETTINGS)
    entries = index["comparisons"]
    for setting, values in only.items():
        known = dict.fromkeys(entry[setting] for entry in entries)
        check_names(setting, wanted := as_list(values) or [values], list(known))
        entries = [entry for entry in entries if entry[setting] in wanted]
    return entries


def finished_in(folder: Path, entries: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """The comparisons whose three models are stored. A warning says if some are not."""
    finished = [
        entry
        for entry in entries
        if all(fit_path(folder, key).exists() for key in entry["fits"].values())
    ]
    if len(finished) < len(entries):
        message = (
            f"{len(finished)} of the {len(entries)} comparisons in {folder} are finished. "
            "Run the recipe again with this folder as its output to complete them."
        )
        if not finished:
            raise InputError(message)
        warnings.warn(message, stacklevel=3)
    return finished


def from_fits(folder: Path, index: dict[str, Any], part: str) -> pd.DataFrame:
    """Work one part out from the comparisons that are finished."""
    examples, finished = read_examples(folder), finished_in(folder, index["comparisons"])
    keys = {key for entry in finished for key in entry["fits"].values()}
    fits = {key: read_fit(folder, key, examples) for key in keys}
    # pandas converts each name once here, and not once for each row.
    classes, groups = (pd.Index(np.array(index[name])) for name in ("classes", "groups"))
    tables, settings = [], []
    for entry in finished:
        models = {model: fits[key] for model, key in entry["fits"].items()}
        setting = {column: entry[column] for column in SETTINGS}
        identities, altered = index.get("identities"), index.get("altered", False)
        comparison = Stored(classes, groups, identities, examples, models, altered)
        for columns in PARTS[part](comparison):
            tables.append(pd.DataFrame(columns))
            settings.append(setting)
    of_row = np.repeat(np.arange(len(tables)), [len(table) for table in tables])
    labels = pd.DataFrame(settings).take(of_row).reset_index(drop=True)
    return pd.concat(tables, ignore_index=True).assign(**labels)


def shipped_records() -> dict[str, Path]:
    """The folder or the archive of each record that comes with the package."""
    return {path.name.removesuffix(".tar.xz"): path for path in sorted(SHIPPED.glob("[a-z]*"))}


def find_record(name: str | Path) -> Path:
    """Return the folder of a shipped record, or the one that was given."""
    if name in (shipped := shipped_records()):
        path = shipped[str(name)]
        return path if path.is_dir() else unpacked(path)
    folder = Path(name).expanduser()
    if folder.name == name and not folder.exists():
        raise unknown_name("record", name, shipped)
    return folder


@cache
def unpacked(path: Path) -> Path:
    """An installed package holds each record as an archive. Its folder lasts until Python ends."""
    atexit.register(shutil.rmtree, folder := mkdtemp(prefix="fairssl-"), ignore_errors=True)
    with tarfile.open(path) as archive:
        archive.extraction_filter = lambda member, _: member  # the files are our own
        archive.extractall(folder)
    return Path(folder)


def predictions(stored: Stored) -> Iterator[dict[str, Any]]:
    """Each test example, with the label that each model gave it."""
    examples, fits = stored.examples, stored.fits.items()
    identity = stored.identities and {"identity": pd.Index(stored.identities)[examples["group"]]}
    yield {
        "example": examples["example"],
        "label": stored.classes[examples["label"]],
        "group": stored.groups[examples["group"]],
        **(identity or {}),
        **{model: stored.classes[fit["predictions"]] for model, fit in fits},
        **{f"{model}_score": fit["scores"] for model, fit in fits if "scores" in fit},
        **({"teacher": stored.classes[examples["teacher"]]} if "teacher" in examples else {}),
        **({CLUSTER: examples["cluster"]} if "cluster" in examples else {}),
    }


def validation(stored: Stored) -> Iterator[dict[str, Any]]:
    """The final validation accuracy of each model, by group."""
    sizes = stored.examples["validation_sizes"]
    accuracies = {model: share(fit["correct"][-1], sizes) for model, fit in stored.fits.items()}
    yield {"group": stored.groups, "n": sizes, **accuracies}


def history(stored: Stored) -> Iterator[dict[str, Any]]:
    """By step and group: validation accuracy, and pseudo-labels since the step before."""
    for model, fit in stored.fits.items():
        none = np.zeros_like(fit["correct"])
        seen, kept, wrong = (
            fit.get(name, none).astype(int).ravel() for name in ("seen", "kept", "wrong")
        )
        yield {
            "model": model,
            **by_step(fit, "group", stored.groups),
            "accuracy": share(fit["correct"], stored.examples["validation_sizes"]).ravel(),
            "seen": seen,
            "kept": kept,
            "wrong": wrong,
            "kept_share": share(kept, seen),
            "error": share(wrong, kept),
        }


def pseudo_labels(stored: Stored) -> Iterator[dict[str, Any]]:
    """By step: how many kept pseudo-labels named each class, and how many wrongly."""
    fit = stored.fits["semi"]
    none = np.zeros((len(fit["step"]), len(stored.classes)))
    counts = {n: fit.get(f"{n}_by_class", none).astype(int).ravel() for n in ("kept", "wrong")}
    yield {**by_step(fit, "pseudo_label", stored.classes), **counts}


def splits(stored: Stored) -> Iterator[dict[str, Any]]:
    """How many examples of each group had a label, and how many had none."""
    fit = stored.fits["semi"]
    yield {"group": stored.groups, "labeled": fit["labeled"], "unlabeled": fit["unlabeled"]}


def provenance(stored: Stored) -> Iterator[dict[str, Any]]:
    """The settings, versions, device and cost of each model, and whether it was an oracle."""
    revealing = implies_labels(stored.examples["group"], stored.examples["label"])
    for model, fit in stored.fits.items():
        facts = json.loads(fit["provenance"].item())
        reads_groups = model == "semi" and reads_unlabeled_groups(facts["settings"])
        facts["oracle"] = revealing and reads_groups
        facts["altered"] = stored.altered
        yield {"model": [model]} | {name: [value] for name, value in facts.items()}


def by_step(fit: Arrays, column: str, names: pd.Index) -> dict[str, np.ndarray]:
    """The two columns that label a flattened (steps, names) array."""
    steps = fit["step"].astype(int)
    return {"step": np.repeat(steps, len(names)), column: np.tile(names, len(steps))}


def share(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    """Divide counts. A share of nothing is missing, not zero."""
    return part / np.where(whole > 0, whole, np.nan)


PARTS: dict[str, Callable[[Stored], Iterator[dict[str, Any]]]] = {
    part.__name__: part
    for part in (predictions, validation, history, pseudo_labels, splits, provenance)
}


def reads_unlabeled_groups(description: dict[str, Any]) -> bool:
    """Whether an SSL model with this description balances its unlabelled batches by group."""
    options = description["settings"] | description.get("treatment", {})
    return "balanced" in options or "balance_unlabeled" in options  # absent when switched off
