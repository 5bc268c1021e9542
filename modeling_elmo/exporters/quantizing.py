"""Turn a graph's multiplications by weights into 8-bit ones, in standard operators.

ONNX Runtime's own quantiser gives a whole batch one scale, so a sentence's vectors would depend on its batch mates.
Here each row of the input has its own, and so has each column of the weights.
"""

from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

_MIN_WEIGHTS = 1 << 14  # for a smaller matrix, rounding the inputs takes longer than the multiplication saves
_LARGEST_INPUT, _INPUT_ZERO = 127, 128  # inputs are unsigned
_LARGEST_WEIGHT = 63  # without VNNI, x86 adds two products in 16 bits, which weights of all 8 bits would overflow

_CONSTANTS = {
    "int8/last_axis": np.array([-1]),
    "int8/least": np.float32(1e-20),
    "int8/largest": np.float32(_LARGEST_INPUT),
    "int8/rounding": np.float32(_INPUT_ZERO + 0.5),
    "int8/zero": np.uint8(_INPUT_ZERO),
}


def quantize(model: Any) -> None:
    """Change an `onnx.ModelProto` in place."""
    weights = {tensor.name: tensor for tensor in model.graph.initializer}
    added = dict(_CONSTANTS)
    used = _rewrite(model.graph, weights, added)
    kept = [tensor for name, tensor in weights.items() if name in used]
    new = [numpy_helper.from_array(np.asarray(array), name) for name, array in added.items() if name in used]
    del model.graph.initializer[:]
    model.graph.initializer.extend([*kept, *new])


def _rewrite(graph: Any, weights: dict[str, Any], added: dict[str, Any]) -> set[str]:
    """Gives the names of all that the graph and its loops still read."""
    nodes = []
    used = set[str]()
    for node in graph.node:
        for body in (attribute.g for attribute in node.attribute if attribute.HasField("g")):
            used |= _rewrite(body, weights, added)
        weight = weights.get(node.input[1]) if node.op_type in ("MatMul", "Gemm") else None
        if weight is not None and len(weight.dims) == 2 and np.prod(weight.dims) >= _MIN_WEIGHTS:
            nodes += _in_integers(node, numpy_helper.to_array(weight), added)
        else:
            nodes.append(node)
    del graph.node[:]
    graph.node.extend(nodes)
    return used | {name for node in nodes for name in node.input}


def _in_integers(node: Any, weight: np.ndarray, added: dict[str, Any]) -> list[Any]:
    (inputs, _, *bias) = node.input
    output = node.output[0]
    nodes = []

    def add(operator: str, result: str, *operands: str, **attributes: Any) -> str:
        nodes.append(helper.make_node(operator, operands, [f"{output}/{result}"], **attributes))
        return f"{output}/{result}"

    if any(attribute.name == "transB" and attribute.i for attribute in node.attribute):
        weight = weight.T
    column_scales = np.abs(weight).max(0).clip(min=1e-20) / _LARGEST_WEIGHT
    added[f"{output}/weight"] = np.round(weight / column_scales).astype(np.int8)
    added[f"{output}/column_scales"] = column_scales.astype(np.float32)

    largest = add("ReduceMax", "largest", add("Abs", "sizes", inputs), "int8/last_axis")
    row_scales = add("Div", "row_scales", add("Max", "nonzero", largest, "int8/least"), "int8/largest")
    shifted = add("Add", "shifted", add("Div", "scaled", inputs, row_scales), "int8/rounding")
    integers = add("Cast", "integers", shifted, to=TensorProto.UINT8)
    products = add("MatMulInteger", "products", integers, f"{output}/weight", "int8/zero")
    floats = add("Cast", "floats", products, to=TensorProto.FLOAT)
    result = add("Mul", "by_rows", add("Mul", "by_columns", floats, f"{output}/column_scales"), row_scales)
    if bias:
        add("Add", "with_bias", result, *bias)
    nodes[-1].output[0] = output
    return nodes
