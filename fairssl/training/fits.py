"""One model to train: what determines it, and whether it suits the data."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from fairssl.datasets import Dataset
from fairssl.datasets.splits import Budget, Shares
from fairssl.errors import InputError
from fairssl.settings import Text, Training, View
from fairssl.storage import key_of
from fairssl.training.encoder import take_apart
from fairssl.training.methods import METHODS, is_own
from fairssl.training.networks import MakeNetwork
from fairssl.training.step import Method
from fairssl.training.tokens import tokenise
from fairssl.training.treatments import UNTREATED, Treatment, check_treatment

SMALLEST_CONVNET_IMAGE = 8  # pixels a side: the network halves it three times
FEWEST_TOKENS = 4


@dataclass(frozen=True)
class Fit:
    """One model to train.

    Attributes
    ----------
    role
        ``"baseline"``, ``"ideal"`` or the name of an SSL method.
    teacher
        The baseline, where it must first label or cluster the unlabelled set.
    network
        Makes a reader's own network, in place of the one that `settings` names.
    checksums
        Of what a name says little about: a reader's ``loss`` or ``network``, and the
        ``folders`` of pretrained models.
    """

    role: str
    method: Method
    settings: Training
    seed: int
    n_labeled: Budget
    n_unlabeled: Budget | None
    shares: Shares = None
    teacher: "Fit | None" = None
    treatment: Treatment = UNTREATED
    network: MakeNetwork | None = None
    checksums: dict[str, Any] = field(default_factory=dict)

    @property
    def steps(self) -> int:
        """All the training steps that it takes, its teacher's included."""
        return self.settings.steps * len(self.trials) + (self.teacher.steps if self.teacher else 0)

    @property
    def trials(self) -> list["Fit"]:
        """The models among which the validation part chooses: itself, and any alternatives."""
        others = [self.settings.under(each) for each in self.settings.alternatives]
        return [self, *(replace(self, settings=each) for each in others)]

    @property
    def has_own_code(self) -> bool:
        """Whether its loss or its network is a reader's."""
        return self.network is not None or is_own(self.method)

    def description(self) -> dict[str, Any]:
        """All that determines the result on given data, less what is switched off."""
        # Models that cannot depend on a count leave it out, and so are shared.
        on_everything = self.role == "ideal" and self.n_unlabeled is None
        unused = {"correction", *(["network", "widths"] if self.network else [])}
        return switched_on(
            {
                "role": self.role,
                "version": self.method.version,
                "settings": self.settings.model_dump(exclude=unused),
                "n_labeled": None if on_everything else self.n_labeled,
                "n_unlabeled": None if self.role == "baseline" else self.n_unlabeled,
                "shares": None if on_everything else self.shares,
                **self.treatment.description(self.settings),
                "teacher": self.teacher and self.teacher.description(),
                **self.checksums,
            }
        ) | {"seed": self.seed}

    @cached_property
    def key(self) -> str:
        """The name under which the result is stored."""
        return key_of(self.description())


def switched_on(values: dict[str, Any]) -> dict[str, Any]:
    """Drop every zero, false, empty or missing value, in nested tables too."""
    nested = {k: switched_on(v) if isinstance(v, dict) else v for k, v in values.items()}
    return {key: value for key, value in nested.items() if value}


def check_suits(fits: list[Fit], dataset: Dataset) -> None:
    """Refuse a method, a treatment, a network or an augmentation that these inputs cannot take."""
    for fit in fits:
        if fit.method.texts not in (None, dataset.is_text):
            others = [repr(name) for name, each in METHODS.items() if each.texts == dataset.is_text]
            raise InputError(
                f"The inputs of {dataset.name} are {'texts' if dataset.is_text else 'not texts'}, "
                f"so use the method {' or '.join(others)} in place of {fit.method.name!r}."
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
                f"The inputs of {dataset.name} are vectors, so `noise` is the only augmentation "
                "that applies. Use the vectors preset."
            )
