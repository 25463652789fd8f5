"""A checksum of a reader's function, and of all that it can reach.

It is part of a fit's key, so an edit retires the fit. It covers the function's code, the
variables, objects and helpers that the code names, and theirs in turn. An installed
library counts by its release. Pickling libraries are no help: they store a module's functions
by name, which an edit leaves as it was.

A mistake must cost only time. So whatever cannot be read gets a checksum that never recurs.
"""

import copyreg
import dis
import hashlib
import platform
import re
import sys
import sysconfig
import uuid
from collections.abc import Iterator
from functools import cache
from importlib import import_module, metadata
from pathlib import Path
from types import CodeType, FunctionType, MappingProxyType, ModuleType
from typing import Any

import torch

from fairssl.release import VERSION

UNREAD = "unread-"  # begins a checksum that never recurs
PLAIN = (type(None), type(...), bool, int, float, complex, str, bytes)
# Code that uses such a name can depend on a file, or on something else that it does not name.
BLIND_SPOT = re.compile(
    r"open|load|load_file|loadtxt|genfromtxt|fromfile|from_pretrained|(im)?read|read_\w+|"
    r"environ|getenv|argv|globals|exec|import_module"
)
# Python's and pydantic's own notes on a class, which vary while its behaviour does not.
BOOKKEEPING = re.compile(
    r"_abc_impl|__(dict|weakref|firstlineno|slotnames|signature|pydantic_(?!fields__)\w+)__"
)
HEAP_TYPE = 1 << 9  # the flag of a class that was not compiled into its library

distributions = cache(metadata.packages_distributions)


def checksum_of(thing: object) -> str:
    """Digest an object, and everything that it is made of."""
    digest, waiting = hashlib.sha256(), [thing]
    seen: dict[int, tuple[int, object]] = {}  # holding an object keeps its id from being used again
    try:
        while waiting:
            each = waiting.pop()
            if type(each) is bytes:
                digest.update(hashlib.sha256(each).digest())
            elif type(each) in PLAIN:
                digest.update(ascii([each]).encode())
            elif id(each) in seen:
                digest.update(f"<again {seen[id(each)][0]}>".encode())
            else:
                if type(each) is not tuple:  # Python shares equal tuples as it pleases
                    seen[id(each)] = len(seen), each
                parts = parts_of(each)
                digest.update(f"<{type(each).__name__} of {len(parts)}>".encode())
                waiting += parts
    except Exception:  # an object may refuse in any way to be taken apart
        return UNREAD + uuid.uuid4().hex
    return digest.hexdigest()[:16]


def parts_of(thing: Any) -> list:
    """What determines how an object behaves."""
    if type(thing) in (list, tuple):
        return list(thing)
    if type(thing) in (dict, MappingProxyType):
        return list(thing.items())
    if type(thing) in (set, frozenset):
        return sorted(map(checksum_of, thing))
    if isinstance(thing, torch.Tensor):
        content = thing.detach().cpu().flatten().contiguous().view(torch.uint8).numpy().tobytes()
        return [str(thing.dtype), tuple(thing.shape), thing.requires_grad, content]
    if isinstance(thing, torch.nn.Module):  # less the numbers of its hooks, which count up for ever
        tables = {name: each for name, each in vars(thing).items() if isinstance(each, dict)}
        hooks = {name: [*each.values()] for name, each in tables.items() if "_hooks" in name}
        return [type(thing), vars(thing) | hooks]
    if isinstance(thing, CodeType):  # not its file or its lines, which moving it would change
        names = thing.co_names, thing.co_varnames, thing.co_freevars, thing.co_argcount
        return [thing.co_code, thing.co_consts, thing.co_exceptiontable, repr(names)]
    if isinstance(thing, FunctionType):
        cells = [cell.cell_contents for cell in thing.__closure__ or []]
        reached = release_of(thing.__globals__) or list(globals_of(thing))
        defaults = thing.__defaults__, thing.__kwdefaults__
        return [thing.__code__, defaults, vars(thing), cells, reached]
    if isinstance(thing, ModuleType):
        named = {name: each for name, each in vars(thing).items() if not name.startswith("__")}
        return [thing.__name__, release_of(vars(thing)) or named]
    if isinstance(thing, type):
        return parts_of_class(thing)
    if isinstance(thing, property):
        return [thing.fget, thing.fset]
    if isinstance(thing, staticmethod | classmethod):
        return [thing.__func__]

    # Anything else says what it is made of, as it would to pickle.
    reduce = copyreg.dispatch_table.get(type(thing))
    parts = reduce(thing) if reduce else thing.__reduce_ex__(4)
    if isinstance(parts, str):  # only a name: a compiled function, or one under `functools.cache`
        if not (behind := getattr(thing, "__wrapped__", None) or release_of(home_of(thing))):
            raise LookupError("It is a reader's compiled code.")
        return [parts, behind]
    return [list(part) if isinstance(part, Iterator) else part for part in parts]


def parts_of_class(kind: type) -> list:
    """A library's class goes by its name, and a reader's by its content."""
    library = home_of(kind)
    named = library.get(kind.__name__) is kind or not kind.__flags__ & HEAP_TYPE
    if named and (release := release_of(library)):
        return [kind.__module__, kind.__qualname__, release]
    content = {name: each for name, each in vars(kind).items() if not BOOKKEEPING.fullmatch(name)}
    return [kind.__bases__, content]


def globals_of(function: FunctionType) -> Iterator[object]:
    """The global variables that a reader's function reads, and the libraries that it imports."""
    codes = [function.__code__]
    for code in codes:
        codes += [inner for inner in code.co_consts if isinstance(inner, CodeType)]
        if any(map(BLIND_SPOT.fullmatch, code.co_names)):
            raise LookupError("It reads what it does not name.")
        for instruction in dis.get_instructions(code):
            if instruction.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
                yield function.__globals__.get(instruction.argval)
            elif instruction.opname == "IMPORT_NAME":
                if not (release := release_of(vars(import_module(instruction.argval)))):
                    raise LookupError("It imports a reader's code that may not be loaded yet.")
                yield release


def home_of(thing: object) -> dict[str, Any]:
    """The variables of the module that defines something."""
    name = getattr(thing, "__module__", None) or type(thing).__module__
    return vars(sys.modules[name]) if name in sys.modules else {}


def release_of(namespace: dict[str, Any]) -> str | None:
    """What identifies the installed library that a module is part of. None for a reader's."""
    package = namespace.get("__name__", "__main__").partition(".")[0]
    file = Path(
        namespace.get("__file__") or getattr(sys.modules.get(package), "__file__", "") or ""
    )
    if package == "fairssl":
        return VERSION
    if package != "__main__" and {"site-packages", "dist-packages"}.intersection(file.parts):
        return installed_files(package)
    standard = not file.name or file.is_relative_to(sysconfig.get_path("stdlib"))
    return platform.python_version() if standard and package in sys.stdlib_module_names else None


@cache
def installed_files(package: str) -> str | None:
    """Digest the list of checksums that installing a package left, which any new build changes."""
    found = map(metadata.distribution, sorted(set(distributions().get(package, []))))
    listing = "".join(each.read_text("RECORD") or each.version for each in found)
    return hashlib.sha256(listing.encode()).hexdigest() if listing else None
