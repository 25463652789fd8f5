"""The theory of The Rich Get Richer, as functions.

Each function says whether it is as published or repaired. Several published
bounds do not hold as stated, and are here to be studied. Arguments broadcast as
in NumPy, and no bound is clipped: one above 1 promises nothing.
"""

from fairssl.bounds.examples import LINES, Group, Problem, average_line, best_line, blend, predict
from fairssl.bounds.theorems import (
    benefit_ratio_proxy,
    finite_class_bound,
    held_out_bound,
    hoeffding_margin,
    label_noise,
    noisy_risk_bound,
    published_risk_gap_bounds,
    risk_gap_bounds,
    semi_supervised_bound,
    student_bound,
    supervised_bound,
    vc_bound,
)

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
