"""The GPU path, on a real CUDA device: pytest -m gpu"""

import numpy as np
import pytest
import torch

import fairssl
from fairssl.settings import View
from fairssl.training.devices import as_inputs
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

pytestmark = [
    pytest.mark.gpu,
    pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device"),
]

PIXELS, LABELS = photos(side=32)
DATA = TrainingData(PIXELS[:30], LABELS[:30], PIXELS[30:], classes=3)
SCALES = ["laptop", "gpu", "paper"]


@pytest.fixture(params=["bfloat16", "float16"])
def precision(request, monkeypatch):
    """Train as a recent card does, and as an older one does."""
    if request.param == "float16":
        monkeypatch.setattr(
            "fairssl.training.loop.precision_of", lambda device, mixed: torch.float16
        )
    elif torch.cuda.get_device_capability() < (8, 0):
        pytest.skip("this card has no bfloat16")
    return getattr(torch, request.param)


def settings_of(role, scale, **changes):
    settings = fits_by_role("photos", scale=scale)[role].settings
    return settings.model_copy(update={"evaluations": 2, "compile": False} | changes)


@pytest.mark.parametrize("scale", SCALES)
@pytest.mark.parametrize("role", ["baseline", "self-training", "mixmatch", "uda", "fixmatch"])
def test_a_step_never_waits_for_the_device(role, scale, precision):
    teacher = train("baseline", settings_of("baseline", scale, steps=1), DATA, 0, device="cuda")
    steps = []

    def forbid_waiting(count):
        steps.append(count)
        torch.cuda.set_sync_debug_mode("error" if len(steps) > 1 else "default")

    settings = settings_of(role, scale, steps=6, mixed_precision=True)
    options = {"teacher": teacher, "tick": forbid_waiting, "observe": lambda *_: None}
    try:
        model = train(role, settings, DATA, 0, device="cuda", **options)
    finally:
        torch.cuda.set_sync_debug_mode("default")
    kernels = [each for each in model.parameters() if each.ndim == 4]
    assert all(each.is_contiguous(memory_format=torch.channels_last) for each in kernels)
    assert getattr(model, "network", model).precision == precision
    assert np.isfinite(predict(model, PIXELS)).all()


@pytest.mark.parametrize("scale", SCALES)
@pytest.mark.parametrize("role", ["mixmatch", "uda"])
def test_a_resumed_run_ends_with_the_same_weights(role, scale, precision, tmp_path):
    whole, resumed = train_in_two_parts(
        role, settings_of(role, scale, steps=8), DATA, tmp_path, device="cuda"
    )
    assert same_weights(whole, resumed)


def test_augmentation_gives_what_it_gives_on_the_cpu():
    view = View(crop=4, flip=True, operations=2, cutout=0.5)
    images = as_inputs(torch.tensor(PIXELS))
    here, there = (augment(images.to(d), view, np.random.default_rng(0)) for d in ("cpu", "cuda"))
    # A value on a threshold, or halfway between two pixels, may fall on either side.
    assert ((here - there.cpu()).abs() > 1e-4).float().mean() < 0.01


@pytest.mark.parametrize("compiled", [False, True])
def test_mixmatch_learns(compiled):
    settings = settings_of("mixmatch", "gpu", steps=60, compile=compiled)
    model = train("mixmatch", settings, DATA, 0, device="cuda")
    assert (predict(model, PIXELS).argmax(axis=1) == LABELS).mean() > 0.95


def test_auto_trains_a_record_on_the_gpu(digits):
    brief_compare(digits, ["self-training", "uda"], device="auto", out="run")
    assert set(fairssl.load_record("run", "provenance")["device"]) == {"cuda"}
