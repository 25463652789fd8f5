"""The theory of The Rich Get Richer, as functions.

Each function says whether it is as published or repaired. Several published
bounds do not hold as stated, and are here to be studied. Arguments broadcast as
in NumPy, and no bound is clipped: one above 1 promises nothing.
"""

from fairssl.bounds import theorems
from fairssl.bounds.examples import LINES, Group, Problem, average_line, best_line, blend, predict
from fairssl.inputs.bounds import checked

hoeffding_margin = checked(theorems.hoeffding_margin)
supervised_bound = checked(theorems.supervised_bound)
published_risk_gap_bounds = checked(theorems.published_risk_gap_bounds)
label_noise = checked(theorems.label_noise)
noisy_risk_bound = checked(theorems.noisy_risk_bound)
semi_supervised_bound = checked(theorems.semi_supervised_bound)
benefit_ratio_proxy = checked(theorems.benefit_ratio_proxy, labelled="above")
finite_class_bound = checked(theorems.finite_class_bound)
vc_bound = checked(theorems.vc_bound)
held_out_bound = checked(theorems.held_out_bound)
risk_gap_bounds = checked(theorems.risk_gap_bounds)
student_bound = checked(theorems.student_bound, labelled="at least")

__all__ = [
    "Group",
    "LINES",
    "Problem",
    "average_line",
    "benefit_ratio_proxy",
    "best_line",
    "blend",
    "finite_class_bound",
    "held_out_bound",
    "hoeffding_margin",
    "label_noise",
    "noisy_risk_bound",
    "predict",
    "published_risk_gap_bounds",
    "risk_gap_bounds",
    "semi_supervised_bound",
    "student_bound",
    "supervised_bound",
    "vc_bound",
]
