"""The optimisers, their schedules and mixed devices."""

import numpy as np
import pytest
import torch
from torch import nn

from benchmarks.operations import as_on_a_gpu
from fairssl import devices
from fairssl.training.loop import Learner
from fairssl.training.muon import Muon, orthogonalise, stacks_of
from fairssl.training.networks import build_network
from fairssl.training.optimizers import build_optimizer, learning_rate
from tests.helpers import small

IMAGES = torch.rand(16, 3, 16, 16, generator=torch.Generator().manual_seed(0))


def learner_with(**changes):
    settings = small("baseline", **changes)
    return Learner(
        *(build_network(settings, IMAGES, 3, seed=0) for _ in range(2)), settings, seed=0
    )


def ones_with_no_gradient(model):
    for parameter in model.parameters():
        nn.init.ones_(parameter)
        parameter.grad = torch.zeros_like(parameter)
    return model


@pytest.mark.parametrize(("momentum", "decay"), [(0.0, 20), (0.9, 20 * 1.9)])
def test_weight_decay_spares_biases_and_batch_norm(momentum, decay):
    # Under SGD the penalty is part of the gradient, so Nesterov's look ahead adds to it.
    model = ones_with_no_gradient(nn.Sequential(nn.Linear(2, 2), nn.BatchNorm1d(2)))
    optimizer = build_optimizer(model, small("baseline", weight_decay=20.0, momentum=momentum))
    optimizer.step()
    shrunk = 1 - decay * optimizer.param_groups[0]["lr"]
    assert [each.mean().item() for each in model.parameters()] == pytest.approx([shrunk, 1, 1, 1])


@pytest.mark.parametrize(
    ("schedule", "falling"),
    [(None, [0.9375, 0.0625]), ("cosine", [0.990393, 0.009607]), ("constant", [1, 1])],
)
def test_the_learning_rate_rises_and_then_follows_its_schedule(schedule, falling):
    settings = small("baseline", steps=10, warmup=0.2, learning_rate=1.0, schedule=schedule)
    rates = [learning_rate(settings, done) for done in (0, 1, 2, 9)]
    assert rates == pytest.approx([0.25, 0.75, *falling], abs=1e-6)


def test_orthogonalising_keeps_the_directions_and_evens_out_their_lengths():
    random = np.random.default_rng(0)
    left, _, right = np.linalg.svd(random.normal(size=(4, 9)), full_matrices=False)
    result = orthogonalise(torch.tensor(left * [20, 5, 2, 1] @ right)).numpy()
    lengths = left.T @ result @ right.T
    np.testing.assert_allclose(lengths, np.diag(np.diag(lengths)), atol=1e-9)
    assert 0.65 < np.diag(lengths).min() < np.diag(lengths).max() < 1.25


@pytest.mark.parametrize("scale", [1e-3, 1e3])
def test_muon_s_step_has_its_stated_length_whatever_the_gradient_s(scale):
    kernel = nn.Parameter(torch.ones(2, 3, 3, 3))
    kernel.grad = torch.zeros_like(kernel)
    kernel.grad[1, 2, 0, 1] = scale
    muon = Muon([kernel], stride=4, weight_decay=2, precision=torch.float32)
    muon.param_groups[0]["lr"] = 0.1
    muon.step()
    expected = torch.full_like(kernel, 0.8)
    expected[1, 2, 0, 1] -= 0.4 * orthogonalise(torch.ones(1, 1)).item()
    torch.testing.assert_close(kernel.data, expected, atol=2e-3, rtol=0)


@pytest.mark.parametrize("muon", [0.0, 5.0])
def test_each_weight_has_exactly_one_optimiser(muon):
    learner = learner_with(muon=muon)
    optimizers = filter(None, [learner.optimizer, learner.muon])
    moved = [id(p) for each in optimizers for group in each.param_groups for p in group["params"]]
    assert sorted(moved) == sorted(map(id, learner.model.parameters()))
    assert (learner.muon is None) == (muon == 0)


@pytest.mark.parametrize(
    ("device", "fast", "expected"),
    [
        ("cpu", True, torch.bfloat16),
        ("cpu", False, torch.float32),
        ("cuda", True, torch.bfloat16),
        ("cuda", False, torch.float16),
        ("mps", True, torch.float32),
    ],
)
def test_sixteen_bits_are_used_only_where_they_are_built_in(monkeypatch, device, fast, expected):
    monkeypatch.setattr(devices, "cpu_has_bfloat16", lambda: fast)
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _: (9, 0) if fast else (7, 5))
    assert devices.precision_of(torch.device(device), mixed=True) == expected
    assert devices.precision_of(torch.device(device), mixed=False) == torch.float32


def test_mixed_precision_rounds_the_hidden_layers_but_not_the_logits(monkeypatch):
    monkeypatch.setattr(devices, "cpu_has_bfloat16", lambda: True)
    exact, mixed = (learner_with(mixed_precision=on).model(IMAGES) for on in (False, True))
    assert 0 < (exact - mixed).abs().max() < 0.02
    assert mixed.dtype == torch.float32 and (mixed != mixed.bfloat16()).any()


def test_sgd_starts_at_rest_even_if_its_first_step_is_skipped():
    learner = learner_with(momentum=0.9)
    learner.scaler = torch.amp.GradScaler("cpu")
    learner.descend(learner.model(IMAGES).sum() * torch.inf)
    buffers = [state["momentum_buffer"] for state in learner.optimizer.state.values()]
    assert buffers and not any(each.any() for each in buffers)


def test_muon_moves_a_gpu_s_padded_stack_as_it_moves_each_kernel_alone():
    def moved():
        torch.manual_seed(0)
        shapes = [(8, 24, 3, 3), (16, 8, 3, 3), (4, 16, 1, 1), (40, 2, 2, 2)]
        kernels = [nn.Parameter(torch.randn(shape)) for shape in shapes]
        muon = Muon(kernels, stride=4, weight_decay=2, precision=torch.float32)
        muon.param_groups[0]["lr"] = 0.1
        for _ in range(3):
            for number, kernel in enumerate(kernels):
                kernel.grad = 10**number * torch.randn_like(kernel)
            muon.step()
        return len(stacks_of(kernels)), kernels

    apart, expected = moved()
    with as_on_a_gpu():
        together, found = moved()
    assert (apart, together) == (4, 1)
    torch.testing.assert_close(found, expected)


def test_small_kernels_are_not_padded_to_the_size_of_a_huge_one():
    shapes = [(2048, 512, 3, 3), *[(64, 64, 3, 3)] * 20]
    stacks = stacks_of([torch.empty(shape, device="meta") for shape in shapes])
    assert list(map(len, stacks)) == [20, 1]
