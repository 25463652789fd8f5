"""The stable interface as lines of text: python -m tests.interface"""

import inspect
import re
from importlib import import_module

from fairssl.cli import build_parser
from fairssl.datasets import BUILT_IN, TABLES
from fairssl.experiments.presets import PLAIN
from fairssl.experiments.recipes import SCALES, shipped_names
from fairssl.experiments.record_tables import PARTS, SHIPPED
from fairssl.training.methods import METHODS
from fairssl.training.treatments import TREATMENTS
from tools.book import ROOT

MODULES = ["fairssl", "fairssl.bounds", "fairssl.exercises", "fairssl.fact", "fairssl.plots"]
MODULES += ["fairssl.settings", "fairssl.training"]
CLASS = re.compile(r"autoclass:: ([\w.]+)\.(\w+)(\(\))?\n(?: +:members: (.*)\n)?")


def described(name, thing):
    """A name, with its arguments and their defaults if it can be called."""
    if not callable(thing):
        return name
    signature = inspect.signature(thing)
    bare = [each.replace(annotation=each.empty) for each in signature.parameters.values()]
    return f"{name}{inspect.Signature(bare)}"


def python_names():
    for module in map(import_module, MODULES):
        for name in module.__all__:
            thing = getattr(module, name)
            path = f"{module.__name__}.{name}"
            yield described(path, thing) if inspect.isfunction(thing) else path


def class_members():
    """What the reference page shows of each class. With "()", users do not build it."""
    page = (ROOT / "book" / "reference.md").read_text("utf-8")
    for module, name, hidden, members in CLASS.findall(page):
        kind = getattr(import_module(module), name)
        if not hidden:
            yield described(name, kind)
        attributes = inspect.getdoc(kind).partition("Attributes\n---")[2]
        for line in re.findall(r"^\w+(?:, \w+)*$", attributes, re.MULTILINE):
            yield from (f"{name}.{attribute}" for attribute in line.split(", "))
        for member in re.findall(r"\w+", members):
            yield described(f"{name}.{member}", getattr(kind, member))


def flags():
    (commands,) = build_parser()._subparsers._group_actions
    for command, parser in commands.choices.items():
        yield from (f"fairssl {command} {flag}" for flag in parser._option_string_actions)


def choices():
    records = [path.parent.name for path in SHIPPED.glob("*/*.json")]
    kinds = {"method": METHODS | PLAIN, "scale": SCALES, "treatment": TREATMENTS, "part": PARTS}
    kinds |= {"dataset": BUILT_IN, "table": TABLES, "recipe": shipped_names(), "record": records}
    for kind, names in kinds.items():
        yield from (f"{kind} {name}" for name in names)


def interface():
    return sorted([*python_names(), *class_members(), *flags(), *choices()])


if __name__ == "__main__":
    print(*interface(), sep="\n")
