"""The one place that imports ONNX Runtime, which from 1.29 reports models' file names and hashes unless told not to."""

import importlib
import os
from types import ModuleType

from ..errors import ElmoError


def import_onnxruntime() -> ModuleType:
    """The module, with its telemetry off unless the user has set ORT_DISABLE_TELEMETRY otherwise."""
    is_disabled = os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1") == "1"
    try:
        onnxruntime = importlib.import_module("onnxruntime")
    except ImportError as error:
        raise ElmoError("An ONNX model needs ONNX Runtime. Install it with: pip install onnxruntime") from error
    if is_disabled:
        onnxruntime.disable_telemetry_events()  # the variable comes too late if the program has imported it already
    return onnxruntime
