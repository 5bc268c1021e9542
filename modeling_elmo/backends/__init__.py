"""What `Embedder` and `Predictor` compute with. A new precision or kernel is a `Backend` in a file, and a row here."""

import torch

from ..errors import ElmoError
from .floats import Backend
from .int8 import Int8Backend

_BACKENDS = {
    "float32": Backend(torch.float32),
    "bfloat16": Backend(torch.bfloat16),
    "float16": Backend(torch.float16),
    "int8": Int8Backend(torch.float32),
}


def choose_backend(precision: str) -> Backend:
    if precision not in _BACKENDS:
        raise ElmoError(f"precision must be one of {', '.join(_BACKENDS)}, but is {precision!r}.")
    return _BACKENDS[precision]
