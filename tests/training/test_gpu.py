"""The GPU path, on a real GPU. `make gpu-check` runs these."""

import numpy as np
import pytest
import torch

import fairssl
from fairssl.devices import as_inputs, available_devices
from fairssl.settings import View
from fairssl.training.loop import TrainingData
from fairssl.training.networks import predict
from fairssl.training.views import augment
from tests.helpers import (
    brief_compare,
    fits_by_role,
    photos,
    same_weights,
    train,
    train_in_two_parts,
)

GPU = available_devices()[0]
pytestmark = [pytest.mark.gpu, pytest.mark.skipif(GPU == "cpu", reason="needs a GPU")]
needs_cuda = pytest.mark.skipif(GPU != "cuda", reason="needs CUDA")

PIXELS, LABELS = photos(side=32)
DATA = TrainingData(PIXELS[:30], LABELS[:30], PIXELS[30:], classes=3)


@pytest.fixture(params=["bfloat16", "float16"] if GPU == "cuda" else ["float32"])
def precision(request, monkeypatch):
    """Train as a recent card does, and as an older one does."""
    if request.param == "bfloat16" and torch.cuda.get_device_capability() < (8, 0):
        pytest.skip("this card has no bfloat16")
    chosen = getattr(torch, request.param)
    monkeypatch.setattr(
        "fairssl.training.loop.precision_of", lambda _, mixed: chosen if mixed else torch.float32
    )
    return chosen


@needs_cuda
def test_a_step_never_waits_for_the_device(case, precision):
    steps = []

    def forbid_waiting(count):
        steps.append(count)
        torch.cuda.set_sync_debug_mode("error" if len(steps) > 1 else "default")

    settings = case.settings(steps=6, mixed_precision=True)
    options = {"teacher": case.teacher(GPU), "tick": forbid_waiting, "observe": lambda *_: None}
    try:
        model = train(case.role, settings, case.data, 0, device=GPU, **options)
    finally:
        torch.cuda.set_sync_debug_mode("default")
    kernels = [each for each in model.parameters() if each.ndim == 4]
    assert all(each.is_contiguous(memory_format=torch.channels_last) for each in kernels)
    assert getattr(model, "network", model).precision == precision
    assert np.isfinite(predict(model, case.data.labeled)).all()


def test_a_resumed_run_ends_with_the_same_weights(case, precision, tmp_path):
    options = {"device": GPU, "teacher": case.teacher(GPU)}
    parts = train_in_two_parts(case.role, case.settings(steps=8), case.data, tmp_path, **options)
    assert same_weights(*parts)


def test_augmentation_gives_what_it_gives_on_the_cpu():
    view = View(crop=4, flip=True, operations=2, cutout=0.5)
    images = as_inputs(torch.tensor(PIXELS))
    here, there = (augment(images.to(d), view, np.random.default_rng(0)) for d in ("cpu", GPU))
    # A value on a threshold, or halfway between two pixels, may fall on either side.
    assert ((here - there.cpu()).abs() > 1e-4).float().mean() < 0.01


@pytest.mark.parametrize("compiled", [False, pytest.param(True, marks=needs_cuda)])
def test_mixmatch_learns(compiled):
    settings = fits_by_role("photos", scale="gpu")["mixmatch"].settings
    settings = settings.model_copy(update={"steps": 60, "compile": compiled})
    model = train("mixmatch", settings, DATA, 0, device=GPU)
    assert (predict(model, PIXELS).argmax(axis=1) == LABELS).mean() > 0.95


@pytest.mark.parametrize("name", ["digits", "synthetic", "remarks"])
def test_auto_trains_a_record_on_the_gpu(name, request):
    dataset = request.getfixturevalue(name)
    brief_compare(dataset, ["self-training", "uda"], device="auto", out="run", progress=True)
    assert set(fairssl.load_record("run", "provenance")["device"]) == {GPU}
