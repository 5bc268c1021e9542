"""Copies between the host and a device.

A GPU works through a queue. Whenever the host needs a value from it, as for a mask or `unique`, it waits until that
queue is empty, and the GPU then idles until the host has filled it again. So the model brings a batch's ids to the host
once, works out all that depends on them there, and sends the resulting indexes back without waiting.
"""

import numpy as np
import torch
from torch import Tensor


def to_device(values: Tensor | np.ndarray, device: torch.device) -> Tensor:
    """A copy that joins the device's queue."""
    tensor = torch.from_numpy(values) if isinstance(values, np.ndarray) else values
    if not tensor.is_cpu or device.type in ("cpu", "mps"):  # Apple's would read the source after it was freed
        return tensor.to(device)
    if device.type == "cuda":
        tensor = tensor.contiguous().pin_memory()
    return tensor.to(device, non_blocking=True)


def to_host(*ids: Tensor | None) -> list[Tensor | None]:
    """Tensors of whole numbers, for the price of one wait."""
    remote = [tensor for tensor in ids if tensor is not None and not tensor.is_cpu]
    if not remote:
        return list(ids)
    joined = torch.cat([tensor.flatten().long() for tensor in remote]).cpu()
    copies = iter(joined.split([tensor.numel() for tensor in remote]))
    return [tensor if tensor is None or tensor.is_cpu else next(copies).view(tensor.shape) for tensor in ids]
