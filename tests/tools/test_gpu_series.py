"""The series of runs for a GPU, rehearsed on a made-up copy of CIFAR-10."""

from pathlib import Path

import pytest

import fairssl
from benchmarks import gpu_series
from tests.datasets.test_cifar import made_up, save

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore:This copy|The .* kept no")]


def test_a_rehearsal_tunes_and_records_and_does_nothing_twice(tmp_path, monkeypatch):
    save(tmp_path, "cifar10", made_up(10, train=40, side=8))
    monkeypatch.setattr("sys.argv", ["series", "tune", "record", "--rehearse", "--device=cpu"])
    gpu_series.main()
    folder = Path("runs/gpu-series/rehearsal")
    lines = (folder / "tuning.txt").read_text().splitlines()
    assert len(lines) == sum(map(len, gpu_series.CANDIDATES.values()))
    assert all("by group" in line for line in lines)
    for name in gpu_series.SEEDS:
        assert set(fairssl.load_record(folder / name)["method"]) == {"uda", "mixmatch"}

    monkeypatch.setattr("fairssl.experiments.fitting.train", None)
    gpu_series.main()
    assert (folder / "tuning.txt").read_text().splitlines() == lines
