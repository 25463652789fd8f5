"""What is refused, and what gets a warning, before a model trains."""

from collections.abc import Iterator

import numpy as np

from fairssl.datasets import Dataset
from fairssl.datasets.splits import Split, draw_split, shortfalls, total
from fairssl.errors import InputError, shortened, shown
from fairssl.experiments.fits import Fit
from fairssl.pretrained.encoder import take_apart
from fairssl.pretrained.tokens import tokenise
from fairssl.settings import Text, Training, View
from fairssl.training.methods import METHODS
from fairssl.training.methods.distillation import METHOD as DISTILLATION
from fairssl.training.treatments import balancing_cautions, check_treatment

SMALLEST_CONVNET_IMAGE = 8  # pixels a side: the network halves it three times
FEWEST_TOKENS = 4


def check_suits(fits: list[Fit], dataset: Dataset) -> None:
    """Refuse a method, a treatment, a network or an augmentation that these inputs cannot take."""
    for fit in fits:
        if fit.method.texts not in (None, dataset.is_text):
            others = [repr(name) for name, each in METHODS.items() if each.texts == dataset.is_text]
            raise InputError(
                f"The inputs of {dataset.name} are {'texts' if dataset.is_text else 'not texts'}, "
                f"so use the method {' or '.join(others)} in place of {fit.method.name!r}."
            )
        if not fit.settings.widths and fit.settings.network != "mlp":
            raise InputError(f"The {fit.settings.network} needs at least one of `widths`.")
        if fit.method == DISTILLATION and dataset.teacher is None:
            raise InputError(
                f"Distillation needs a teacher, and {dataset.name} has none. Give `teacher` to "
                "from_texts or from_arrays, or use fairssl.zero_shot."
            )
        (check_text if dataset.is_text else check_numbers)(fit, dataset)
        check_treatment(fit.treatment, fit.method, fit.settings, dataset)
    if dataset.is_text:  # all fits share the encoder, and it is slow to load
        take_apart(fits[0].settings.text)
        tokenise([""], fits[0].settings.text)


def views_of(settings: Training) -> list[View]:
    """The weak view, and the strong one if the method has it."""
    return [settings.weak, getattr(settings, "strong", View())]


def check_text(fit: Fit, dataset: Dataset) -> None:
    """Check settings for texts."""
    settings, text, views = fit.settings, fit.settings.text, views_of(fit.settings)
    only_words = all(view == View(paraphrase=view.paraphrase) for view in views)
    if settings.network != "transformer" or settings.mirror or not only_words:
        raise InputError(
            f"The inputs of {dataset.name} are texts, so the network must be a transformer, and "
            "`paraphrase` is the only augmentation that applies. Use the text preset."
        )
    if settings.compile:
        raise InputError("A transformer cannot be compiled, since its batches vary in shape.")
    if text.tokens < FEWEST_TOKENS:
        raise InputError(f"`text.tokens` must be at least {FEWEST_TOKENS}, not {text.tokens}.")
    if text.frozen and not text.encoder:
        raise InputError("Only a pretrained encoder can be frozen. Name one in `text.encoder`.")
    sources = dataset.inputs.shape[1] > 1 or text.routes or (text.replaced and text.copies)
    if any(view.paraphrase for view in views) and not sources:
        raise InputError(
            f"A view asks for paraphrases, but {dataset.name} has none. Set `text.replaced` and "
            "`text.copies`, or `text.routes`."
        )


def check_numbers(fit: Fit, dataset: Dataset) -> None:
    """Check settings for images or vectors."""
    settings, shape, views = fit.settings, dataset.inputs.shape[1:], views_of(fit.settings)
    paraphrased = any(view.paraphrase for view in views)
    if settings.network == "transformer" or settings.text != Text() or paraphrased:
        raise InputError(
            f"The inputs of {dataset.name} are not texts, so a transformer, `text` and "
            "`paraphrase` do not apply. Use another preset."
        )
    convolves = settings.network != "mlp" and fit.network is None
    if convolves and (len(shape) == 1 or min(shape[:2]) < SMALLEST_CONVNET_IMAGE):
        raise InputError(
            f"The {settings.network} needs images of at least {SMALLEST_CONVNET_IMAGE} pixels a "
            f"side, but the inputs of {dataset.name} have shape {shape}. "
            "Set network = 'mlp'."
        )
    if settings.mirror and len(shape) == 1:
        raise InputError(f"`mirror` needs images, but the inputs of {dataset.name} are vectors.")
    for view in views:
        if len(shape) == 1 and (
            view.crop or view.flip or view.jitter or view.operations or view.cutout
        ):
            raise InputError(
                f"The inputs of {dataset.name} are vectors, so `noise` and `dropout` are the only "
                "augmentations that apply. Use the vectors preset."
            )


def cautions(fit: Fit, dataset: Dataset) -> list[str]:
    """Refuse a budget that cannot be met, and list what may mislead in one that can."""
    split = draw_split(dataset, fit.n_labeled, fit.seed, fit.n_unlabeled, fit.shares)
    balancing = balancing_cautions(fit.treatment, fit.settings, dataset, split)
    return [*on_shortfalls(fit, dataset, split), *balancing]


def on_shortfalls(fit: Fit, dataset: Dataset, split: Split) -> Iterator[str]:
    """Say which groups fall short of their share."""
    parts = [(fit.n_labeled, split.labeled, split.labeled, "labels")]
    if fit.n_unlabeled:
        parts += [(fit.n_unlabeled, split.unlabeled, np.concatenate(split), "unlabelled examples")]
    for budget, rows, taken, kind in parts:
        if short := shortfalls(dataset, budget, fit.shares, rows, taken):
            given = " and ".join(f"{shown(name)} gives {n:,}" for name, n in short.items())
            yield (
                f"Some groups are too small for their share of {total(budget):,} {kind}: "
                f"{shortened(given, 300)}. The others make up the total."
            )
