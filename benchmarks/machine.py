"""What the benchmarks ran on, and how fast it can multiply matrices."""

import platform
import re
import time
from collections.abc import Callable
from pathlib import Path

import torch

from modeling_elmo.backends.int8 import has_vnni
from modeling_elmo.model.linear import multiply, pack


def describe_machine(device: str = "cpu") -> str:
    info = Path("/proc/cpuinfo")
    facts = dict(re.findall(r"^(.*?)\s*: (.*)$", info.read_text(), re.MULTILINE)) if info.exists() else {}
    name = facts.get("model name") or platform.processor()
    if "cpu family" in facts:
        name += f" (family {facts['cpu family']}, {'with' if has_vnni() else 'no'} VNNI)"
    gpu = f", {torch.cuda.get_device_name(device)}" if device.startswith("cuda") else ""
    return f"{name}{gpu}, {torch.get_num_threads()} threads, torch {torch.__version__}"


@torch.inference_mode()
def multiply_rates(device: str) -> dict[str, float]:
    """GFLOP/s in float32 over two seconds, for each way to multiply."""
    size = 2048 if device == "cpu" else 8192
    inputs, weight = torch.randn(size // 4, size, device=device), torch.randn(size, size, device=device)
    packed = pack(weight)

    def rate(product: Callable[[], torch.Tensor]) -> float:
        product()[0, 0].item()
        began, count = time.perf_counter(), 0
        while (seconds := time.perf_counter() - began) < 2:
            product()[0, 0].item()  # waits for a GPU
            count += 1
        return count * 2 * inputs.numel() * size / seconds / 1e9

    rates = {"torch.matmul": rate(lambda: inputs @ weight.T)}
    if packed.is_mkldnn:
        rates["oneDNN"] = rate(lambda: multiply(inputs, packed))
    return rates
