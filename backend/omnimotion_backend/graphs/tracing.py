"""Trace a function of a torch module as an ONNX graph without weights."""

import io
import warnings
from collections.abc import Callable, Sequence

import onnx
import torch
from onnx import TensorProto, helper
from torch import Tensor, nn

from omnimotion_backend.graphs.archive import Graph, Weight

_OPSET = 17
_OWNER = "owner."
_RUNTIME_DOMAIN = "com.microsoft"


class _Traced(nn.Module):
    def __init__(self, owner: nn.Module, function: Callable[..., Sequence[Tensor]]) -> None:
        super().__init__()
        self.owner = owner
        self._function = function

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        return tuple(self._function(*inputs))


def traced(
    owner: nn.Module,
    function: Callable[..., Sequence[Tensor]],
    examples: Sequence[tuple[Tensor, Sequence[int]]],
    int8_prefixes: tuple[str, ...] = (),
) -> Graph:
    """
    Args:
        owner: The module whose weights the function uses, by the names that its checkpoint has.
        examples: For each input, an example and the axes whose sizes vary.
        int8_prefixes: The linear layers whose names begin so multiply in 8 bits.
    """
    names = [f"input{position}" for position in range(len(examples))]
    varying = {name: {axis: f"{name}_{axis}" for axis in axes} for name, (_, axes) in zip(names, examples, strict=True)}
    content = io.BytesIO()
    with warnings.catch_warnings(), torch.no_grad():
        # The newer exporter takes half a minute for what this one does in two seconds, and every training run exports.
        warnings.simplefilter("ignore")
        torch.onnx.export(
            _Traced(owner, function).eval(),
            tuple(example for example, _ in examples),
            content,  # type: ignore[arg-type]
            input_names=names,
            dynamic_axes=varying,
            opset_version=_OPSET,
            dynamo=False,
            export_params=False,
            keep_initializers_as_inputs=True,
            do_constant_folding=False,
        )
    model = onnx.load_from_string(content.getvalue())
    _multiply_in_int8(model, tuple(_OWNER + prefix for prefix in int8_prefixes))
    weights = _declare_weights(model.graph, {name: tuple(value.shape) for name, value in owner.state_dict().items()})
    return Graph(model.SerializeToString(), weights)


def _multiply_in_int8(model: onnx.ModelProto, prefixes: tuple[str, ...]) -> None:
    """A linear layer is traced as ``Gemm``, or on a batch of sequences as ``Transpose``, ``MatMul`` and ``Add``."""
    nodes = model.graph.node
    transposes = {node.output[0]: node for node in nodes if node.op_type == "Transpose"}
    adding_a_weight = {node.input[1]: node for node in nodes if node.op_type == "Add" and _OWNER in node.input[0]}
    for node in list(nodes):
        if node.op_type == "Gemm" and node.input[1].startswith(prefixes):
            weight, *bias = node.input[1:]
        elif node.op_type == "MatMul" and node.input[1] in transposes:
            weight, *bias = transposes[node.input[1]].input
            if not weight.startswith(prefixes):
                continue
            nodes.remove(transposes[node.input[1]])
            if addition := adding_a_weight.get(node.output[0]):
                bias = [addition.input[0]]
                node.output[0] = addition.output[0]
                nodes.remove(addition)
        else:
            continue
        # The empty name leaves out a zero point.
        inputs = [node.input[0], *Weight(name=weight, shape=(), form="int8").initialisers, "", *bias]
        node.CopyFrom(helper.make_node("DynamicQuantizeMatMul", inputs, list(node.output), domain=_RUNTIME_DOMAIN))
    if all(entry.domain != _RUNTIME_DOMAIN for entry in model.opset_import):
        model.opset_import.append(helper.make_opsetid(_RUNTIME_DOMAIN, 1))


def _declare_weights(graph: onnx.GraphProto, shapes: dict[str, tuple[int, ...]]) -> list[Weight]:
    """Turn the weights from inputs into constants whose values come later, so that the runtime lays them out once."""
    for entry in [entry for entry in graph.input if entry.name.startswith(_OWNER)]:
        graph.input.remove(entry)
    for number, node in enumerate(graph.node):
        node.name = f"node{number}"
        node.input[:] = [name.removeprefix(_OWNER) for name in node.input]
    used = {name for node in graph.node for name in node.input}
    weights = []
    for name, shape in shapes.items():
        whole = Weight(name=name, shape=shape, form="float32")
        if name in used:
            weights.append(whole)
            graph.initializer.append(_external(name, TensorProto.FLOAT, shape))
        quantised = whole.model_copy(update={"form": "int8"})
        values, scales = quantised.initialisers
        if values in used:
            weights.append(quantised)
            graph.initializer.append(_external(values, TensorProto.INT8, shape[::-1]))
            graph.initializer.append(_external(scales, TensorProto.FLOAT, shape[:1]))
    return weights


def _external(name: str, data_type: int, shape: tuple[int, ...]) -> TensorProto:
    tensor = TensorProto(name=name, data_type=data_type, dims=shape, data_location=TensorProto.EXTERNAL)
    tensor.external_data.add(key="location", value="weights")
    return tensor
