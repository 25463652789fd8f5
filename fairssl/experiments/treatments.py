"""Treatments: changes to an SSL model's training that may share its gains more evenly.

The baseline and the ideal model are never treated, so all of a labelled set's
ratios have one denominator.
"""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Treatment:
    """What one treatment does.

    Attributes
    ----------
    balance_labeled, balance_unlabeled
        Draw those examples from every group equally often.
    rule
        How the pseudo-labels are corrected, if they are.
    by_group, by_cluster
        Correct them within each known group, or each cluster of the baseline's features.
    debiasing_factor
        What the setting ``correction.debiasing`` is multiplied by.
    """

    name: str
    balance_labeled: bool = False
    balance_unlabeled: bool = False
    rule: Literal["align", "thresholds", "debias"] | None = None
    by_group: bool = False
    by_cluster: bool = False
    debiasing_factor: int = 1


UNTREATED = Treatment("none")
TREATMENTS = {
    treatment.name: treatment
    for treatment in (
        UNTREATED,
        Treatment("balance-labeled", balance_labeled=True),
        Treatment("balance-both", balance_labeled=True, balance_unlabeled=True),
        Treatment("align-classes", rule="align"),
        Treatment("align-groups", rule="align", by_group=True),
        Treatment("align-clusters", rule="align", by_cluster=True),
        Treatment("adaptive-thresholds", rule="thresholds"),
        Treatment("debiased-logits", rule="debias"),
        # Chosen on validation data: see the records `cifar10-corrections` and `cifar10-strength`.
        Treatment("fair-pseudo-labels", rule="debias", debiasing_factor=2),
    )
}
