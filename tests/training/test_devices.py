"""What can be known of the GPU path without a GPU."""

import os
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from torch import nn

import fairssl
from benchmarks.fits import changed, cifar10_fits
from benchmarks.operations import as_on_a_gpu, copies_of, operations_of, steps_of
from fairssl import InputError, devices
from fairssl.experiments import memory
from fairssl.training import networks
from fairssl.training.loop import TrainingData
from tests.helpers import (
    BRIEF,
    brief_compare,
    fits_by_role,
    photos,
    same_weights,
    small,
    train,
    train_in_two_parts,
)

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
    monkeypatch.setattr(devices, "fault_of", lambda _: "")
    assert devices.choose_device("auto", "laptop" if best == "cpu" else "gpu").type == best
    with pytest.raises(InputError, match="'cuda:2' is not available"):
        devices.choose_device("cuda:2")


@pytest.fixture
def too_old(monkeypatch):
    """Two cards. PyTorch has no kernels for those in the list."""
    cards, ones = ["cuda", "cuda:0"], torch.ones

    def on_card(size, device):
        if device in cards:
            raise RuntimeError("CUDA error: no kernel image is available\nFor debugging, consider")
        return ones(size)

    monkeypatch.setattr(devices, "available_devices", lambda: ["cuda", "cuda:0", "cuda:1", "cpu"])
    monkeypatch.setattr(torch, "ones", on_card)
    return cards


def test_auto_passes_over_a_card_without_kernels_and_says_why(too_old):
    with pytest.warns(UserWarning, match="no kernel image is available.*runs on cuda:1"):
        assert devices.choose_device("auto", "gpu") == torch.device("cuda:1")
    too_old.append("cuda:1")
    with pytest.warns(UserWarning, match="runs on cpu"):
        assert devices.choose_device("auto", "laptop") == torch.device("cpu")


@pytest.mark.parametrize(("name", "scale"), [("cuda", "quick"), ("auto", "gpu")])
def test_a_run_that_needs_such_a_card_is_refused(too_old, name, scale):
    too_old.append("cuda:1")
    with pytest.raises(InputError, match="cannot compute on the GPU 'cuda'.*no kernel image"):
        devices.choose_device(name, scale)


@pytest.mark.slow
@pytest.mark.parametrize(("own", "expected"), [(None, ":4096:8"), (":16:8", ":16:8")])
def test_cublas_is_configured_before_any_product_unless_the_reader_did(own, expected):
    name = "CUBLAS_WORKSPACE_CONFIG"
    environment = {key: value for key, value in (os.environ | {name: own}).items() if value}
    code = f"import os, fairssl.devices; print(os.environ[{name!r}])"
    assert subprocess.check_output([sys.executable, "-c", code], env=environment, text=True) == (
        f"{expected}\n"
    )


def test_the_memory_of_a_step_is_its_weights_and_what_the_backward_pass_needs(synthetic):
    fit = changed(fits_by_role("vectors")["baseline"], widths=[100], batch_size=1000)
    features = synthetic.inputs.shape[1]
    weights = (features + 1) * 100 + 101 * 2
    # The inputs, the hidden layer once although two operations keep it, and the loss's two.
    kept = 1000 * (features + 100 + 2 + 2)
    assert memory.memory_of(fit, synthetic, torch.device("cpu")) == 4 * (4 * weights + kept)


@pytest.mark.parametrize("gib", [15, 40])
def test_a_model_that_cannot_fit_stops_the_run_before_anything_trains(
    remarks, monkeypatch, tmp_path, gib
):
    card = SimpleNamespace(total_memory=gib * 2**30)
    monkeypatch.setattr(torch.cuda, "get_device_properties", lambda _: card)
    monkeypatch.setattr(torch.cuda, "get_device_name", lambda _: "card")
    monkeypatch.setattr(
        "fairssl.experiments.running.choose_device", lambda *_: torch.device("cuda")
    )
    monkeypatch.setattr(memory, "memory_of", lambda fit, *_: (26 if fit.role == "uda" else 5) << 30)
    monkeypatch.setattr("fairssl.experiments.running.locked", lambda _: sys.exit("it started"))
    refusal = "uda model needs at least 26 GiB.*this card has 15.*`text.tokens`"
    error, message = (InputError, refusal) if gib < 26 else (SystemExit, "it started")
    with pytest.raises(error, match=message):
        brief_compare(remarks, ["mixtext", "uda"], out="run")
    assert not (tmp_path / "run").exists()


@pytest.mark.slow
@pytest.mark.parametrize("role", ["baseline", "ideal", "mixmatch", "uda"])
def test_a_step_has_under_300_operations_of_fixed_shapes_and_one_copy_from_the_host(role):
    fit = changed(cifar10_fits("gpu")[role], widths=[8] * 6)
    assert 150 < operations_of(fit, torch.bfloat16).total() < 300
    assert copies_of(fit) == 1
    _, first, *others = steps_of(fit, "cpu", 4)
    assert others == [first] * 2


@pytest.mark.parametrize("role", ["uda", "mixmatch"])
def test_a_device_s_own_draws_follow_the_seed_and_resume(role, tmp_path):
    settings = small(role, "gpu", steps=6, evaluations=2, mixed_precision=False)
    with as_on_a_gpu():
        whole, resumed = train_in_two_parts(role, settings, DATA, tmp_path)
        assert same_weights(whole, resumed)
        assert same_weights(whole, train(role, settings, DATA, 0))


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
