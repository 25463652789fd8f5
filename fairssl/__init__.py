"""Who gains from semi-supervised learning?

The names below, and those that `bounds`, `exercises`, `fact`, `plots`, `settings` and
`training` list in their ``__all__``, are the stable interface.
"""

from importlib import import_module
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

from fairssl import bounds, fact
from fairssl.auditing.interface import audit
from fairssl.benefit.changes import changes_from
from fairssl.benefit.ratio import benefit_ratio, plan
from fairssl.benefit.simulation import simulate
from fairssl.benefit.slices import find_harmed
from fairssl.datasets import Dataset, load_dataset, load_table
from fairssl.datasets.arrays import from_arrays
from fairssl.datasets.texts import from_texts
from fairssl.errors import InputError
from fairssl.experiments.compare import compare, run
from fairssl.experiments.record_tables import load_record
from fairssl.experiments.summaries import AdultClassifiers, SimpleClassifiers

if TYPE_CHECKING:
    from fairssl.pretrained.embedding import embed, zero_shot
    from fairssl.training.step import Method, Outcome, Step
    from fairssl.trials.trial import trial

__version__ = version("fairssl")
__all__ = [
    "AdultClassifiers",
    "Dataset",
    "InputError",
    "Method",
    "Outcome",
    "SimpleClassifiers",
    "Step",
    "audit",
    "benefit_ratio",
    "bounds",
    "changes_from",
    "compare",
    "embed",
    "fact",
    "find_harmed",
    "from_arrays",
    "from_texts",
    "load_dataset",
    "load_record",
    "load_table",
    "plan",
    "run",
    "simulate",
    "trial",
    "zero_shot",
]
# These need PyTorch or scikit-learn, which are slow to load, so each is fetched at first use.
_LAZY = {
    "embed": "pretrained.embedding",
    "zero_shot": "pretrained.embedding",
    "Method": "training.step",
    "Outcome": "training.step",
    "Step": "training.step",
    "Distillation": "training.methods.distillation",
    "FixMatch": "training.methods.fixmatch",
    "MixMatch": "training.methods.mixmatch",
    "MixText": "training.methods.mixtext",
    "SelfTraining": "training.methods.self_training",
    "Supervised": "training.methods.supervised",
    "UDA": "training.methods.uda",
    "trial": "trials.trial",
}
__all__ += [name for name in _LAZY if name not in __all__]


def __getattr__(name: str) -> Any:
    if name in _LAZY:
        return getattr(import_module(f"fairssl.{_LAZY[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*globals(), *_LAZY]
