"""Who gains from semi-supervised learning?

The names below, and those that `bounds`, `exercises`, `fact`, `plots`, `settings` and
`training` list in their ``__all__``, are the stable interface. Each is imported at its first
use, since PyTorch, scikit-learn and Matplotlib are slow to load.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from fairssl.release import VERSION as __version__

_HOMES = {
    "aligned.self_training": ["AlignedSelfTraining"],
    "auditing.questions": ["audit", "benefit_ratio", "changes_from", "find_harmed", "plan"],
    "auditing.results": ["Audit", "BenefitRatio"],
    "auditing.simulation": ["simulate"],
    "datasets": ["Dataset", "load_dataset", "load_table"],
    "datasets.arrays": ["from_arrays"],
    "datasets.texts": ["from_texts"],
    "errors": ["InputError"],
    "experiments.compare": ["compare", "run"],
    "experiments.evidence": ["evidence"],
    "experiments.record_tables": ["load_record"],
    "experiments.summaries": ["AdultClassifiers", "SimpleClassifiers"],
    "pretrained.answers": ["zero_shot"],
    "pretrained.embedding": ["embed"],
    "training.methods.distillation": ["Distillation"],
    "training.methods.fixmatch": ["FixMatch"],
    "training.methods.mixmatch": ["MixMatch"],
    "training.methods.mixtext": ["MixText"],
    "training.methods.self_training": ["SelfTraining"],
    "training.methods.supervised": ["Supervised"],
    "training.methods.uda": ["UDA"],
    "training.step": ["Method", "Outcome", "Step"],
    "trials.results": ["Trial"],
    "trials.trial": ["trial"],
}
_HOME_OF = {name: home for home, names in _HOMES.items() for name in names}
_MODULES = ["bounds", "exercises", "fact", "plots", "settings", "training"]
__all__ = sorted([*_HOME_OF, "bounds", "fact"])

if TYPE_CHECKING:  # the same names, for editors and type checkers
    from fairssl import bounds, exercises, fact, plots, settings, training
    from fairssl.aligned.self_training import AlignedSelfTraining
    from fairssl.auditing.questions import audit, benefit_ratio, changes_from, find_harmed, plan
    from fairssl.auditing.results import Audit, BenefitRatio
    from fairssl.auditing.simulation import simulate
    from fairssl.datasets import Dataset, load_dataset, load_table
    from fairssl.datasets.arrays import from_arrays
    from fairssl.datasets.texts import from_texts
    from fairssl.errors import InputError
    from fairssl.experiments.compare import compare, run
    from fairssl.experiments.evidence import evidence
    from fairssl.experiments.record_tables import load_record
    from fairssl.experiments.summaries import AdultClassifiers, SimpleClassifiers
    from fairssl.pretrained.answers import zero_shot
    from fairssl.pretrained.embedding import embed
    from fairssl.training.step import Method, Outcome, Step
    from fairssl.trials.results import Trial
    from fairssl.trials.trial import trial


def __getattr__(name: str) -> Any:
    if name in _HOME_OF:
        return getattr(import_module(f"fairssl.{_HOME_OF[name]}"), name)
    if name in _MODULES:
        return import_module(f"fairssl.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *_HOME_OF, *_MODULES})
