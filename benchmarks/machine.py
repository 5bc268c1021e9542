"""What the benchmarks ran on, and how fast it can multiply matrices."""

import platform
import re
import time
from collections.abc import Callable
from pathlib import Path

import torch

from modeling_elmo.kernel import describe_kernel
from modeling_elmo.model.elmo_linear import suits_onednn
from modeling_elmo.model.elmo_private_torch import onednn_linear, onednn_pack


def describe_machine(device: str = "cpu") -> str:
    info = Path("/proc/cpuinfo")
    facts = dict(re.findall(r"^(.*?)\s*: (.*)$", info.read_text(), re.MULTILINE)) if info.exists() else {}
    name = facts.get("model name") or platform.processor()
    if "cpu family" in facts:
        name += f" (family {facts['cpu family']})"
    gpu = f", {torch.cuda.get_device_name(device)}" if device.startswith("cuda") else ""
    return f"{name}{gpu}, {torch.get_num_threads()} threads, torch {torch.__version__}, {describe_kernel()}"


@torch.inference_mode()
def multiply_rate(device: str) -> float:
    """GFLOP/s in float32 over two seconds, by the faster of torch's libraries."""
    size = 2048 if device == "cpu" else 8192
    inputs = torch.randn(size // 4, size, device=device)
    weight = torch.randn(size, size, device=device)

    def rate(product: Callable[[], torch.Tensor]) -> float:
        product()[0, 0].item()
        began = time.perf_counter()
        count = 0
        while (seconds := time.perf_counter() - began) < 2:
            product()[0, 0].item()  # waits for a GPU
            count += 1
        return count * 2 * inputs.numel() * size / seconds / 1e9

    rates = [rate(lambda: inputs @ weight.T)]
    if suits_onednn(weight):
        packed = onednn_pack(weight)
        rates.append(rate(lambda: onednn_linear(inputs, packed, None)))
    return max(rates)
