import numpy as np
import pytest
import torch
from PIL import Image, ImageEnhance, ImageOps
from scipy import stats
from torch.nn import functional

from benchmarks.operations import as_on_a_gpu
from fairssl import UDA, InputError, Step
from fairssl.devices import as_inputs
from fairssl.settings import View
from fairssl.training.draws import DeviceDraws, HostDraws
from fairssl.training.photo_operations import OPERATIONS, affine_matrices, operate, warp
from fairssl.training.views import augment, augment_together, mix

CPU = torch.device("cpu")
PIXELS = np.random.default_rng(0).integers(30, 200, (32, 32, 3), dtype=np.uint8)
IMAGE = as_inputs(torch.tensor(PIXELS[None]))
EVERYTHING = View(crop=4, flip=True, jitter=0.1, operations=3, cutout=0.5, noise=0.1, dropout=0.1)


def device_draws():
    draws = DeviceDraws(np.random.default_rng(0), CPU)
    draws.reseed()
    return draws


@pytest.fixture(params=["as on a CPU", "as on a GPU"])
def draws(request):
    if "CPU" in request.param:
        yield HostDraws(np.random.default_rng(0), CPU)
    else:
        with as_on_a_gpu():
            yield device_draws()


@pytest.fixture
def views(draws):
    def made(count, images=IMAGE, **options):
        return augment(images.repeat(count, 1, 1, 1), View(**options), draws)

    return made


def operated(name, images=IMAGE, level=0.5):
    return operate(images, torch.tensor([[OPERATIONS.index(name)]]), torch.tensor([[level]]))


def test_a_view_with_nothing_switched_on_changes_nothing(views):
    assert torch.equal(views(1), IMAGE)


@pytest.mark.parametrize(
    "options", [{"crop": 4}, {"jitter": 0.2}, {"operations": 3}, {"cutout": 0.5}, {"noise": 0.1}]
)
@pytest.mark.parametrize("channels", [1, 3])
def test_each_image_gets_its_own_draw_and_the_batch_is_not_overwritten(options, channels, draws):
    batch = IMAGE[:, :channels, :, :24].repeat(32, 1, 1, 1)
    before = batch.clone()
    result = augment(batch, View(**options), draws)
    assert result.shape == batch.shape
    assert len(result.unique(dim=0)) > 20
    assert torch.equal(batch, before)


def test_crops_reach_every_offset_including_the_last(views):
    padded = functional.pad(IMAGE, [2] * 4, mode="reflect")
    crops = torch.cat([padded[..., y : y + 32, x : x + 32] for y in range(5) for x in range(5)])
    assert torch.equal(views(400, crop=2).unique(dim=0), crops.unique(dim=0))


def test_half_of_the_images_are_mirrored(views):
    result = views(1000, flip=True)
    mirrored, same = ((result == each).flatten(1).all(dim=1) for each in (IMAGE.flip(3), IMAGE))
    assert (mirrored ^ same).all()
    assert mirrored.float().mean() == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize("probability", [0.0, 0.5, 1.0])
def test_operations_are_applied_at_the_stated_rate(probability, views, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("fairssl.training.views.operate", lambda _, drawn, levels: (drawn, levels))
        drawn, levels = views(
            50_000, IMAGE[..., :1, :1], operations=1, probability=probability, magnitude=0.5
        )
    shares = np.bincount(drawn[0], minlength=14) / 50_000
    assert len(OPERATIONS) == 14
    assert shares[1:].tolist() == pytest.approx([probability / 14] * 13, abs=0.005)
    assert np.quantile(levels, [0, 0.25, 1]) == pytest.approx([-0.5, -0.25, 0.5], abs=0.01)
    changed = (views(500, operations=1, probability=probability) != IMAGE).flatten(1).any(dim=1)
    # Identity, and some draws of solarize and posterize, leave this image as it is.
    assert 0.8 * probability <= changed.float().mean() <= probability


@pytest.mark.parametrize(
    ("name", "reference", "tolerance"),
    [
        ("autocontrast", ImageOps.autocontrast, 1.1),
        ("brightness", lambda image: ImageEnhance.Brightness(image).enhance(0.5), 1.1),
        ("colour", lambda image: ImageEnhance.Color(image).enhance(0.5), 1.1),
        ("contrast", lambda image: ImageEnhance.Contrast(image).enhance(0.5), 1.1),
        ("sharpness", lambda image: ImageEnhance.Sharpness(image).enhance(0.5), 1.1),
        ("posterize", lambda image: ImageOps.posterize(image, 6), 0.01),
        ("solarize", lambda image: ImageOps.solarize(image, 128), 0.01),
    ],
)
def test_colour_operations_agree_with_pillow(name, reference, tolerance):
    ours = operated(name)[0].permute(1, 2, 0) * 255
    difference = ours.numpy() - np.asarray(reference(Image.fromarray(PIXELS)))
    assert np.abs(difference[1:-1, 1:-1]).max() < tolerance  # Pillow does not blur the border


def test_equalize_flattens_the_histogram():
    skewed = torch.tensor([0.0, 0.1, 0.2, 0.9]).view(1, 1, 2, 2)
    assert operated("equalize", skewed).flatten().tolist() == pytest.approx([0, 1 / 3, 2 / 3, 1])


@pytest.mark.parametrize("value", [0.0, 0.3, 1.0])
def test_blank_images_stay_finite_and_in_range(value, views):
    result = views(300, torch.full((1, 3, 8, 8), value), operations=3, cutout=0.5)
    assert result.min() >= -1e-6 and result.max() <= 1 + 1e-6


def test_the_largest_translation_is_three_tenths_of_the_side():
    moved = operated("translate_x", torch.ones(1, 1, 10, 10), level=1.0)
    assert moved[0, 0, 0].tolist() == [1] * 7 + [0.5] * 3


def test_cutout_covers_at_most_its_share_of_the_side(views):
    covered = (views(300, cutout=0.5) == 0.5).all(dim=1).sum(dim=(1, 2))
    assert 200 < covered.max() <= 16 * 16


def test_warping_agrees_with_torch_s_own_grid():
    matrices = np.eye(2, 3) + np.random.default_rng(0).uniform(-0.3, 0.3, (20, 2, 3))
    images = IMAGE[..., :24].repeat(20, 1, 1, 1)
    grid = functional.affine_grid(torch.tensor(matrices).float(), images.shape, align_corners=False)
    expected = functional.grid_sample(images - 0.5, grid, "nearest", align_corners=False) + 0.5
    assert (
        warp(images, torch.tensor(matrices)) != expected
    ).float().mean() < 0.001  # ties between two pixels


def test_a_turn_is_a_rotation_by_up_to_thirty_degrees_and_other_operations_move_nothing():
    matrices = affine_matrices(torch.arange(14), torch.ones(14))
    turned = torch.tensor([[0.75**0.5, -0.5, 0], [0.5, 0.75**0.5, 0], [0, 0, 1]])
    torch.testing.assert_close(matrices[OPERATIONS.index("rotate")], turned)
    assert (matrices[: OPERATIONS.index("rotate")] == torch.eye(3)).all()


# These values come from the code that trained the shipped records.
@pytest.mark.parametrize(
    ("options", "checksum", "next_draw"),
    [
        ({"crop": 4, "flip": True}, 2.589, 662),
        ({"jitter": 0.2, "noise": 0.1}, -36.66, 522),
        ({"operations": 2, "probability": 0.7, "magnitude": 0.8}, -70.36, 881),
        ({"cutout": 0.5, "dropout": 0.2}, 63.435, 720),
    ],
)
def test_a_seed_gives_the_views_that_the_records_had(options, checksum, next_draw):
    random = np.random.default_rng(0)
    made = augment(IMAGE.repeat(100, 1, 1, 1), View(**options), random)
    mixed = mix(made, torch.eye(100), 0.75, random)[0].double().flatten()
    assert mixed @ torch.arange(len(mixed)).double().sin() == pytest.approx(checksum, abs=0.01)
    assert random.integers(1000) == next_draw


@pytest.mark.parametrize("channels", [1, 3])
def test_changing_every_image_and_keeping_some_equals_changing_only_those(channels):
    images = torch.rand(300, channels, 12, 9, generator=torch.Generator().manual_seed(0))
    images[::10] = 0.3  # a blank one has no range to stretch
    skipping = augment(images, EVERYTHING, np.random.default_rng(0))
    with as_on_a_gpu():
        torch.testing.assert_close(augment(images, EVERYTHING, np.random.default_rng(0)), skipping)


def test_batches_that_are_augmented_together_each_keep_their_own_view(draws):
    wanted = [View(), View(crop=1), View(flip=True), View(cutout=0.5), View(crop=4, operations=2)]
    parts = [IMAGE.repeat(count, 1, 1, 1) for count in (5, 200, 50, 30, 40)]
    same, cropped, flipped, cut, harsh = augment_together(parts, wanted, draws)
    assert torch.equal(same, parts[0])
    padded = functional.pad(IMAGE, [1] * 4, mode="reflect")
    crops = torch.cat([padded[..., y : y + 32, x : x + 32] for y in range(3) for x in range(3)])
    assert torch.equal(cropped.unique(dim=0), crops.unique(dim=0))
    assert torch.equal(flipped.unique(dim=0), torch.cat([IMAGE, IMAGE.flip(3)]).unique(dim=0))
    assert set(cut[cut != IMAGE].tolist()) == {0.5}
    assert len(harsh.unique(dim=0)) == 40


@pytest.mark.parametrize("on_device", [False, True])
def test_a_step_gives_each_batch_the_view_that_it_names(on_device):
    common = {"network": "mlp", "widths": [], "steps": 1, "learning_rate": 0.1, "batch_size": 2}
    settings = UDA(**common, unlabeled_batch_size=2, strong=View(noise=1.0), strong_share=0.25)
    zeros, draws = torch.zeros(4, 3), device_draws() if on_device else None
    step = Step(None, zeros, zeros, zeros, settings, np.random.default_rng(0), draws=draws)
    made = step.views(("strong", zeros[:2]), ("weak_and_strong", zeros), ("weak", zeros[:3]))
    changed = [each.any(dim=1).tolist() for each in made]
    assert changed == [[True, True], [True, False, False, False], [False] * 3]
    with pytest.raises(InputError, match="'strnog'.*strong"):
        step.views(("strnog", zeros))


@pytest.mark.parametrize("alpha", [0.2, 0.75, 16.0])
def test_mixup_s_weights_follow_the_beta_distribution(alpha, draws):
    deciles = stats.beta.ppf(np.arange(1, 10) / 10, alpha, alpha)
    below = (draws.beta(alpha, 20_000).numpy() < deciles[:, None]).mean(axis=1)
    assert below == pytest.approx(np.arange(1, 10) / 10, abs=0.012)
    order = draws.permutation(50).tolist()
    assert order != sorted(order) == list(range(50))


@pytest.mark.parametrize("span", [range(14), range(3, 10), range(1, 2), range(1000, 1001), (0, 2)])
@pytest.mark.parametrize("largest", [False, True])
def test_a_device_s_most_extreme_draw_stays_in_its_span(span, largest, monkeypatch):
    # A position beyond a table's end would stop the card.
    draws = device_draws()
    monkeypatch.setattr(draws, "uniform", lambda shape: torch.full(shape, largest * (1 - 2**-24)))
    whole = span if isinstance(span, range) else range(*span)
    assert draws.within(((1, (span,)),)).long().item() == whole[-largest]


def test_a_gradient_passes_through_the_views_even_of_a_blank_image(views):
    blank = torch.full((1, 3, 8, 8), 0.3, requires_grad=True)
    views(100, blank, **EVERYTHING.model_dump() | {"jitter": 0.0}).sum().backward()
    assert blank.grad.isfinite().all() and blank.grad.any()
