"""Refusing, before any training, the settings that a data set cannot take."""

from fairssl.datasets import Dataset
from fairssl.datasets.dataset import implies_labels
from fairssl.errors import InputError, unknown_name
from fairssl.experiments.plan import Fit
from fairssl.settings import FixMatch, Text, Training, View
from fairssl.text.layers import take_apart
from fairssl.text.tokens import tokenise

SMALLEST_CONVNET_IMAGE = 8  # pixels a side: the network halves it three times
FEWEST_TOKENS = 4


def check_suits(fits: list[Fit], dataset: Dataset) -> None:
    """Refuse a method, a treatment, a network or an augmentation that these inputs cannot take."""
    for fit in fits:
        if fit.method == ("mixmatch" if dataset.is_text else "mixtext"):
            kind, other = ("texts", "mixtext") if dataset.is_text else ("not texts", "mixmatch")
            raise InputError(
                f"The inputs of {dataset.name} are {kind}, so use the method {other!r} in place "
                f"of {fit.method!r}."
            )
        (check_text if dataset.is_text else check_numbers)(fit.settings, dataset)
        check_treatment(fit, dataset)
    if dataset.is_text:  # all fits share the encoder, and it is slow to load
        take_apart(fits[0].settings.text)
        tokenise([""], fits[0].settings.text)


def check_treatment(fit: Fit, dataset: Dataset) -> None:
    """Refuse a treatment that would do nothing, or would read the hidden labels."""
    treatment, name = fit.treatment, fit.treatment.name
    if treatment.balance_labeled and fit.settings.balanced:
        raise InputError(
            f"{name} would change nothing, since `balanced` already draws from every group "
            "equally often. Set balanced = false."
        )
    if treatment.rule == "thresholds" and not isinstance(fit.settings, FixMatch):
        raise InputError(
            f"{name} needs the method 'uda' or 'fixmatch', not {fit.method!r}. "
            "The other treatments work with every method."
        )
    if treatment.by_group and implies_labels(dataset.known_groups(), dataset.labels):
        raise InputError(
            f"Each group of {dataset.name} has a single class, so {name} would give the model "
            "the hidden labels. Use align-classes."
        )
    if prior := fit.settings.correction.prior:
        if treatment.by_cluster:
            raise InputError(
                f"{name} takes each cluster's own prior from the baseline, so it would ignore "
                "`correction.prior`. Leave that out."
            )
        classes = [str(each) for each in dataset.class_names]
        if unknown := [each for each in prior if each not in classes]:
            raise unknown_name("class", unknown[0], classes)
        if treatment.rule and (missing := [each for each in classes if each not in prior]):
            raise InputError(f"The prior must name every class, but {missing[0]!r} has no share.")


def views_of(settings: Training) -> list[View]:
    """The weak view, and the strong one if the method has it."""
    return [settings.weak, getattr(settings, "strong", View())]


def check_text(settings: Training, dataset: Dataset) -> None:
    """Check settings for texts."""
    text, views = settings.text, views_of(settings)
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


def check_numbers(settings: Training, dataset: Dataset) -> None:
    """Check settings for images or vectors."""
    shape, views = dataset.inputs.shape[1:], views_of(settings)
    paraphrased = any(view.paraphrase for view in views)
    if settings.network == "transformer" or settings.text != Text() or paraphrased:
        raise InputError(
            f"The inputs of {dataset.name} are not texts, so a transformer, `text` and "
            "`paraphrase` do not apply. Use another preset."
        )
    if settings.network != "mlp" and (len(shape) == 1 or min(shape[:2]) < SMALLEST_CONVNET_IMAGE):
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
                f"The inputs of {dataset.name} are vectors, so `noise` is the only augmentation "
                "that applies. Use the vectors preset."
            )
