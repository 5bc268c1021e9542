"""Pure functions of tensors, replayed from CUDA graphs.

A small step of a recurrence takes a GPU less time to run than the host takes to launch its kernels. A graph records the
kernels of many steps, for inputs of one shape, and launches them all in one call.
"""

import threading
import warnings
import weakref
from collections import OrderedDict
from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor

from .elmo_private_torch import is_being_transformed

Tensors = tuple[Tensor, ...]

_MAX_STEP_VALUES = 1 << 18  # rows times width. A larger step keeps a GPU busy by itself.
_MIN_ROWS = 8
_MAX_CACHE_BYTES = 1 << 30  # of the graphs' inputs and outputs, for each stream
_TOLERANCES = {torch.float16: 1e-2, torch.bfloat16: 5e-2}  # of the largest value
_FLOAT32_TOLERANCE = 1e-3

_caches: dict[Hashable, "_GraphCache"] = {}  # by stream, since only its order keeps replays from overlapping
_has_failed = False


def replayed_rows(rows: int, width: int, like: Tensor) -> int | None:
    """The rows to pad a step to, so that few graphs serve all batches. None if the step is better run without one."""
    padded = max(_MIN_ROWS, 1 << (rows - 1).bit_length())
    if not like.is_cuda or _has_failed or padded * width > _MAX_STEP_VALUES:
        return None
    if torch.compiler.is_compiling() or is_being_transformed() or torch.cuda.is_current_stream_capturing():
        return None
    return padded


class Replayable:
    """`function(*inputs, *weights, **settings)`, for one pass over a batch, during which the weights must not change.

    The function may not write to its arguments, draw random numbers, or read a value on the host.
    """

    def __init__(self, function: Callable[..., Tensors], weights: Sequence[Tensor], **settings: Hashable) -> None:
        self.function = partial(function, **settings)
        self.weights = tuple(weights)
        self.key = (function, *settings.items())

    def __call__(self, *inputs: Tensor, from_graph: bool) -> Tensors:
        """A graph records no gradient."""
        if from_graph and not _has_failed:
            with torch.cuda.device(inputs[0].device):
                stream = torch.cuda.current_stream()
                if stream not in _caches:
                    _caches.setdefault(stream, _GraphCache())
                if outputs := _caches[stream].replay(self, inputs):
                    return outputs
        return self.function(*inputs, *self.weights)


class Differentiable:
    """Like a `Replayable` without settings. Its backward pass is a graph too, which runs the function again.

    Args:
        output_count: How many tensors the function returns.
    """

    def __init__(self, function: Callable[..., Tensors], weights: Sequence[Tensor], output_count: int) -> None:
        self.forward = Replayable(function, weights)
        self.backward = Replayable(_gradients, weights, of=function, output_count=output_count)

    def __call__(self, *inputs: Tensor, from_graph: bool) -> Tensors:
        if from_graph:
            return _Recomputed.apply(self, *inputs, *self.forward.weights)
        return self.forward(*inputs, from_graph=False)


class _Recomputed(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, run: Differentiable, *tensors: Tensor) -> Tensors:
        ctx.run = run
        ctx.input_count = len(tensors) - len(run.forward.weights)
        ctx.save_for_backward(*tensors)
        return run.forward(*tensors[: ctx.input_count], from_graph=True)

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, *d_outputs: Tensor) -> tuple[Tensor | None, ...]:
        tensors = ctx.saved_tensors
        gradients = iter(ctx.run.backward(*d_outputs, *tensors[: ctx.input_count], from_graph=True))
        return None, *(next(gradients) if tensor.is_floating_point() else None for tensor in tensors)


@torch.enable_grad()
def _gradients(*tensors: Tensor, of: Callable[..., Tensors], output_count: int) -> Tensors:
    """From the outputs' gradients and a function's arguments, the gradients of the floating-point ones."""
    arguments = [tensor.detach().requires_grad_(tensor.is_floating_point()) for tensor in tensors[output_count:]]
    sources = [argument for argument in arguments if argument.requires_grad]
    return torch.autograd.grad(of(*arguments), sources, tensors[:output_count])


class _Graph:
    """It reads and writes tensors of its own."""

    def __init__(self, run: Replayable, inputs: Tensors, pool: Any, stream: "torch.cuda.Stream") -> None:
        self.inputs = [tensor.new_zeros(tensor.shape) for tensor in inputs]
        self.weights = [tensor.new_zeros(tensor.shape) for tensor in run.weights]
        self.weights_from: Callable[[], Replayable | None] = lambda: None
        self.graph = torch.cuda.CUDAGraph()

        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):  # `torch.cuda.graph` would also collect garbage and empty the cache, each time
            run.function(*self.inputs, *self.weights)  # cuBLAS sets itself up outside the capture
            self.graph.capture_begin(pool, capture_error_mode="thread_local")
            try:
                self.outputs = run.function(*self.inputs, *self.weights)
            finally:
                self.graph.capture_end()
        torch.cuda.current_stream().wait_stream(stream)

        # On other values than the capture's, so that any work that it has missed shows.
        if not all(map(_is_close, self.replay(run, inputs), run.function(*inputs, *run.weights))):
            raise RuntimeError("a replay gave other values than the same steps without a graph")
        self.bytes = sum(tensor.nbytes for tensor in (*self.inputs, *self.weights, *self.outputs))

    def replay(self, run: Replayable, inputs: Tensors) -> Tensors:
        if self.weights_from() is not run:
            for own, given in zip(self.weights, run.weights, strict=True):
                own.copy_(given)
            self.weights_from = weakref.ref(run)
        for own, given in zip(self.inputs, inputs, strict=True):
            own.copy_(given)
        self.graph.replay()
        return tuple(output.clone() for output in self.outputs)  # so graphs may share one pool, in any order


def _is_close(replayed: Tensor, eager: Tensor) -> bool:
    tolerance = _TOLERANCES.get(eager.dtype, _FLOAT32_TOLERANCE)
    largest = float(eager.nan_to_num(0, 0, 0).abs().max())
    return bool(torch.isclose(replayed, eager, rtol=0, atol=tolerance * largest, equal_nan=True).all())


class _GraphCache:
    """The graphs of one stream, which threads may share. It drops the least recently used."""

    def __init__(self) -> None:
        self.graphs: OrderedDict[Hashable, _Graph] = OrderedDict()
        self._lock = threading.Lock()
        self._pool = torch.cuda.graph_pool_handle()
        self._capture_stream = torch.cuda.Stream()

    def replay(self, run: Replayable, inputs: Tensors) -> Tensors | None:
        """None if the function cannot be captured."""
        shapes = [(tensor.shape, tensor.dtype) for tensor in (*inputs, *run.weights)]
        key = (run.key, torch.backends.cuda.matmul.fp32_precision, *shapes)
        with self._lock, torch.no_grad():
            if key not in self.graphs and not self._capture(key, run, inputs):
                return None
            self.graphs.move_to_end(key)
            return self.graphs[key].replay(run, inputs)

    def _capture(self, key: Hashable, run: Replayable, inputs: Tensors) -> bool:
        global _has_failed
        if _has_failed:
            return False
        try:
            # The graph outlives its caller's modes.
            with torch.inference_mode(False), torch.no_grad(), torch.autocast(inputs[0].device.type, enabled=False):
                self.graphs[key] = _Graph(run, inputs, self._pool, self._capture_stream)
        except RuntimeError as error:
            _has_failed = True
            _caches.clear()
            cause = str(error).partition("\n")[0]
            warnings.warn(f"ELMo goes on without CUDA graphs, and more slowly: {cause}", stacklevel=1)
            return False
        while len(self.graphs) > 1 and sum(graph.bytes for graph in self.graphs.values()) > _MAX_CACHE_BYTES:
            self.graphs.popitem(last=False)
        return True
