"""The forecast and the time left, on a clock that only work moves."""

import re
from types import SimpleNamespace

import pytest
from torch import nn

import fairssl
from fairssl.experiments import progress
from fairssl.experiments.progress import SECOND, Bar, in_words
from tests.helpers import BRIEF, brief_compare


@pytest.fixture
def clock(monkeypatch):
    """Each example takes a second to go through a network's last layer."""
    clock = SimpleNamespace(now=0.0)

    def work(layer, given):
        if isinstance(layer, nn.Linear) and layer.out_features == 10:
            clock.now += len(given[0])

    monkeypatch.setattr(
        "fairssl.experiments.progress.time", SimpleNamespace(perf_counter=lambda: clock.now)
    )
    monkeypatch.setattr("tqdm.std.time", lambda: clock.now)
    with nn.modules.module.register_module_forward_pre_hook(work):
        yield clock


def test_the_time_left_is_right_although_models_differ_tenfold(digits, clock, monkeypatch, capsys):
    ends, started, advance = [], [], Bar.advance

    def watched(bar, fit, steps):
        advance(bar, fit, steps)
        started.append(bar.start_t)
        ends.append((clock.now, (bar.total - bar.n) / bar.format_dict["rate"]))

    monkeypatch.setattr(Bar, "advance", watched)
    brief = {"steps": 60, "evaluations": 1, "batch_size": 20}
    settings = {role: brief for role in ("baseline", "ideal", "self-training")}
    settings["uda"] = brief | {"unlabeled_batch_size": 200, "threshold": 0.0}
    brief_compare(digits, ["self-training", "uda"], settings=settings, progress=True)

    (hours,) = re.findall(r"will take about (\d+) hours on .*Give `out`", capsys.readouterr().err)
    assert int(hours) == pytest.approx((clock.now - started[0]) / 3600, abs=1)
    ratios = [left / (clock.now - now) for now, left in ends[:-5]]
    assert min(ratios) > 0.5 and max(ratios) < 2


@pytest.mark.parametrize("error", [1 / 2.9, 10])
def test_after_a_minute_the_pace_of_the_run_mends_a_forecast(clock, error):
    bar = Bar({"fit": [(int(SECOND * error), 1000)]}, head_start=60)
    for _ in range(600 if error == 10 else 60):
        clock.now += 1
        bar.advance(SimpleNamespace(key="fit"), 1)
    assert 0.5 < (bar.total - bar.n) / bar.format_dict["rate"] / (1000 - clock.now) < 2
    bar.close()


def test_with_many_jobs_the_longest_model_sets_the_time_left(clock):
    lengths = {"baseline": 100, "ideal": 200, "uda": 1000}
    bar = Bar({key: [(SECOND, steps)] for key, steps in lengths.items()}, 4, head_start=60)
    for second in range(1, 1000):
        clock.now = second
        for key in lengths:
            bar.advance(SimpleNamespace(key=key), 1)
        assert (bar.total - bar.n) / bar.format_dict["rate"] == pytest.approx(1000 - second)
    bar.close()


@pytest.mark.parametrize("name", ["digits", "remarks"])
@pytest.mark.slow
def test_the_forecast_changes_no_result(name, request):
    dataset, methods = request.getfixturevalue(name), ["self-training", "uda"]
    assert brief_compare(dataset, methods, progress=True).equals(brief_compare(dataset, methods))


def test_a_model_that_cannot_be_timed_is_still_trained(digits, monkeypatch):
    monkeypatch.setattr(progress, "seconds_of", lambda *_: 1 / 0)
    assert len(fairssl.compare(digits, n_labeled=30, seeds=1, settings=BRIEF)) == len(digits.test)


def test_times_in_words():
    words = [in_words(60 * minutes) for minutes in (1.2, 14.6, 99, 170, 17_000)]
    assert words == ["a minute", "15 minutes", "99 minutes", "3 hours", "12 days"]
