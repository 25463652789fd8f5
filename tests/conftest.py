import hypothesis
import matplotlib
import matplotlib.pyplot as plt
import pytest

import fairssl

matplotlib.use("agg")
hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """Each test starts in an empty folder, with an empty data folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("FAIRSSL_DATA", str(tmp_path / "data"))
    yield
    plt.close("all")


@pytest.fixture(scope="session")
def digits():
    return fairssl.load_dataset("digits")


@pytest.fixture(scope="session")
def synthetic():
    return fairssl.load_dataset("synthetic")


@pytest.fixture
def no_training(monkeypatch):
    """Fail the test if a model starts to train."""
    monkeypatch.setattr(
        "fairssl.experiments.fitting.train", lambda *_, **__: pytest.fail("training started")
    )
