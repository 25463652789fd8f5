"""A reader's own network, through `compare`."""

from functools import partial
from pathlib import Path

import pandas as pd
import pytest
import torch
from torch import nn

import fairssl
from fairssl import InputError, load_record
from tests.helpers import BRIEF, brief_compare, photos, same_weights

SCORES = ["baseline_score", "semi_score", "ideal_score"]


def with_dropout(shape, classes, width=8):
    return nn.Sequential(nn.LazyLinear(width), nn.Dropout(), nn.ReLU(), nn.Linear(width, classes))


@pytest.fixture
def started(monkeypatch):
    """The untrained network, and its average, of each model that trains for all twelve steps."""
    networks, build = [], fairssl.training.loop.build_network

    def spy(settings, *arguments):
        networks.extend([build(settings, *arguments)] * (settings.steps == 12))
        return build(settings, *arguments)

    monkeypatch.setattr("fairssl.training.loop.build_network", spy)
    return networks


def test_all_three_models_start_from_it_and_its_weights_follow_the_seed(synthetic, started):
    table = brief_compare(synthetic, seeds=2, network=with_dropout)
    assert len(started) == 12 and all(isinstance(each[1], nn.Dropout) for each in started)
    assert [same_weights(started[0], each) for each in started] == [True] * 6 + [False] * 6
    torch.manual_seed(5)
    pd.testing.assert_frame_equal(brief_compare(synthetic, seeds=2, network=with_dropout), table)


def test_a_shared_layer_carries_nothing_from_one_model_to_the_next(synthetic, started):
    layer = nn.Linear(20, 2)
    before = layer.weight.clone()
    brief_compare(synthetic, network=lambda shape, classes: layer)
    assert all(torch.equal(each.weight, before) for each in [layer, *started])


class TwoLayers(nn.Module):
    def __init__(self, shape, classes, how="layer"):
        super().__init__()
        self.first, self.last = nn.Linear(*shape, 8), nn.Linear(8, classes)
        self.apply_first = {"layer": self.first.forward, "lambda": lambda x: self.first(x)}.get(how)
        self.listed, self.how = [nn.Linear(*shape, 8)], how

    def forward(self, inputs):
        logits = self.last((self.apply_first or self.listed[0])(inputs))
        return (logits, inputs) if self.how == "two" and self.training else logits


def test_a_function_that_refers_to_the_network_trains_as_a_layer_does(synthetic):
    plain, referring = (
        brief_compare(synthetic, network=partial(TwoLayers, how=how))[SCORES]
        for how in ("layer", "lambda")
    )
    pd.testing.assert_frame_equal(plain, referring)
    with pytest.raises(InputError, match="would never learn"):
        brief_compare(synthetic, network=partial(TwoLayers, how="list"))


def test_a_frozen_layer_that_is_at_rest_stays_so(synthetic, started):
    def make(shape, classes):
        frozen = nn.BatchNorm1d(*shape).requires_grad_(False).eval()
        return nn.Sequential(frozen, nn.Linear(*shape, classes).eval())

    brief_compare(synthetic, network=make)
    assert [layer.training for layer in started[0]] == [False, True]


def test_an_edit_retires_every_fit(synthetic):
    def run(make):
        table = brief_compare(synthetic, network=make, out="run")
        return table[SCORES], {p.name: p.stat().st_mtime_ns for p in Path("run/fits").iterdir()}

    first, stored = run(with_dropout)
    assert run(with_dropout)[1] == stored
    for other in (lambda shape, classes: with_dropout(shape, classes, 9), None):
        assert (run(other)[0] != first).any().all()


def test_new_weights_in_a_file_retire_the_fits(synthetic):
    def make(shape, classes):
        layer = nn.Linear(*shape, classes)
        layer.load_state_dict(torch.load(f"weights-{classes}.pt"))
        return layer

    for count in (3, 6):
        torch.save(nn.Linear(20, 2).state_dict(), "weights-2.pt")
        brief_compare(synthetic, network=make, out="run")
        assert len(list(Path("run/fits").iterdir())) == count


def test_any_module_trains_on_photographs_with_muon_and_a_frozen_layer():
    class Small(nn.Module):
        def __init__(self, shape, classes):
            super().__init__()
            assert shape == (3, 4, 4)
            self.frozen = nn.Conv2d(3, 3, 1).requires_grad_(False)
            self.last = nn.Conv2d(3, classes, 4, bias=False)

        def forward(self, images):
            return self.last(self.frozen(images)).flatten(1)

    data = fairssl.from_arrays(*photos(side=4))
    brief_compare(data, "uda", scale="laptop", network=Small, out="run")
    facts = load_record("run", "provenance")
    assert set(facts["precision"]) == {"float32"}
    assert not any("widths" in each["settings"] for each in facts["settings"])
    with pytest.raises(InputError, match="ends in a torch.nn.Linear"):
        brief_compare(data, "uda", network=Small, treatment="align-clusters")


def test_it_serves_as_a_teacher_and_for_clusters(synthetic):
    options = {"treatment": ["none", "align-clusters"], "network": with_dropout}
    table = brief_compare(synthetic, "self-training", **options)
    assert table.groupby("treatment")["semi_score"].sum().nunique() == 2


@pytest.mark.parametrize(
    ("network", "message"),
    [
        (nn.Linear(20, 2), "must make a new network"),
        ("mlp", r"function of \(shape, classes\)"),
        (lambda: None, r"function of \(shape, classes\)"),
        (lambda *_: [nn.Linear(20, 2)], "not a value of type list"),
        (lambda *_: nn.Linear(19, 2), r"cannot take a batch of shape \(2, 20\)"),
        (lambda *_: nn.Linear(20, 3), r"but gave a tensor of shape \(2, 3\)"),
        (lambda *_: nn.Sequential(nn.Linear(20, 2), nn.Softmax(1)), "not probabilities"),
        (partial(TwoLayers, how="two"), "but gave a value of type tuple"),
        (lambda *_: nn.Linear(20, 2).requires_grad_(False), "no weights that can learn"),
    ],
)
def test_a_wrong_network_is_refused_before_training(synthetic, no_training, network, message):
    with pytest.raises(InputError, match=message):
        brief_compare(synthetic, network=network)


def test_what_it_would_ignore_is_refused(synthetic, remarks, no_training):
    with pytest.raises(InputError, match="`widths` does not apply"):
        brief_compare(synthetic, network=with_dropout, settings=BRIEF | {"widths": [4]})
    with pytest.raises(InputError, match="text.encoder"):
        brief_compare(remarks, "uda", network=with_dropout)
