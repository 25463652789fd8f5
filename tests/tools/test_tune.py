"""The contributors' tool for trying settings."""

import re

from tools import tune


def test_each_trial_prints_its_validation_accuracy(monkeypatch, capsys):
    trials = ["steps = 1", "steps = 100; mixup = 0.2"]
    monkeypatch.setattr("sys.argv", ["tune", "digits", "baseline", *trials])
    tune.main()
    untrained, trained = map(float, re.findall(r"^([\d.]+)%", capsys.readouterr().out, re.M))
    assert untrained < 50 < trained
