"""The GPU path, on a real GPU. `make gpu-check` runs these, and ``--gpu=cpu`` rehearses them."""

import numpy as np
import pytest
import torch

import fairssl
from benchmarks.operations import as_on_a_gpu, computing_in
from fairssl.devices import as_inputs, choose_device
from fairssl.settings import View
from fairssl.training.loop import TrainingData
from fairssl.training.networks import predict
from fairssl.training.views import augment
from tests import tiny_models
from tests.helpers import (
    brief_compare,
    fits_by_role,
    photos,
    same_weights,
    train,
    train_in_two_parts,
)

pytestmark = pytest.mark.gpu

PIXELS, LABELS = photos(side=32)
DATA = TrainingData(PIXELS[:30], LABELS[:30], PIXELS[30:], classes=3)


@pytest.fixture(scope="session")
def device(pytestconfig):
    named = pytestconfig.getoption("gpu")
    if (found := choose_device(named or "auto")).type == "cpu" and not named:
        pytest.skip("needs a GPU")
    return found


@pytest.fixture(autouse=True)
def a_gpu_s_way(device):
    with as_on_a_gpu(device):
        yield


@pytest.fixture
def cuda(device):
    if device.type != "cuda":
        pytest.skip("needs CUDA")


@pytest.fixture(params=[torch.bfloat16, torch.float16], ids=str)
def precision(request, device):
    """Train as a recent card does, and as an older one does."""
    if device.type == "mps":
        yield torch.float32
        return
    old = device.type == "cuda" and torch.cuda.get_device_capability(device) < (8, 0)
    if old and request.param == torch.bfloat16:
        pytest.skip("this card has no bfloat16")
    with computing_in(request.param, device):
        yield request.param


def settings_of(case, device, steps):
    """A rehearsal's are narrow, since a CPU emulates float16 slowly."""
    small = {"batch_size": 4, "widths": [4] * len(case.fit.settings.widths)}
    small |= {"unlabeled_batch_size": 4} if case.role != "baseline" else {}
    return case.settings(steps=steps, mixed_precision=True, **small if device.type == "cpu" else {})


def test_a_step_never_waits_for_the_device(cuda, case, precision, device):
    steps = []

    def forbid_waiting(count):
        steps.append(count)
        torch.cuda.set_sync_debug_mode("error" if len(steps) > 1 else "default")

    options = {"teacher": case.teacher(device), "tick": forbid_waiting, "observe": lambda *_: None}
    try:
        model = train(
            case.role, settings_of(case, device, 6), case.data, 0, device=device, **options
        )
    finally:
        torch.cuda.set_sync_debug_mode("default")
    kernels = [each for each in model.parameters() if each.ndim == 4]
    assert all(each.is_contiguous(memory_format=torch.channels_last) for each in kernels)
    assert getattr(model, "network", model).precision == precision


def test_a_resumed_run_ends_with_the_same_finite_weights(case, precision, device, tmp_path):
    settings, teacher = settings_of(case, device, 8), case.teacher(device)
    whole, resumed = train_in_two_parts(
        case.role, settings, case.data, tmp_path, device=device, teacher=teacher
    )
    assert same_weights(whole, resumed)
    assert np.isfinite(predict(whole, case.data.labeled)).all()


def test_augmentation_gives_what_it_gives_on_the_cpu(device):
    view = View(crop=4, flip=True, operations=2, cutout=0.5)
    images = as_inputs(torch.tensor(PIXELS))
    here, there = (augment(images.to(d), view, np.random.default_rng(0)) for d in ("cpu", device))
    # A value on a threshold, or halfway between two pixels, may fall on either side.
    assert ((here - there.cpu()).abs() > 1e-4).float().mean() < 0.01


def accuracy_of(role, device, **changes):
    narrow = {"widths": [8, 8], "batch_size": 8, "unlabeled_batch_size": 8}
    changes |= {"steps": 60} | (narrow if device.type == "cpu" else {})
    settings = fits_by_role("photos", scale="gpu")[role].settings.model_copy(update=changes)
    model = train(role, settings, DATA, 0, device=device)
    return (predict(model, PIXELS).argmax(axis=1) == LABELS).mean()


@pytest.mark.parametrize("role", ["mixmatch", "uda"])
def test_a_method_learns(role, precision, device):
    assert accuracy_of(role, device) > 0.95


def test_a_compiled_network_learns(cuda, device):
    assert accuracy_of("mixmatch", device, compile=True) > 0.95


@pytest.mark.parametrize("name", ["digits", "synthetic", "remarks"])
def test_a_record_is_trained_on_the_device(name, device, request):
    dataset = request.getfixturevalue(name)
    brief_compare(dataset, ["self-training", "uda"], device=str(device), out="run", progress=True)
    assert set(fairssl.load_record("run", "provenance")["device"]) == {device.type}


@pytest.mark.parametrize("kind", ["texts", "ViT", "ResNet"])
def test_features_are_those_of_the_cpu(kind, precision, device, remarks, encoder, monkeypatch):
    pytest.importorskip("sentence_transformers")
    dataset = remarks if kind == "texts" else fairssl.from_arrays(PIXELS, LABELS)
    model = encoder if kind == "texts" else tiny_models.image_encoder("model", kind)
    expected = fairssl.embed(dataset, model, device="cpu", bits=32, progress=False).inputs
    monkeypatch.setenv("FAIRSSL_DATA", "elsewhere")  # or the stored features would serve
    monkeypatch.setattr("fairssl.pretrained.loading.precision_of", lambda *_, **__: precision)
    found = fairssl.embed(dataset, model, device=str(device), progress=False).inputs
    assert np.mean((found * expected).sum(axis=1)) > 0.98  # cosines
