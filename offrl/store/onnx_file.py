"""A policy as one ONNX file, with its scalers and labels inside."""

import json
import logging
import warnings
from typing import Any

import numpy as np
import torch
from torch import Tensor

from offrl.core.errors import InputError
from offrl.core.policy import Policy

ML_DOMAIN = "ai.onnx.ml"


class _Step(torch.nn.Module):
    def __init__(self, policy: Policy, inputs: list[str]) -> None:
        super().__init__()
        self.policy, self.inputs = policy, inputs

    def forward(self, *given: Tensor) -> tuple[Tensor, ...]:
        named = {name: value[None] for name, value in zip(self.inputs, given)}
        unused = named["observations"][..., :0]
        action, state = self.policy.step(
            *(named.get(name, unused) for name in ("observations", "previous_action", "state", "noise"))
        )
        return (action[0], state[0]) if self.policy.state_dim else (action[0],)


def to_onnx(policy: Policy) -> bytes:
    try:
        import onnx
        import onnxscript  # noqa: F401
    except ImportError:
        raise InputError("format=onnx needs two more packages. Install them: pip install onnx onnxscript") from None
    spec, recurrent = policy.spec, bool(policy.state_dim)
    widths = {"observations": spec.obs_dim, "previous_action": spec.action_dim * recurrent, "state": policy.state_dim}
    widths = {name: width for name, width in (widths | {"noise": policy.noise_dim}).items() if width}
    batch, level = torch.export.Dim("n"), logging.getLogger("torch.onnx").level
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(), torch.no_grad():
            warnings.simplefilter("ignore")
            program: Any = torch.onnx.export(
                _Step(policy, list(widths)).eval(),
                tuple(torch.zeros(5, width) for width in widths.values()),
                input_names=list(widths),
                output_names=["index" if spec.discrete else "action", *["next_state"] * recurrent],
                dynamic_shapes=(tuple({0: batch} for _ in widths),),
                dynamo=True,
                verbose=False,
            )
    finally:
        logging.getLogger("torch.onnx").setLevel(level)
    model = program.model_proto
    for part in (*model.graph.node, *model.graph.value_info, *model.graph.input, *model.graph.output, model.graph):
        del part.metadata_props[:]  # stack traces, with this machine's paths
    if spec.labels is not None:
        _answer_in_labels(onnx, model.graph, np.array(spec.labels))
    if spec.categories:
        _take_words(onnx, model, policy)
    onnx.helper.set_model_props(model, {"offrl.spec": json.dumps(spec.model_dump(mode="json"))})
    onnx.checker.check_model(model)
    return model.SerializeToString()


def _answer_in_labels(onnx: Any, graph: Any, labels: np.ndarray) -> None:
    table = onnx.numpy_helper.from_array(labels.astype(object) if labels.dtype.kind == "U" else labels, "labels")
    graph.initializer.append(table)
    graph.node.append(onnx.helper.make_node("GatherND", ["labels", "index"], ["action"]))
    graph.output[0].CopyFrom(onnx.helper.make_tensor_value_info("action", table.data_type, ["n", *labels.shape[1:]]))


def _take_words(onnx: Any, model: Any, policy: Policy) -> None:
    """`observations` becomes the numeric columns, and each text column gets an input of its own."""
    graph, helper, spec = model.graph, onnx.helper, policy.spec
    for node in graph.node:
        node.input[:] = ["encoded" if name == "observations" else name for name in node.input]
    nodes, words, numbers = [], [], 0
    for position, name in enumerate(spec.obs_names):
        if name in spec.categories:
            words.append(helper.make_tensor_value_info(f"text:{name}", onnx.TensorProto.STRING, ["n"]))
            options = {"domain": ML_DOMAIN, "cats_strings": spec.categories[name], "zeros": 0}
            nodes.append(helper.make_node("OneHotEncoder", [f"text:{name}"], [f"column{position}"], **options))
        else:
            graph.initializer.append(onnx.numpy_helper.from_array(np.array([numbers]), f"place{position}"))
            nodes.append(
                helper.make_node("Gather", ["observations", f"place{position}"], [f"column{position}"], axis=1)
            )
            numbers += 1
    nodes.append(helper.make_node("Concat", [node.output[0] for node in nodes], ["encoded"], axis=1))
    numeric = [helper.make_tensor_value_info("observations", onnx.TensorProto.FLOAT, ["n", numbers])] if numbers else []
    for field, parts in ((graph.node, [*nodes, *graph.node]), (graph.input, [*numeric, *words, *graph.input[1:]])):
        del field[:]
        field.extend(parts)
    model.opset_import.append(helper.make_opsetid(ML_DOMAIN, 1))
