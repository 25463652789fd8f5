"""Who gains from semi-supervised learning?

The names below, and those that `fairssl.bounds`, `fairssl.fact`, `fairssl.plots` and
`fairssl.exercises` list, are the stable interface.
"""

from importlib.metadata import version

from fairssl import bounds, fact
from fairssl.auditing.interface import audit
from fairssl.benefit.ratio import benefit_ratio
from fairssl.datasets import Dataset, load_dataset, load_table
from fairssl.datasets.arrays import from_arrays
from fairssl.datasets.texts import from_texts
from fairssl.errors import InputError
from fairssl.experiments.interface import compare, run
from fairssl.experiments.records import load_record

__version__ = version("fairssl")
__all__ = [
    "Dataset",
    "InputError",
    "audit",
    "benefit_ratio",
    "bounds",
    "compare",
    "fact",
    "from_arrays",
    "from_texts",
    "load_dataset",
    "load_record",
    "load_table",
    "run",
]
