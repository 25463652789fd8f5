"""What a recipe can say about training a model. Each method's file adds its own settings.

An option that is switched off is zero, false or ``None``. A fit's key leaves
such options out, so a new option must be off by default: stored fits then
stay valid.
"""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field

__all__ = [
    "Alternative",
    "Correction",
    "Iterated",
    "Plain",
    "SemiSupervised",
    "Spreading",
    "Text",
    "Training",
    "View",
]

RECIPE_FORMAT = 1
ROUNDS, SHARPNESS = 4, 5.0  # of self-training: tuned on the validation parts of six data sets

Count = Annotated[int, Field(ge=1, le=100_000)]
Batch = Annotated[int, Field(ge=2, le=100_000)]
Few = Annotated[int, Field(ge=1, le=100)]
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
    dropout
        The chance that a feature is set to zero. The others are scaled up to make up for it.
    paraphrase
        The chance that a text gives way to one of its paraphrases.
    """

    crop: Annotated[int, Field(ge=0, le=1000)] = 0
    flip: bool = False
    jitter: Fraction = 0.0
    operations: Annotated[int, Field(ge=0, le=100)] = 0
    probability: Fraction = 1.0
    magnitude: Fraction = 1.0
    cutout: Fraction = 0.0
    noise: NonNegative = 0.0
    dropout: Annotated[float, Field(ge=0, lt=1)] = 0.0
    paraphrase: Fraction = 0.0


class Text(Strict):
    """How a transformer reads texts, and where their paraphrases come from.

    Attributes
    ----------
    encoder
        A model's name on the Hugging Face hub, or its folder. With none, a small
        encoder learns from scratch. It must be built like BERT, RoBERTa or DistilBERT.
    tokens
        A text is cut after this many.
    frozen
        How many of the lowest layers do not learn. If any, the embeddings do not either.
        On a CPU they read each text once, and a process keeps up to 2 GB of their output.
    dropout
        Its rate, in the layers that learn.
    mix_after
        Mixup blends hidden states after one of these layers, drawn for each batch.
        Layer 0 is the embeddings. By default it is the last frozen layer.
    replaced, copies
        Make `copies` paraphrases of each text, each with about the fraction
        `replaced` of its words replaced by TF-IDF.
    routes
        Make one paraphrase by back-translation for each of these lists of models.
        A model that needs an instruction is written ``"MODEL | PROMPT"``, as in
        ``"google-t5/t5-small | translate English to German:"``. Translations are sampled
        at temperature 0.9, from a text's first `tokens` tokens, and at most 500.
    """

    encoder: str = ""
    tokens: Annotated[int, Field(ge=0, le=8192)] = 0
    frozen: Annotated[int, Field(ge=0)] = 0
    dropout: Annotated[float, Field(ge=0, lt=1)] = 0.0
    mix_after: list[Annotated[int, Field(ge=0)]] = []
    replaced: Fraction = 0.0
    copies: Annotated[int, Field(ge=0, le=100)] = 0
    routes: list[Annotated[list[str], Field(min_length=1)]] = []


class Correction(Strict):
    """Settings of the treatments that correct pseudo-labels. The others ignore them.

    Attributes
    ----------
    prior
        The relative size of each class, by name, among the unlabelled examples.
        By default, the classes are taken to be mixed as in the labelled set. Under
        ``align-groups`` a network applies a stated prior to every group, so state none if their
        mixes differ.
    decay
        How much of the running mean of the guesses is carried over at each step.
    alignment, debiasing
        The strength of distribution alignment, and of debiased logits.
        ``fair-pseudo-labels`` doubles the second.
    clusters
        How many clusters ``align-clusters`` finds. 0 means five for each class.
    """

    prior: dict[str, Annotated[float, Field(ge=1e-9, le=1e9)]] = {}
    decay: Annotated[float, Field(ge=0, lt=1)] = 0.99
    alignment: NonNegative = 1.0
    debiasing: NonNegative = 0.4
    clusters: Annotated[int, Field(ge=0, le=1000)] = 0


class Alternative(Strict):
    """Another amount of regularization to try.

    Attributes
    ----------
    weight_decay
        In place of the model's own.
    noise
        A factor on the noise of both views.
    """

    weight_decay: NonNegative
    noise: NonNegative = 1.0


class Training(Strict):
    """Settings that every method has.

    Attributes
    ----------
    network, widths
        The architecture, and the size of each hidden layer or residual stage.
        A transformer's `widths` are those of the layers on top of its encoder.
        An ``"mlp"`` with none is a linear classifier.
    text
        The encoder and the paraphrases, for a transformer.
    weak
        The mild augmentation.
    steps, batch_size
        The number of updates, and of labelled examples in each. The limits are 10 million
        steps; 100,000 for a batch, a width or `evaluations`; and 100 layers, `alternatives`,
        views or operations.
    balanced
        Draw from every group equally often, with and without labels, as if the data
        had been resampled. This uses the groups of the unlabelled examples.
    learning_rate, warmup
        The peak rate, reached after the fraction `warmup` of the steps.
    encoder_rate
        A transformer's encoder learns at this fraction of the rate.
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
    alternatives
        Train the model again under each of these, and keep the one with the least validation
        error plus half its Brier score. A preset's list is dropped if you set `weight_decay`
        or a view.
    by_error
        Choose among them by the error alone, and not by the Brier score too. That suits a
        linear classifier, which is most often right when it is too regularized to be sure.
        If `balanced`, it is the mean of the groups' errors.
    average
        The decay of the moving average of weights that is evaluated.
    mirror
        Evaluate each image together with its mirror image, and average the logits.
    evaluations
        How many times the history is written, at even intervals. A checkpoint
        can be saved only then, and at most every 30 seconds.
    mixed_precision
        Compute the hidden layers in 16 bits, on the devices that are built to: bfloat16 on
        NVIDIA cards from the A100 on and on processors with AVX-512 BF16, and float16 with
        loss scaling on older cards, such as the T4. Other processors and MPS keep 32 bits.
    compile
        Compile the network, which takes about a minute and needs a C++ compiler.
        Compiled runs need not repeat exactly.
    correction
        For a treatment that corrects pseudo-labels.
    """

    network: Literal["mlp", "convnet", "wide-resnet", "transformer"]
    widths: Annotated[list[Count], Field(max_length=100)]
    text: Text = Text()
    weak: View = View()
    steps: Annotated[int, Field(ge=1, le=10_000_000)]
    batch_size: Batch
    balanced: bool = False
    learning_rate: Positive
    encoder_rate: NonNegative = 0.0
    warmup: Annotated[float, Field(ge=0, lt=1)] = 0.1
    schedule: Literal["cosine", "constant"] | None = None
    momentum: Annotated[float, Field(ge=0, lt=1)] = 0.0
    muon: NonNegative = 0.0
    weight_decay: NonNegative = 0.0
    alternatives: Annotated[list[Alternative], Field(max_length=100)] = []
    by_error: bool = False
    average: Annotated[float, Field(ge=0, lt=1)] = 0.0
    mirror: bool = False
    evaluations: Count = 10
    mixed_precision: bool = False
    compile: bool = False
    correction: Correction = Correction()

    def under(self, alternative: Alternative) -> Self:
        """These settings, with one of their alternatives in force."""
        views = {
            name: view.model_copy(update={"noise": view.noise * alternative.noise})
            for name, view in self
            if isinstance(view, View)
        }
        changes = {"weight_decay": alternative.weight_decay, "alternatives": []}
        return self.model_copy(update=changes | views)


class SemiSupervised(Training):
    """Settings of a method of your own. All of ours but MixMatch extend them.

    Attributes
    ----------
    strong, strong_share
        The harsh augmentation, and the share of a batch that gets it from
        `Step.weak_and_strong`: the labelled batch and, in self-training, the other too.
    unlabeled_batch_size
        Unlabelled examples in each step.
    """

    strong: View = View()
    strong_share: Fraction = 0.0
    unlabeled_batch_size: Batch


class Plain(Strict):
    """Settings that both methods without a network have.

    Attributes
    ----------
    sharpness
        The standard deviation to which the logits are scaled. More gives harder labels.
    control
        Make ``labels-only`` this method's baseline, and not the network's.
    correction
        Only its `prior` applies. It is everybody's mix, and each group's is still estimated.
    """

    sharpness: Annotated[float, Field(gt=0, le=100)] = SHARPNESS
    control: bool = False
    correction: Correction = Correction()


class Iterated(Plain):
    """Settings of ``iterated-self-training``, which is `fairssl.AlignedSelfTraining`.

    Attributes
    ----------
    rounds
        How many times to guess and to learn.
    """

    rounds: Few = ROUNDS


class Spreading(Plain):
    """Settings of ``label-spreading``.

    Attributes
    ----------
    neighbours, power
        How many are joined to each example, and vote on it. Each counts as its cosine to `power`.
    reach, hops
        The share of what an example has received that it passes on, and how many times.
    """

    neighbours: Few = 10
    power: Annotated[float, Field(ge=0, le=20)] = 3.0
    reach: Annotated[float, Field(gt=0, le=1)] = 0.95
    hops: Annotated[int, Field(ge=1, le=1000)] = 30


NESTED: dict[str, type[Strict]] = {
    "weak": View,
    "strong": View,
    "text": Text,
    "correction": Correction,
}
