"""A function's checksum changes with whatever could change its result, and with little else."""

import importlib
import subprocess
import sys
from pathlib import Path

import pytest

from fairssl.experiments.code_checksum import UNREAD, checksum_of

IMPORTS = """
import dataclasses, enum, functools, math, pathlib, numpy as np, pandas as pd, torch, fairssl
from torch import nn
from torch.nn.functional import cross_entropy
"""
# In each, EDIT stands for 1 and then for 2.
EDITS = {
    "a constant": "loss = lambda step: EDIT",
    "a global": "weight = EDIT\ndef loss(step): return weight",
    "a default": "def loss(step, weight=EDIT): return weight",
    "a keyword": "def loss(step, *, weight=EDIT): return weight",
    "a closure": "loss = (lambda weight: lambda step: weight)(EDIT)",
    "a partial": "loss = functools.partial(lambda step, weight: weight, weight=EDIT)",
    "a helper": "def helper(n): return helper(n - 1) + EDIT\ndef loss(step): return helper(3)",
    "a comprehension": "weight = EDIT\ndef loss(step): return [weight for _ in step]",
    "a decorated helper": "helper = torch.no_grad()(lambda: EDIT)\nloss = lambda step: helper()",
    "a cached helper": "@functools.cache\ndef helper(): return EDIT\nloss = lambda s: helper()",
    "a library's function": "pick = [0, torch.relu, torch.tanh][EDIT]\nloss = lambda s: pick(s)",
    "a table": "table = {'a': [{EDIT, 'b', 'c'}]}\nloss = lambda step: table",
    "an array": "prior = np.r_[np.zeros(9999), EDIT, 0]\nloss = lambda step: prior",
    "a tensor": "prior = torch.tensor(EDIT, dtype=torch.bfloat16)\nloss = lambda step: prior",
    "a DataFrame": "rows = pd.DataFrame({'a': ['x'], 'b': EDIT})\nloss = lambda step: rows",
    "a layer": "layer = nn.CrossEntropyLoss(label_smoothing=0.EDIT)\nloss = lambda s: layer(s)",
    "a class's value": "class Config: weight = EDIT\nloss = lambda step: Config.weight",
    "a dataclass": "@dataclasses.dataclass\nclass C: weight: int\nc = C(EDIT)\nloss = lambda s: c",
    "an enum": "class Mode(enum.Enum): a = EDIT\nmode = Mode.a\nloss = lambda step: mode",
    "a property": "class A: w = property(lambda self: EDIT)\na = A()\nloss = lambda step: a.w",
    "a bound method": "class A:\n def f(self, step): return EDIT\nloss = A().f",
    "a base class": "class A(nn.Module):\n def forward(self, step): return EDIT\n"
    "class B(A):\n def __init__(self): super().__init__()\nloss = B()",
    "a hook": "net = nn.ReLU()\nnet.register_forward_hook(lambda *_: EDIT)\nloss = lambda s: net",
    "settings": "class S(fairssl.settings.SemiSupervised): weight: float = EDIT\nloss = S",
    "usual code": "def loss(s):\n import math\n return fairssl.Outcome(cross_entropy(s) * EDIT)",
}


def checksum(source, **names):
    exec(IMPORTS + source, names)
    return checksum_of(names["loss"])


@pytest.mark.parametrize("source", EDITS.values(), ids=EDITS)
@pytest.mark.parametrize("names", [{}, {"__name__": "__main__"}], ids=["exec", "notebook"])
def test_an_edit_changes_it_and_running_the_cell_again_does_not(source, names):
    first, edited, again = (checksum(source.replace("EDIT", each), **names) for each in "121")
    assert first == again != edited


def test_comments_and_unrelated_variables_do_not_count():
    source = "def loss(step): return step.model"
    assert checksum(source) == checksum(f"model = 1\n\n# Why.\n{source}  # How.")


def test_an_edit_to_a_reader_s_module_changes_it(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    found = set()
    for weight in (1, 2):
        Path("my_losses.py").write_text(f"WEIGHT = {weight}\ndef loss(step): return WEIGHT")
        importlib.invalidate_caches()
        found.add(checksum("from my_losses import loss"))
        found.add(checksum("import my_losses\nloss = lambda step: my_losses.loss(step)"))
        assert UNREAD in checksum("def loss(step):\n import my_losses")
        del sys.modules["my_losses"]
    assert len(found) == 4 and UNREAD not in "".join(found)


@pytest.mark.parametrize(
    "source",
    [
        "import os\nloss = lambda step: os.environ['WEIGHT']",
        "loss = lambda step: globals()['weight']",
        "loss = lambda step: (pathlib.Path.home() / 'weight').read_text()",
        "config = functools.cache(lambda: np.load('w.npy'))\nloss = lambda step: config()",
        "weights = (n for n in range(9))\nloss = lambda step: next(weights)",
    ],
)
def test_what_cannot_be_read_never_recurs(source):
    assert checksum(source) != checksum(source)


@pytest.mark.slow
def test_another_process_finds_the_same():
    code = "from tests.training.test_code_checksum import EDITS, checksum\n"
    code += "found = [checksum(each.replace('EDIT', '1')) for each in EDITS.values()]\n"
    exec(code, here := {})
    code = f"import sys; sys.path[:0] = {sys.path}\n{code}print(*found)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == here["found"]
