"""Our text training beside plain fine-tuning of the same encoder, on one core.

python -m benchmarks.text

All learn AG News from 400 labels, in the same precision and from the same batches. Times
cover training alone, and ours include reading each text through the frozen layers, from an
empty cache. Accuracies are on validation data.
"""

import time
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn
from transformers import AutoModel

import fairssl
from benchmarks.fits import changed
from fairssl.datasets import Dataset
from fairssl.devices import precision_of
from fairssl.experiments.fits import Fit, comparisons_of
from fairssl.experiments.fitting import inputs_of, rows_of
from fairssl.experiments.presets import resolve
from fairssl.experiments.recipes import Recipe, read_recipe
from fairssl.pretrained.encoder import PADDING, shared_frozen
from fairssl.randomness import stream
from fairssl.training.loop import TrainingData, batches, train
from fairssl.training.networks import MixedPrecision, predict
from fairssl.training.optimizers import learning_rate

SEEDS = [100, 101, 102]
STEPS = 15  # on another seed, the longer runs that we tried added under half a point
# Frozen layers (None for plain fine-tuning), and the encoder's share of the learning rate,
# which was chosen on another seed.
TRIALS = [(None, 0.15), (0, 0.15), (3, 0.15), (4, 0.5), (5, 1.0)]


class WholeEncoder(nn.Module):
    """The model as transformers runs it, with each batch padded to its longest text."""

    def __init__(self, name: str) -> None:
        super().__init__()
        # Dropout is off, as it is in ours, so neither pays for it.
        self.model = AutoModel.from_pretrained(name).eval()

    def forward(self, texts: Tensor) -> Tensor:
        """Map tokens to the mean of their last hidden states."""
        tokens = texts[:, 0, : (texts != PADDING).sum(dim=2).max()].long()
        real = tokens != PADDING
        hidden = self.model(tokens.clamp(min=0), attention_mask=real.long()).last_hidden_state
        return (hidden * real[..., None]).sum(dim=1) / real.sum(dim=1, keepdim=True)


def plain(fit: Fit, data: TrainingData) -> nn.Module:
    """Fine-tune every layer, under the same head."""
    torch.manual_seed(fit.seed)
    settings, encoder = fit.settings, WholeEncoder(fit.settings.text.encoder)
    (width,), features = settings.widths, encoder.model.config.hidden_size
    head = nn.Sequential(nn.Linear(features, width), nn.Tanh(), nn.Linear(width, data.classes))
    model: nn.Module = (network := nn.Sequential(encoder, *head))
    if (precision := precision_of(torch.device("cpu"), True)) != torch.float32:
        model = MixedPrecision(network, precision)
    groups = [{"params": part.parameters()} for part in (head, encoder)]
    optimizer = torch.optim.AdamW(groups, weight_decay=0, fused=True)
    drawn = batches(len(data.labels), settings.batch_size, stream(fit.seed, "labeled"))
    for done, rows in zip(range(settings.steps), drawn, strict=False):
        for group, share in zip(optimizer.param_groups, [1, settings.encoder_rate], strict=True):
            group["lr"] = share * learning_rate(settings, done)
        optimizer.zero_grad()
        logits = model(torch.tensor(data.labeled[rows]))
        nn.functional.cross_entropy(logits, torch.tensor(data.labels[rows])).backward()
        optimizer.step()
    return model


def ours(fit: Fit, data: TrainingData) -> nn.Module:
    """Train as the `laptop` scale does."""
    shared_frozen.cache_clear()
    return train(fit.method, fit.settings, data, fit.seed)


def measure(
    trainer: Callable[[Fit, TrainingData], nn.Module], fit: Fit, dataset: Dataset
) -> tuple[float, float]:
    """Return the seconds of training, and the validation accuracy."""
    labeled = rows_of(fit, dataset).labeled
    tokens, held_out = (inputs_of(fit, dataset, r, "cpu") for r in (labeled, dataset.validation))
    data = TrainingData(tokens, dataset.labels[labeled], tokens[:0], len(dataset.class_names))
    started = time.process_time()
    model = trainer(fit, data)
    seconds = time.process_time() - started
    predicted = predict(model, held_out).argmax(axis=1)
    return seconds, float(np.mean(predicted == dataset.labels[dataset.validation]))


def main() -> None:
    """Print a table in Markdown."""
    torch.set_num_threads(1)
    recipe, dataset = read_recipe("ag_news"), fairssl.load_dataset("ag_news")
    assert isinstance(recipe, Recipe)
    comparisons = comparisons_of(recipe, resolve(recipe, "text"))
    baseline = next(each.baseline for each in comparisons if each.baseline.n_labeled == 400)
    print("| Trainer | Encoder's rate | Time | Speed | Validation accuracy |")
    print("|---" * 5 + "|")
    times = []
    for frozen, rate in TRIALS:
        text = baseline.settings.text.model_copy(update={"frozen": frozen or 0})
        fit = changed(baseline, batch_size=32, steps=STEPS, encoder_rate=rate, text=text)
        trainer = plain if frozen is None else ours
        seconds, accuracies = np.transpose(
            [measure(trainer, replace(fit, seed=seed), dataset) for seed in SEEDS]
        )
        times.append(seconds.mean())
        name = "Plain fine-tuning" if frozen is None else f"Ours, {frozen} layers frozen"
        spread = f"{accuracies.mean():.1%} ({accuracies.min():.1%} to {accuracies.max():.1%})"
        speed = times[0] / times[-1]
        print(f"| {name} | {rate} | {times[-1]:.1f} s | {speed:.1f} × | {spread} |", flush=True)


if __name__ == "__main__":
    main()
