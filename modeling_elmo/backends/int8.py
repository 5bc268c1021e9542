"""The int8 back end: linear layers in 8-bit integers, run by ONNX Runtime."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from typing import Any

import torch
from torch import Tensor, nn

from ..errors import ElmoError, import_extra
from ..model.linear import Linear
from .floats import Backend, MapBatches

_LARGEST = 127  # the integer that stands for a row's largest magnitude
_ZERO = 128  # inputs are unsigned, and this one stands for zero


class Int8Backend(Backend):
    batches_at_once = 2

    def prepare(self, model: nn.Module, device: torch.device) -> None:
        if device.type != "cpu":
            raise ElmoError(f'precision="int8" runs on the CPU. On {device}, choose "float16" or "bfloat16".')
        super().prepare(model, device)

    def fixed_linear(self, layer: Any) -> nn.Module:
        return Int8Linear(layer)

    @contextmanager
    def running(self, device: torch.device) -> Iterator[MapBatches]:
        """Idle torch threads spin, which would starve ONNX Runtime. So torch gets one thread, and two batches run at
        once, so that one's matrix multiplications fill the cores that the other's gates leave free.
        """
        with ExitStack() as stack:
            one_by_one = stack.enter_context(super().running(device))
            threads = torch.get_num_threads()
            if threads == 1:
                yield one_by_one
                return
            stack.callback(torch.set_num_threads, threads)
            torch.set_num_threads(1)
            pool = stack.enter_context(ThreadPoolExecutor(self.batches_at_once))
            yield lambda run, batches: pool.map(run, batches) if len(batches) > 1 else one_by_one(run, batches)


class Int8Linear(nn.Module):
    """Each row of the weights, and each row of the input, has its own scale.

    So a sentence's rounding doesn't depend on its batch mates.
    """

    def __init__(self, layer: Linear) -> None:
        super().__init__()
        self.bias = layer.bias
        self.scales = layer.weight.abs().amax(1).clamp(min=1e-20) / _LARGEST
        self.integers = (layer.weight / self.scales[:, None]).round().T.contiguous().to(torch.int8)
        self.session = _session(self.integers, self.scales)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"session": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state | {"session": _session(state["integers"], state["scales"])})

    def forward(self, inputs: Tensor) -> Tensor:
        if inputs.dim() > 2:
            return self(inputs.flatten(0, -2)).unflatten(0, inputs.shape[:-1])
        scales = inputs.abs().amax(1, keepdim=True).clamp_(min=1e-20).div_(_LARGEST)
        integers = (inputs / scales).add_(_ZERO + 0.5).to(torch.uint8)
        (products,) = self.session.run(None, {"inputs": integers.numpy()})
        outputs = torch.from_numpy(products)
        return outputs.mul_(scales) if self.bias is None else torch.addcmul(self.bias, outputs, scales, out=outputs)


def _session(integers: Tensor, scales: Tensor) -> Any:
    onnx, runtime = (import_extra(name, "int8", 'precision="int8"') for name in ("onnx", "onnxruntime"))
    zero = torch.tensor(0, dtype=torch.int8)
    if not has_vnni():  # without it, x86 sums unsigned-by-signed products in 16 bits, which overflow
        integers, zero = integers.short() + _ZERO, torch.tensor(_ZERO, dtype=torch.uint8)
    constants = {
        "weight": integers.to(zero.dtype),
        "input_scale": torch.tensor(1.0),
        "weight_scale": scales,
        "input_zero": torch.tensor(_ZERO, dtype=torch.uint8),
        "weight_zero": zero.repeat(len(scales)),
    }
    make, types = onnx.helper, onnx.TensorProto
    graph = make.make_graph(
        [make.make_node("MatMulIntegerToFloat", ["inputs", *constants], ["outputs"], domain="com.microsoft")],
        "linear",
        [make.make_tensor_value_info("inputs", types.UINT8, ["rows", integers.shape[0]])],
        [make.make_tensor_value_info("outputs", types.FLOAT, ["rows", integers.shape[1]])],
        [onnx.numpy_helper.from_array(tensor.numpy(), name) for name, tensor in constants.items()],
    )
    model = make.make_model(
        graph, ir_version=9, opset_imports=[make.make_opsetid("", 17), make.make_opsetid("com.microsoft", 1)]
    )
    options = runtime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # torch needs the cores in between
    return runtime.InferenceSession(model.SerializeToString(), options, providers=["CPUExecutionProvider"])


def has_vnni() -> bool:
    capabilities = torch.cpu.get_capabilities()
    return bool(capabilities.get("avx512_vnni") or capabilities.get("avx_vnni"))
