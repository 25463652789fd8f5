"""Everything that a recipe can say about training one model.

An option that is switched off is zero, false or ``None``. A fit's key leaves
such options out, so a new option must be off by default: stored fits then
stay valid.
"""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

Count = Annotated[int, Field(ge=1)]
Fraction = Annotated[float, Field(ge=0, le=1)]
Positive = Annotated[float, Field(gt=0)]
NonNegative = Annotated[float, Field(ge=0)]


class Strict(BaseModel):
    """A table of settings that refuses unknown keys and wrong types."""

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False)


class View(Strict):
    """A random change to an input that should leave its class alone.

    Attributes
    ----------
    crop
        Shift an image by up to this many pixels, reflecting at the border.
    flip
        Mirror half of the images.
    jitter
        Rotate, scale, shear and shift an image by up to this fraction.
    operations
        How many photo operations to draw for each image, with replacement.
    probability
        The chance that a drawn operation is applied.
    magnitude
        The largest strength of an operation; 1 is the published range.
    cutout
        Grey out a square of up to this fraction of the image's side.
    noise
        The standard deviation of Gaussian noise added to every feature.
    """

    crop: Annotated[int, Field(ge=0)] = 0
    flip: bool = False
    jitter: Fraction = 0.0
    operations: Annotated[int, Field(ge=0)] = 0
    probability: Fraction = 1.0
    magnitude: Fraction = 1.0
    cutout: Fraction = 0.0
    noise: NonNegative = 0.0


class Training(Strict):
    """Settings that every method has.

    Attributes
    ----------
    network, widths
        The architecture, and the size of each hidden layer or residual stage.
    weak
        The mild augmentation.
    steps, batch_size
        The number of updates, and of labelled examples in each.
    learning_rate, warmup
        The peak rate, reached after the fraction `warmup` of the steps.
    schedule
        The rate then falls to zero in a straight line, unless this says
        ``"cosine"`` or ``"constant"``.
    momentum
        If it is above zero, SGD with this Nesterov momentum replaces AdamW.
    muon
        If it is above zero, Muon moves the convolutions' kernels, by this many
        times the learning rate.
    weight_decay
        Each step shrinks the kernels by this times the learning rate. Under
        SGD it is an L2 penalty instead.
    average
        The decay of the moving average of weights that is evaluated.
    mirror
        Evaluate each image together with its mirror image, and average the logits.
    evaluations
        How many times the history is written, at even intervals. A checkpoint
        can be saved only then.
    mixed_precision
        Compute the hidden layers in 16 bits, on the devices that are built to.
    compile
        Compile the network, which takes about a minute and needs a C++ compiler.
    """

    network: Literal["mlp", "convnet", "wide-resnet"]
    widths: Annotated[list[Count], Field(min_length=1)]
    weak: View = View()
    steps: Count
    batch_size: Annotated[int, Field(ge=2)]
    learning_rate: Positive
    warmup: Annotated[float, Field(ge=0, lt=1)] = 0.1
    schedule: Literal["cosine", "constant"] | None = None
    momentum: Annotated[float, Field(ge=0, lt=1)] = 0.0
    muon: NonNegative = 0.0
    weight_decay: NonNegative = 0.0
    average: Annotated[float, Field(ge=0, lt=1)] = 0.0
    mirror: bool = False
    evaluations: Count = 10
    mixed_precision: bool = False
    compile: bool = False


class Supervised(Training):
    """Settings of the baseline and of the ideal model.

    Attributes
    ----------
    strong, strong_share
        The harsh augmentation, and the share of each batch that gets it.
    mixup
        Blend pairs of examples with a Beta(mixup, mixup) weight.
    """

    strong: View = View()
    strong_share: Fraction = 0.0
    mixup: NonNegative = 0.0


class SelfTraining(Supervised):
    """Settings of the student in self-training. Its teacher is the baseline.

    Attributes
    ----------
    unlabeled_batch_size
        Unlabelled examples in each step.
    temperature
        Sharpens the teacher's guesses; 0 makes them one-hot.
    """

    unlabeled_batch_size: Annotated[int, Field(ge=2)]
    temperature: NonNegative = 0.0


class MixMatch(Training):
    """Settings of MixMatch.

    Attributes
    ----------
    unlabeled_batch_size, views
        Unlabelled examples in each step, and weak views of each.
    temperature
        Sharpens the average guess.
    mixup
        Blend pairs of examples with a Beta(mixup, mixup) weight.
    unlabeled_weight, ramp
        The weight of the unlabelled loss, reached after the fraction `ramp`
        of the steps.
    """

    unlabeled_batch_size: Annotated[int, Field(ge=2)]
    views: Count = 2
    temperature: NonNegative = 0.5
    mixup: NonNegative = 0.75
    unlabeled_weight: NonNegative = 75.0
    ramp: Fraction = 1.0


class UDA(Training):
    """Settings of UDA.

    Attributes
    ----------
    strong, strong_share
        The harsh augmentation, and the share of the *labelled* batch that gets
        it. Unlabelled examples always do.
    unlabeled_batch_size
        Unlabelled examples in each step.
    temperature, threshold
        Sharpens the guess, which is kept if its unsharpened confidence exceeds
        the threshold.
    unlabeled_weight
        The weight of the unlabelled loss.
    annealing
        The schedule of training signal annealing, if any.
    """

    strong: View = View()
    strong_share: Fraction = 0.0
    unlabeled_batch_size: Annotated[int, Field(ge=2)]
    temperature: NonNegative = 0.4
    threshold: Fraction = 0.8
    unlabeled_weight: NonNegative = 1.0
    annealing: Literal["linear", "exponential", "logarithmic"] | None = None


SETTINGS: dict[str, type[Training]] = {
    "supervised": Supervised,
    "self-training": SelfTraining,
    "mixmatch": MixMatch,
    "uda": UDA,
}

# Raise a method's version whenever its results change for the same settings.
# That retires its stored fits, and no others.
VERSIONS = {"supervised": 1, "self-training": 1, "mixmatch": 1, "uda": 1}
