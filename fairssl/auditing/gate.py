"""The gate: whether a new model may be released, at a margin of loss that can be borne."""

import pandas as pd

from fairssl.benefit.harm import LARGE
from fairssl.benefit.significance import FEWEST_LOSSES
from fairssl.errors import InputError
from fairssl.reports.findings import Findings, Gate, all_losses, may_have_lost, to_list
from fairssl.reports.terms import listed

ENTRY = ["kind", "key", "name", "gain", "gain_low", "gain_high"]  # of a gate's lists


def gate_of(result: Findings, margin: float) -> Gate:
    """Fail on a clear loss, stay undecided while a large one is possible, and otherwise pass."""
    rows = judged(result, margin)
    rest = rows[~rows["lost"]]
    undecided = may_have_lost(rest, margin + LARGE)
    lists = rows[rows["lost"]], rest[undecided], rest[~undecided & may_have_lost(rest, margin)]
    ends = {"low": "gain_low", "high": "gain_high"}
    entries = (to_list(each).rename(columns=ends)[ENTRY] for each in lists)
    return Gate(margin, *(each.to_dict("records") for each in entries))


def judged(result: Findings, margin: float) -> pd.DataFrame:
    """List `all_losses`, or refuse a table in which a loss could not show."""
    rows = result.by_group
    if rows["gain_low"].isna().all() and rows["n"].isna().all():
        raise InputError(
            "No loss can be tested, since there are no intervals. They need each group's test "
            "size, in a column 'n', or more seeds."
        )
    dropped = rows["gain"].isna() & (rows.get("counted", 0) >= FEWEST_LOSSES)
    if result.terms.metric == "precision" and dropped.any():
        raise InputError(
            f"A model no longer selects anybody in {listed(result.named(rows.index[dropped]))}, so "
            "precision cannot show what they lost. Test the recall or the selection rate."
        )
    return all_losses(result, margin)
