"""A device that keeps its values on the CPU, and notes what CUDA would refuse, launch, copy or wait for.

Importing this makes it torch's accelerator for good, so it belongs in a process of its own. Nothing is raised for a
fault, since an exception in a backward pass on such a device aborts Python.
"""

import threading
import traceback
from collections.abc import Callable
from contextlib import nullcontext
from functools import partial
from typing import Any, Self

import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only
from torch.utils.backend_registration import _setup_privateuseone_for_python_backend

_setup_privateuseone_for_python_backend("mock")
vars(torch)["mock"].get_amp_supported_dtype = lambda: [torch.bfloat16]
torch.autograd.set_multithreading_enabled(False)

DEVICE = torch.device("mock", 0)
COPIES = ("copy_", "_to_copy")
INDEXING = ("index", "index_put", "index_put_", "_index_put_impl_")  # whose indices may be on the CPU
SIZED_BY_VALUES = ("nonzero", "bincount", "masked_select", "_unique2", "repeat_interleave")

faults: list[str] = []  # what CUDA would have refused
waits: list[str] = []  # where the host would have waited for it
copies: list[str] = []  # to the device, without a wait
launches: list[str] = []  # each operator that writes the device's memory, and each replay of a graph

_AUTOCAST = vars(torch._C.DispatchKey)["AutocastPrivateUse1"]
_capturing = threading.local()


def clear() -> None:
    for noted in (faults, waits, copies, launches):
        noted.clear()


def _place() -> str:
    ours = [frame for frame in traceback.extract_stack() if "modeling_elmo" in frame.filename]
    return f"{ours[-1].filename.rpartition('/')[2]}:{ours[-1].lineno}" if ours else "outside the package"


class OnDevice(Tensor):
    is_cuda = True
    held: Tensor

    def __new__(cls, held: Tensor) -> Self:
        with torch.inference_mode(held.is_inference()):
            tensor = cls._make_wrapper_subclass(
                cls, held.shape, held.stride(), held.storage_offset(), dtype=held.dtype, device=DEVICE
            )
        tensor.held = held
        return tensor

    def tolist(self) -> Any:
        return self.cpu().tolist()

    def data_ptr(self) -> int:
        return self.held.data_ptr()

    @classmethod
    def __torch_dispatch__(cls, operator: Any, types: object, args: Any = (), kwargs: Any = None) -> Any:  # type: ignore[override]
        return _dispatch(operator, args, kwargs or {})


class Mocking(TorchDispatchMode):
    """Also catches the operators that make a tensor on the device from none."""

    def __torch_dispatch__(self, operator: Any, types: object, args: Any = (), kwargs: Any = None) -> Any:
        return _dispatch(operator, args, kwargs or {})


def _dispatch(operator: Any, args: Any, kwargs: dict[str, Any]) -> Any:
    name = operator.overloadpacket.__name__
    target = kwargs.get("device")
    wrappers = {id(tensor.held): tensor for tensor in tree_leaves((args, kwargs)) if isinstance(tensor, OnDevice)}
    goes_there = target is not None and target.type == DEVICE.type
    if not wrappers and not goes_there:
        return operator(*args, **kwargs)
    if name == "_has_compatible_shallow_copy_type":  # so that `Module.to` makes new parameters
        return False
    if name in ("to", "item"):  # which are made of other operators, but arrive whole in inference mode
        with Mocking():
            return operator._op_dk(torch._C.DispatchKey.CompositeImplicitAutograd, *args, **kwargs)
    _note_transfers(name, args, kwargs)

    plain_args, plain_kwargs = tree_map_only(OnDevice, lambda tensor: tensor.held, (args, kwargs))
    run = partial(operator, *plain_args, **plain_kwargs | ({"device": torch.device("cpu")} if goes_there else {}))
    results = run()
    if (target is not None and not goes_there) or (name == "copy_" and not isinstance(args[0], OnDevice)):
        return results
    if not (operator.is_view or "empty" in name or name == "_unsafe_view"):
        if graph := getattr(_capturing, "graph", None):
            graph.calls.append((run, None if operator._schema.is_mutable else results))
        else:
            launches.append(name)

    def wrap(result: Tensor) -> Tensor:
        changed = wrappers.get(id(result)) if operator._schema.is_mutable else None
        return changed if changed is not None and changed.shape == result.shape else OnDevice(result)

    return tree_map_only(Tensor, wrap, results)


def _note_transfers(name: str, args: Any, kwargs: dict[str, Any]) -> None:
    tensors = [leaf for leaf in tree_leaves((args, kwargs)) if isinstance(leaf, Tensor)]
    is_there = any(isinstance(tensor, OnDevice) for tensor in tensors)
    indices = [index for index in args[1] if index is not None] if name in INDEXING else []
    operands = [tensor for tensor in tensors if tensor.dim() and not any(tensor is index for index in indices)]
    is_mixed = is_there and not all(isinstance(tensor, OnDevice) for tensor in operands)
    if is_mixed and name not in COPIES:
        faults.append(f"{name} mixes devices at {_place()}")

    target = kwargs.get("device")
    crosses = name in COPIES and (is_mixed or (target is not None and is_there != (target.type == DEVICE.type)))
    has_slow_index = any(index.dtype == torch.bool or not isinstance(index, OnDevice) for index in indices)
    if crosses and not is_there and kwargs.get("non_blocking"):
        copies.append(_place())
    elif crosses or has_slow_index or name in (*SIZED_BY_VALUES, "_local_scalar_dense", "equal", "is_nonzero"):
        waits.append(f"{name} at {_place()}")
    else:
        return
    if getattr(_capturing, "graph", None):
        faults.append(f"{name} reaches the host during a capture at {_place()}")


class Graph:
    """Like `torch.cuda.CUDAGraph`, it computes nothing while it captures, and replays on the same memory."""

    def __init__(self) -> None:
        self.calls: list[tuple[Callable[[], Any], Any]] = []  # each with its results, unless it works in place

    def capture_begin(self, pool: object, capture_error_mode: str) -> None:
        _capturing.graph = self
        torch.autograd.set_multithreading_enabled(False)  # which leaving inference mode has turned on

    def capture_end(self) -> None:
        _capturing.graph = None
        for result in tree_leaves([results for _, results in self.calls]):
            if result is not None and result.is_floating_point():
                result.fill_(torch.nan)

    def replay(self) -> None:
        launches.append("replay")
        with torch.autocast("cpu", enabled=False):
            for run, results in self.calls:
                for old, new in zip(tree_leaves(results), tree_leaves(run()), strict=False):
                    if old is not None:
                        old.copy_(new)


class _Stream:
    def wait_stream(self, other: object) -> None:
        """There is no queue."""


_STREAM = _Stream()
vars(torch.cuda).update(
    CUDAGraph=Graph,
    Stream=_Stream,
    current_stream=lambda: _STREAM,
    stream=nullcontext,
    device=nullcontext,
    graph_pool_handle=object,
    is_current_stream_capturing=lambda: bool(getattr(_capturing, "graph", None)),
)


class _Unseen(torch.autograd.Function):
    """A move to or from the device that the real one would not need."""

    @staticmethod
    def forward(ctx: object, tensor: Tensor) -> Tensor:
        return tensor.held.clone() if isinstance(tensor, OnDevice) else OnDevice(tensor.clone())

    @staticmethod
    def backward(ctx: object, *gradients: Tensor) -> Tensor:
        return _Unseen.forward(ctx, *gradients)


def _as_cudnn(function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    if not isinstance(args[0], OnDevice):
        return function(*args, **kwargs)
    if function.__name__ == "lstm":
        _, batch_sizes, (hidden, cell), weights = args
        if not batch_sizes.is_cpu or (len(weights) > 4) != (hidden.shape[-1] < cell.shape[-1]):
            faults.append(f"cuDNN refuses these sizes at {_place()}")
    if torch.is_autocast_enabled(DEVICE.type):
        faults.append(f"CUDA's autocast would run cuDNN in float16 at {_place()}")
    launches.append("cudnn")
    results = function(*tree_map_only(OnDevice, _Unseen.apply, args), **kwargs)
    return tuple(map(_Unseen.apply, results))


vars(torch)["lstm"] = partial(_as_cudnn, torch.lstm)
vars(torch._VF)["gru"] = partial(_as_cudnn, torch.gru)

# `torch.tensor(..., device=…)` and an index that is a list go straight to these.
_library = torch.library.Library("aten", "IMPL")
_library.impl(
    "empty_strided",
    lambda size, stride, dtype=None, **_: OnDevice(torch.empty_strided(size, stride, dtype=dtype)),
    "PrivateUse1",
)


def _copy_from(source: Tensor, target: OnDevice, non_blocking: bool = False) -> Tensor:
    waits.append(f"a tensor from Python's values at {_place()}")
    target.held.copy_(source)
    return target


_library.impl("_copy_from", _copy_from, "PrivateUse1")


def _autocast(operator: Callable[..., Any], dtype: torch.dtype | None, *args: Any, **kwargs: Any) -> Any:
    def cast(tensor: Tensor) -> Tensor:
        return tensor.to(dtype or torch.get_autocast_dtype(DEVICE.type)) if tensor.is_floating_point() else tensor

    with torch._C._ExcludeDispatchKeyGuard(torch._C.DispatchKeySet(_AUTOCAST)):
        return operator(*tree_map_only(torch.Tensor, cast, args), **kwargs)


# CUDA's rules of autocast, for the operators that the models use.
_others = torch.library.Library("_", "IMPL")
_others.fallback(torch.library.fallthrough_kernel, "AutocastPrivateUse1")
for _dtype, _names in {
    None: "linear matmul bmm scaled_dot_product_attention",
    torch.float32: "softmax.int log_softmax.int sum sum.dim_IntList logsumexp layer_norm cross_entropy_loss",
}.items():
    for _name in _names.split():
        _operator = getattr(torch.ops.aten, _name.partition(".")[0])
        _library.impl(_name, partial(_autocast, _operator, _dtype), "AutocastPrivateUse1")
