"""The methods. To add one, add a file that ends with ``METHOD = Method(...)``."""

from importlib import import_module
from pkgutil import iter_modules

from fairssl.training.methods.supervised import SUPERVISED
from fairssl.training.step import Method

_files = [import_module(f"{__name__}.{file.name}") for file in iter_modules(__path__)]
METHODS: dict[str, Method] = {f.METHOD.name: f.METHOD for f in _files if hasattr(f, "METHOD")}


def is_own(method: object) -> bool:
    """Whether a method is a reader's, and not the package's."""
    return isinstance(method, Method) and method not in (SUPERVISED, *METHODS.values())
