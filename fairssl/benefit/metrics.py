"""The metrics, as data. To add one, add an entry to `METRICS`.

Each is the share of some examples on which a model does well. A row's *outcome* has a bit for
each model: 1 for the baseline, 2 for semi and 4 for the ideal one. The bit says that the model
was right or, for a metric of one class, that it selected the row. The bit 8 then marks a positive.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

# What each outcome says of each model: [outcomes, 3].
RIGHT = np.arange(8)[:, None] >> np.arange(3) & 1 == 1
SELECTED = np.tile(RIGHT, (2, 1))
POSITIVE = np.repeat([[False] * 3, [True] * 3], 8, axis=0)


@dataclass(frozen=True, eq=False)
class Metric:
    """What one metric counts, and how a report speaks of it.

    Attributes
    ----------
    counted, good
        For each outcome and model, whether the row counts, and whether the model did well.
    among, harm
        What counts, and what a loss is there.
    by_class
        Measure each true class, and take their plain mean.
    lower_is_better
        It is reported as the share on which the model does badly.
    """

    name: str
    counted: np.ndarray
    good: np.ndarray
    among: str
    harm: str
    by_class: bool = False
    lower_is_better: bool = False

    @property
    def of_one_class(self) -> bool:
        """Whether it needs to know which class is positive."""
        return len(self.counted) > len(RIGHT)

    @property
    def counts_heads(self) -> bool:
        """Whether both models are judged on the same examples, each of which counts the same."""
        return not self.by_class and bool((self.counted[:, 0] == self.counted[:, 1]).all())

    def reported(self, share: Any) -> Any:
        """Turn a share of good answers into the metric, or back."""
        return 1 - share if self.lower_is_better else share


WRONG = "more wrong answers"
ACCURACY = Metric("accuracy", np.ones_like(RIGHT), RIGHT, "examples", WRONG)
METRICS = {
    "accuracy": ACCURACY,
    "recall": Metric(
        "recall", POSITIVE, SELECTED, "examples that should be selected", "more misses"
    ),
    "false_positive_rate": Metric(
        "false positive rate",
        ~POSITIVE,
        ~SELECTED,
        "examples that should not be selected",
        "more false alarms",
        lower_is_better=True,
    ),
    "precision": Metric("precision", SELECTED, POSITIVE, "examples selected", WRONG),
    "selection_rate": Metric(
        "selection rate", np.ones_like(SELECTED), SELECTED, "examples", "fewer selected"
    ),
    "balanced_accuracy": Metric(
        "balanced accuracy", ACCURACY.counted, RIGHT, "examples of each class", WRONG, by_class=True
    ),
}
