"""What the tests of devices run: every method on every kind of input, at every scale."""

import numpy as np
import pytest

from fairssl.datasets.arrays import with_teacher
from fairssl.training.loop import TrainingData
from tests.helpers import data_of, fits_by_role, photos, train

ALWAYS = ["baseline", "self-training", "uda", "fixmatch"]
KINDS = {
    "photos": (["quick", "laptop", "gpu", "paper"], [*ALWAYS, "mixmatch"]),
    "text": (["quick", "laptop", "gpu", "paper"], [*ALWAYS, "mixtext"]),
    "features": (["quick", "laptop"], [*ALWAYS, "mixmatch", "distillation"]),
}
CASES = [
    (kind, scale, role)
    for kind, (scales, roles) in KINDS.items()
    for scale in scales
    for role in roles
]


@pytest.fixture(params=CASES, ids="-".join)
def case(request):
    """A role's settings and data. Pretrained models are swapped for tiny ones."""
    (kind, scale, role), fixture, changes = request.param, request.getfixturevalue, {}
    if kind == "text" and scale != "quick":
        frozen = min(fits_by_role(kind, scale=scale)[role].settings.text.frozen, 2)
        tiny = {"encoder": fixture("encoder"), "frozen": frozen, "mix_after": [2, 3], "tokens": 32}
        changes = {"text": tiny | {"routes": [], "replaced": 0.2, "copies": 1}}
    fits = fits_by_role(kind, scale=scale, **{scale: changes})
    if kind == "photos":
        pixels, labels = photos(side=32)
        data = TrainingData(pixels[:30], labels[:30], pixels[30:], classes=3)
    elif kind == "text":
        data = data_of(fits[role], fixture("remarks"))
    else:
        dataset = fixture("synthetic")
        data = data_of(fits[role], with_teacher(dataset, np.eye(2)[dataset.labels]))
    return Case(role, fits[role], data)


class Case:
    def __init__(self, role, fit, data):
        self.role, self.fit, self.data = role, fit, data

    def settings(self, **changes):
        return self.fit.settings.model_copy(update={"evaluations": 2} | changes)

    def teacher(self, device):
        if self.fit.baseline:
            settings = self.fit.baseline.settings.model_copy(update={"steps": 1})
            return train("baseline", settings, self.data, 0, device=device)
        return None
