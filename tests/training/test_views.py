import numpy as np
import pytest
import torch
from PIL import Image, ImageEnhance, ImageOps
from torch.nn import functional

from fairssl.devices import as_inputs
from fairssl.settings import View
from fairssl.training.views import (
    COLOUR,
    OPERATIONS,
    affine_matrices,
    augment,
    draw_operations,
    warp,
)

PIXELS = np.random.default_rng(0).integers(30, 200, (32, 32, 3), dtype=np.uint8)
IMAGE = as_inputs(torch.tensor(PIXELS[None]))


def views(count, images=IMAGE, **options):
    return augment(images.repeat(count, 1, 1, 1), View(**options), np.random.default_rng(0))


def test_a_view_with_nothing_switched_on_changes_nothing():
    assert torch.equal(views(1), IMAGE)


@pytest.mark.parametrize(
    "options", [{"crop": 4}, {"jitter": 0.2}, {"operations": 3}, {"cutout": 0.5}, {"noise": 0.1}]
)
@pytest.mark.parametrize("channels", [1, 3])
def test_each_image_gets_its_own_draw_and_the_batch_is_not_overwritten(options, channels):
    batch = IMAGE[:, :channels, :, :24].repeat(32, 1, 1, 1)
    before = batch.clone()
    result = augment(batch, View(**options), np.random.default_rng(0))
    assert result.shape == batch.shape
    assert len(result.unique(dim=0)) > 20
    assert torch.equal(batch, before)


def test_crops_reach_every_offset_including_the_last():
    padded = functional.pad(IMAGE, [2] * 4, mode="reflect")
    crops = torch.cat([padded[..., y : y + 32, x : x + 32] for y in range(5) for x in range(5)])
    assert torch.equal(views(400, crop=2).unique(dim=0), crops.unique(dim=0))


def test_half_of_the_images_are_mirrored():
    result = views(1000, flip=True)
    mirrored, same = ((result == each).flatten(1).all(dim=1) for each in (IMAGE.flip(3), IMAGE))
    assert (mirrored ^ same).all()
    assert mirrored.float().mean() == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize("probability", [0.0, 0.5, 1.0])
def test_operations_are_applied_at_the_stated_rate(probability):
    names = draw_operations(50_000, View(probability=probability), np.random.default_rng(0))
    assert len(OPERATIONS) == 14
    for name in OPERATIONS[1:]:
        assert np.mean(names == name) == pytest.approx(probability / 14, abs=0.005)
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
    ours = COLOUR[name](IMAGE, torch.full((1, 1, 1, 1), 0.5))[0].permute(1, 2, 0) * 255
    difference = ours.numpy() - np.asarray(reference(Image.fromarray(PIXELS)))
    assert np.abs(difference[1:-1, 1:-1]).max() < tolerance  # Pillow does not blur the border


def test_equalize_flattens_the_histogram():
    skewed = torch.tensor([0.0, 0.1, 0.2, 0.9]).view(1, 1, 2, 2)
    assert COLOUR["equalize"](skewed, None).flatten().tolist() == pytest.approx(
        [0, 1 / 3, 2 / 3, 1]
    )


@pytest.mark.parametrize("value", [0.0, 0.3, 1.0])
def test_blank_images_stay_finite_and_in_range(value):
    result = views(300, torch.full((1, 3, 8, 8), value), operations=3, cutout=0.5)
    assert result.min() >= -1e-6 and result.max() <= 1 + 1e-6


def test_the_largest_translation_is_three_tenths_of_the_side():
    matrices = affine_matrices(np.array(["translate_x"]), np.array([1.0]))[:, :2]
    moved = warp(torch.ones(1, 1, 10, 10), matrices)
    assert moved[0, 0, 0].tolist() == [1] * 7 + [0.5] * 3


def test_cutout_covers_at_most_its_share_of_the_side():
    covered = (views(300, cutout=0.5) == 0.5).all(dim=1).sum(dim=(1, 2))
    assert 200 < covered.max() <= 16 * 16


def test_warping_agrees_with_torch_s_own_grid():
    matrices = np.eye(2, 3) + np.random.default_rng(0).uniform(-0.3, 0.3, (20, 2, 3))
    images = IMAGE[..., :24].repeat(20, 1, 1, 1)
    grid = functional.affine_grid(torch.tensor(matrices).float(), images.shape, align_corners=False)
    expected = functional.grid_sample(images - 0.5, grid, "nearest", align_corners=False) + 0.5
    assert (warp(images, matrices) != expected).float().mean() < 0.001  # ties between two pixels
