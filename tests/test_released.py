"""Programs written for a release still run, and what it stored still opens.

Each folder of `tests/released` was made by the release that brought in its format. Never make one
again.
"""

import io
import pickle
import shutil
from pathlib import Path

import pandas as pd
import pytest

import fairssl
from tests.interface import interface

RELEASED = Path(__file__).parent / "released"
STORED = RELEASED / "format-1"


def assert_holds(table, path):
    """A table has all that a CSV file has. It may have gained columns."""
    expected = pd.read_csv(path)
    found = pd.read_csv(io.StringIO(table.to_csv(index=False)))
    pd.testing.assert_frame_equal(found[expected.columns], expected)


def test_the_interface_is_the_listed_one():
    # A line may be added, or gain an optional argument at its end. Any other must break no call.
    assert interface() == (RELEASED / "interface.txt").read_text("utf-8").splitlines()


@pytest.mark.parametrize("path", sorted(STORED.glob("tables/*.csv")), ids=lambda path: path.stem)
def test_a_stored_record_opens_whole(path):
    folder, part = path.stem.split(".")
    assert_holds(fairssl.load_record(STORED / folder, part), path)


@pytest.mark.parametrize("resumed", [False, True])
def test_a_stored_recipe_runs_the_same_experiment(resumed):
    if resumed:
        shutil.copytree(STORED / "run", "out")
    folder = fairssl.run(STORED / "recipe.toml", out="out", device="cpu", progress=False)
    assert_holds(fairssl.load_record(folder, "splits"), STORED / "tables" / "run.splits.csv")
    if resumed:
        for fit in (STORED / "run" / "fits").iterdir():
            assert (folder / "fits" / fit.name).read_bytes() == fit.read_bytes()


def unpickled(name):
    return pickle.loads((RELEASED / "pickles-1" / f"{name}.pickle").read_bytes())


@pytest.mark.filterwarnings("ignore:Trying to unpickle estimator")  # in a later scikit-learn
class TestPickles:
    rows = pd.read_csv(RELEASED / "pickles-1" / "answers.csv")

    @pytest.mark.parametrize(
        ("name", "columns"), [("table", ["size", "kind", "remark"]), ("texts", "remark")]
    )
    def test_a_trial_s_model_predicts_as_it_did(self, name, columns):
        found = unpickled(name).predict_proba(self.rows[columns])[:, 1]
        assert found == pytest.approx(self.rows[name].to_numpy(), abs=1e-5)

    def test_a_post_processor_predicts_and_prints_as_it_did(self):
        model, given = (
            unpickled("post-processor"),
            (self.rows[["size"]].fillna(0), self.rows["kind"]),
        )
        assert model.predict_proba(*given)[:, 1] == pytest.approx(self.rows["post-processor"])
        printed = (RELEASED / "pickles-1" / "solution.txt").read_text("utf-8")
        assert f"{model.solution_!r}\n{model.solution_.tensor!r}\n" == printed
