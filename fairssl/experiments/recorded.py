"""Every setting that some records hold, each once, with its three models' answers."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from fairssl.benefit import MODELS
from fairssl.experiments.record_tables import Arrays, find_record, finished_in
from fairssl.experiments.records import read_examples, read_fit, read_index

# What to call a record's task, by the record's name or else by its data set's.
TASKS = {
    "languages": "Languages",
    "languages-others": "Other languages",
    "languages-xlm-r": "Languages, other encoder",
    "cifar100-features": "CIFAR-100, on features",
    "cifar100": "CIFAR-100, on pixels",
    "cifar10": "CIFAR-10",
    "cifar10-gpu": "CIFAR-10, trained longer",
    "bios": "Biographies",
    "bios-teacher": "Biographies, by a teacher",
    "bios-teacher-alone": "Biographies, by a teacher",
    "bios-teacher-labels": "Biographies, teacher and labels",
    "ag_news": "News",
    "digits": "Digits",
    "synthetic": "Synthetic groups",
    "civilcomments": "CivilComments",
    "civilcomments-fine-tuned": "CivilComments, fine-tuned",
    "jigsaw": "Jigsaw",
    "hatexplain": "HateXplain",
    "adult": "Adult",
}


@dataclass(frozen=True, eq=False)
class Setting:
    """One method, budget and treatment on one task, under all of its seeds."""

    names: dict[str, Any]  # task, labels, n_labeled, method, treatment and record
    index: dict[str, Any]  # of its record
    examples: Arrays
    draw: str  # two settings with one draw have the same labelled examples under each seed
    keys: dict[int, dict[str, str]]  # each seed's three fits
    answers: np.ndarray  # [3, seeds, examples]

    def fits(self, *models: str) -> set[str]:
        """The keys of some models' fits, under all seeds."""
        return {each[model] for each in self.keys.values() for model in models}


def settings_in(records: Iterable[str | Path]) -> list[Setting]:
    """List the records' settings in the order of `TASKS`, less any that another one contains."""
    found = [setting for name in records for setting in settings_of(name)]
    kept: list[Setting] = []
    for setting in sorted(found, key=lambda each: -len(each.keys)):
        own = setting.fits(*MODELS)
        if not any(own <= other.fits(*MODELS) for other in kept if other.draw == setting.draw):
            kept.append(setting)
    order = {task: place for place, task in enumerate(TASKS.values())}

    def place(setting: Setting) -> tuple:
        task, labels, *rest = setting.names.values()
        return order.get(task, len(TASKS)), task, labels not in ("even", "random"), labels, *rest

    return sorted(kept, key=place)


def settings_of(name: str | Path) -> Iterator[Setting]:
    """Those of one record. A summary holds no answers, and so has none."""
    folder = find_record(name)
    if "parts" in (index := read_index(folder)):
        return
    examples, entries = read_examples(folder), finished_in(folder, index["comparisons"])
    needed = {key for entry in entries for key in entry["fits"].values()}
    fits = {key: read_fit(folder, key, examples) for key in needed}
    by_setting: dict[tuple, dict[int, dict[str, str]]] = {}
    for entry in entries:
        which = entry["n_labeled"], entry["method"], entry["treatment"]
        by_setting.setdefault(which, {})[entry["seed"]] = entry["fits"]
    task = TASKS.get(str(name)) or TASKS.get(index["dataset"], index["dataset"])
    task += ", altered copy" * index.get("altered", False)
    for (budget, method, treatment), keys in by_setting.items():
        first = fits[next(iter(keys.values()))["baseline"]]
        described = json.loads(first["provenance"].item())["settings"]
        counts, shares = described.get("n_labeled"), described.get("shares")
        names = {"task": task, "labels": dealing(counts, shares), "n_labeled": budget}
        names |= {"method": method, "treatment": treatment, "record": str(name)}
        answers = [[fits[each[model]]["predictions"] for each in keys.values()] for model in MODELS]
        draw = json.dumps([index["fingerprint"], counts, shares])
        yield Setting(names, index, examples, draw, keys, np.array(answers))


def dealing(counts: Any, shares: Any) -> str:
    """Say in a word or two how the labels fell on the groups."""
    if isinstance(counts, dict):
        return "uneven"
    if isinstance(shares, dict):
        return ", ".join(map(str, shares))
    if isinstance(shares, list):
        return ":".join(f"{share:g}" for share in shares)
    return shares or "even"
