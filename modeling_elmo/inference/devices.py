"""Which device and precision are meant, as far as that can be told without importing torch."""

import shutil
import sys
from importlib.util import find_spec
from typing import Any

from ..engine import runs_on_engine
from ..errors import ElmoError
from ..model.elmo_settings import ElmoSettings

PRECISIONS = ("float32", "bfloat16", "float16", "int8")
_GPU_TOOLS = ("nvidia-smi", "rocm-smi", "xpu-smi")  # which come with the drivers

Device = Any  # a `torch.device` or its name; or None for the faster one

# Up to the largest bundled biLM, the engine has answered before torch has even started a GPU.
_MAX_ENGINE_LSTM_SIZE = 640 * 256  # cells times projection
_MAX_ENGINE_FILTERS = 768


def suits_engine(config: ElmoSettings, device: Device, precision: str) -> bool:
    """For a model that the engine could run."""
    if not runs_on_engine(precision):
        return False
    lstm_size = config.cell_size * config.projection_size
    is_small = lstm_size <= _MAX_ENGINE_LSTM_SIZE and config.num_filters <= _MAX_ENGINE_FILTERS
    if device is None and (is_small or precision == "int8"):
        return True
    return _is_cpu(device)


def _is_cpu(device: Device) -> bool:
    """For the default, torch is asked only if it is imported already, or if a GPU's driver is installed."""
    if device is not None:
        return str(device) == "cpu"
    if sys.modules.get("torch") is None and not (any(map(shutil.which, _GPU_TOOLS)) and find_spec("torch")):
        return True
    from .torch_devices import choose_device

    return choose_device(None).type == "cpu"


def check_precision(precision: str, device: Device) -> None:
    if precision not in PRECISIONS:
        raise ElmoError(f"precision must be one of {', '.join(PRECISIONS)}, but is {precision!r}.")
    if precision == "int8" and device is not None and not _is_cpu(device):
        raise ElmoError(f'precision="int8" runs on the CPU. On {device}, choose "float16" or "bfloat16".')
