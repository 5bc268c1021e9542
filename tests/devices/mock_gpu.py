"""A device that keeps its values on the CPU, and notes what CUDA would refuse or wait for.

Importing this makes it torch's accelerator for good, so it belongs in a process of its own. Nothing is raised for a
fault, since an exception in a backward pass on such a device aborts Python.
"""

import traceback
from functools import partial

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only
from torch.utils.backend_registration import _setup_privateuseone_for_python_backend

_setup_privateuseone_for_python_backend("mock")
torch.mock.get_amp_supported_dtype = lambda: [torch.bfloat16]
torch.autograd.set_multithreading_enabled(False)

DEVICE = torch.device("mock", 0)
COPIES = ("copy_", "_to_copy")
INDEXING = ("index", "index_put", "index_put_", "_index_put_impl_")  # whose indices may be on the CPU
SIZED_BY_VALUES = ("nonzero", "bincount", "masked_select", "_unique2", "repeat_interleave")

faults: list[str] = []  # what CUDA would have refused
waits: list[str] = []  # where the host would have waited for it
operators: set[str] = set()


def _place():
    ours = [frame for frame in traceback.extract_stack() if "modeling_elmo" in frame.filename]
    return f"{ours[-1].filename.rpartition('/')[2]}:{ours[-1].lineno}" if ours else "outside the package"


class OnDevice(torch.Tensor):
    is_cuda = True

    def __new__(cls, held):
        layout = {"strides": held.stride(), "storage_offset": held.storage_offset()}
        with torch.inference_mode(held.is_inference()):
            tensor = cls._make_wrapper_subclass(cls, held.shape, dtype=held.dtype, device=DEVICE, **layout)
        tensor.held = held
        return tensor

    def tolist(self):
        return self.cpu().tolist()

    def data_ptr(self):
        return self.held.data_ptr()

    @classmethod
    def __torch_dispatch__(cls, operator, types, args=(), kwargs=None):
        return _dispatch(operator, args, kwargs or {})


class Mocking(TorchDispatchMode):
    """Also catches the operators that make a tensor on the device from none."""

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        return _dispatch(operator, args, kwargs or {})


def _dispatch(operator, args, kwargs):
    name, target = operator.overloadpacket.__name__, kwargs.get("device")
    tensors = [leaf for leaf in tree_leaves((args, kwargs)) if isinstance(leaf, torch.Tensor)]
    wrappers = {id(tensor.held): tensor for tensor in tensors if isinstance(tensor, OnDevice)}
    goes_there = target is not None and target.type == DEVICE.type
    if not wrappers and not goes_there:
        return operator(*args, **kwargs)
    if name == "_has_compatible_shallow_copy_type":  # so that `Module.to` makes new parameters
        return False
    if name in ("to", "item"):  # which are made of other operators, but arrive whole in inference mode
        with Mocking():
            return operator._op_dk(torch._C.DispatchKey.CompositeImplicitAutograd, *args, **kwargs)

    operators.add(name)
    indices = [index for index in args[1] if index is not None] if name in INDEXING else []
    operands = [tensor for tensor in tensors if tensor.dim() and not any(tensor is index for index in indices)]
    is_mixed = wrappers and not all(isinstance(tensor, OnDevice) for tensor in operands)
    if is_mixed and name not in COPIES:
        faults.append(f"{name} mixes devices at {_place()}")
    crosses = name in COPIES and (is_mixed or (target is not None and bool(wrappers) != goes_there))
    is_masked = any(index.dtype == torch.bool for index in indices)
    if crosses or is_masked or name in (*SIZED_BY_VALUES, "_local_scalar_dense", "equal", "is_nonzero"):
        waits.append(f"{name} at {_place()}")

    plain_args, plain_kwargs = tree_map_only(OnDevice, lambda tensor: tensor.held, (args, kwargs))
    results = operator(*plain_args, **plain_kwargs | ({"device": torch.device("cpu")} if goes_there else {}))
    if (target is not None and not goes_there) or (name == "copy_" and not isinstance(args[0], OnDevice)):
        return results

    def wrap(result):
        changed = wrappers.get(id(result)) if operator._schema.is_mutable else None
        return changed if changed is not None and changed.shape == result.shape else OnDevice(result)

    return tree_map_only(torch.Tensor, wrap, results)


def _as_cudnn(function, *args, **kwargs):
    if not isinstance(args[0], OnDevice):
        return function(*args, **kwargs)
    if function.__name__ == "lstm":
        _, batch_sizes, (hidden, cell), weights = args
        if not batch_sizes.is_cpu or (len(weights) > 4) != (hidden.shape[-1] < cell.shape[-1]):
            faults.append(f"cuDNN refuses these sizes at {_place()}")
    if torch.is_autocast_enabled(DEVICE.type):
        faults.append(f"CUDA's autocast would run cuDNN in float16 at {_place()}")
    operators.add("cudnn")
    count = len(waits)
    results = function(*tree_map_only(OnDevice, torch.Tensor.cpu, args), **kwargs)
    results = tuple(result.to(DEVICE) for result in results)
    del waits[count:]
    return results


torch.lstm, torch._VF.gru = partial(_as_cudnn, torch.lstm), partial(_as_cudnn, torch.gru)

# `torch.tensor(..., device=…)` and an index that is a list go straight to these.
_library = torch.library.Library("aten", "IMPL")
_library.impl(
    "empty_strided",
    lambda size, stride, dtype=None, **_: OnDevice(torch.empty_strided(size, stride, dtype=dtype)),
    "PrivateUse1",
)


def _copy_from(source, target, non_blocking=False):
    waits.append(f"a tensor from Python's values at {_place()}")
    target.held.copy_(source)
    return target


_library.impl("_copy_from", _copy_from, "PrivateUse1")


def _autocast(operator, dtype, *args, **kwargs):
    def cast(tensor):
        return tensor.to(dtype or torch.get_autocast_dtype(DEVICE.type)) if tensor.is_floating_point() else tensor

    with torch._C._ExcludeDispatchKeyGuard(torch._C.DispatchKeySet(torch._C.DispatchKey.AutocastPrivateUse1)):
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
