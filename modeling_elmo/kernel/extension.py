"""The C extension, which an installation without a compiler lacks."""

import ctypes
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

_NAME = f"{__package__}._compiled"
_OPENMP = "libgomp.so.1"


def _import_extension() -> ModuleType:
    """A Linux wheel brings no OpenMP, since a process must have only one. Where the system has none, torch's serves."""
    try:
        return import_module(_NAME)
    except ImportError as error:
        torch = find_spec("torch")
        if _OPENMP not in str(error) or not (torch and torch.origin):
            raise
        ctypes.CDLL(str(Path(torch.origin).with_name("lib") / _OPENMP))
        return import_module(_NAME)


failure = "no compiled kernel: install again where there is a C compiler"
if TYPE_CHECKING:
    from . import _compiled as compiled
else:
    try:
        compiled = _import_extension() if find_spec(_NAME) else None
    except (ImportError, OSError) as error:
        compiled = None
        failure = f"the compiled kernel cannot be loaded: {error}"

__all__ = ["compiled", "failure"]
