"""The benefit ratio and its statistics, on clean arrays. Start at `ratio.py`."""

CONFIDENCE = 0.95  # of every interval in the package
MODELS = ["baseline", "semi", "ideal"]  # the order of the last axis of every array of accuracies
EVERYBODY = "everybody together"  # all groups as one
