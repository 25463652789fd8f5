"""What can be known of the GPU path without a GPU."""

import numpy as np
import pytest
import torch
from torch import nn

import fairssl
from fairssl import InputError, devices
from fairssl.training import networks
from fairssl.training.loop import TrainingData
from tests.helpers import BRIEF, brief_compare, photos, small, train

PIXELS, LABELS = photos()
DATA = TrainingData(PIXELS[:30], LABELS[:30], PIXELS[30:], classes=3)


@pytest.fixture
def only_a_cpu(monkeypatch):
    monkeypatch.setattr(devices, "available_devices", lambda: ["cpu"])


@pytest.mark.parametrize(
    ("cuda", "mps", "best"), [(2, True, "cuda"), (0, True, "mps"), (0, False, "cpu")]
)
def test_auto_takes_the_best_device_and_an_absent_one_is_refused(monkeypatch, cuda, mps, best):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: cuda > 0)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: cuda)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: mps)
    assert devices.choose_device("auto", "laptop" if best == "cpu" else "gpu").type == best
    with pytest.raises(InputError, match="'cuda:2' is not available"):
        devices.choose_device("cuda:2")


@pytest.mark.parametrize("scale", ["gpu", "paper"])
def test_a_large_scale_without_a_gpu_stops_before_any_download(only_a_cpu, monkeypatch, scale):
    monkeypatch.setattr("fairssl.datasets.cifar.find", lambda *_: pytest.fail("data were read"))
    advice = f'{scale} scale needs a GPU.*Change runtime type.*device="cpu"'
    with pytest.raises(InputError, match=advice):
        fairssl.run("cifar10", scale=scale)
    with pytest.raises(InputError, match=advice):
        fairssl.compare("cifar10", n_labeled=250, scale=scale)


@pytest.mark.slow
def test_one_can_insist_on_the_cpu_and_a_finished_record_needs_no_gpu(only_a_cpu):
    dataset = fairssl.from_arrays(PIXELS, LABELS)
    options = {"scale": "gpu", "settings": BRIEF | {"widths": [8, 8]}, "out": "run"}
    table = brief_compare(dataset, **options)
    assert table.equals(brief_compare(dataset, device="auto", **options))
    with pytest.raises(InputError, match="needs a GPU"):
        brief_compare(dataset, device="auto", seeds=2, **options)
    assert table.equals(fairssl.load_record("run"))


@pytest.mark.slow
def test_a_step_reads_nothing_back_from_its_device(case):
    # The meta device has shapes but no values, and refuses to mix with CPU tensors.
    options = {"device": "meta", "teacher": case.teacher("meta"), "observe": lambda *_: None}
    narrow = {"widths": [8, 8]} if case.data.labeled.ndim == 4 else {}
    model = train(case.role, case.settings(steps=2, **narrow), case.data, 0, **options)
    assert all(tensor.is_meta for tensor in model.state_dict().values())


@pytest.mark.parametrize("scale", ["gpu", "paper"])
def test_on_mps_batch_norm_never_meets_channels_last(scale, monkeypatch):
    def run():
        layouts = set()

        def note(layer, given):
            if isinstance(layer, nn.BatchNorm2d):
                layouts.add(given[0].is_contiguous())

        with nn.modules.module.register_module_forward_pre_hook(note):
            model = train(
                "mixmatch", small("mixmatch", scale, steps=2, mixed_precision=False), DATA, 0
            )
        return layouts, networks.predict(model, PIXELS)

    layouts, expected = run()
    assert layouts == {False}
    monkeypatch.setattr(networks, "layout_of", lambda _: devices.layout_of(torch.device("mps")))
    layouts, predicted = run()
    assert layouts == {True} and np.allclose(predicted, expected, atol=0.01)


def test_dropout_on_mps_is_seeded_and_the_caller_s_stream_given_back(monkeypatch):
    states = ["the caller's"]
    monkeypatch.setattr(torch.mps, "get_rng_state", lambda device: states[-1])
    monkeypatch.setattr(torch.mps, "set_rng_state", lambda state, device: states.append(state))
    monkeypatch.setattr(torch.mps, "manual_seed", states.append)
    with devices.seeded(7, torch.device("mps")):
        assert states[-1] == 7
    assert states[-1] == "the caller's"


def test_atomic_sums_are_forbidden_only_for_a_while():
    with devices.without_atomic_sums():
        assert torch.are_deterministic_algorithms_enabled()
    assert not torch.are_deterministic_algorithms_enabled()
