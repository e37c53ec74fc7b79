"""From a PyTorch network to an ONNX file."""

import logging
import warnings
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper

from gammasift.core.arrays import Numbers
from gammasift.io.atomic import replacing

_LEAST_HALVED = 1024  # smaller arrays cost little, and may be constants that float16 can't hold


def export(network: torch.nn.Module, inputs: Mapping[str, Numbers], path: Path) -> None:
    """`inputs` is a batch of at least two samples. Weights are stored as float16."""
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    samples = torch.export.Dim("samples")
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            network,
            tuple(torch.from_numpy(one) for one in inputs.values()),
            input_names=list(inputs),
            output_names=["output"],
            dynamic_shapes=[{0: samples}] * len(inputs),
            verbose=False,
        )
    assert program is not None
    model = program.model_proto
    graph = model.graph
    # The exporter notes a stack trace, with the trainer's own paths, on every node.
    for part in (graph, *graph.node, *graph.input, *graph.output, *graph.value_info):
        del part.metadata_props[:]
    for stored in graph.initializer:
        del stored.metadata_props[:]
        values, name = numpy_helper.to_array(stored), stored.name
        if values.dtype == np.float32 and values.size >= _LEAST_HALVED:
            stored.CopyFrom(numpy_helper.from_array(values.astype(np.float16), f"{name}.half"))
            widen = helper.make_node("Cast", [stored.name], [name], to=onnx.TensorProto.FLOAT)
            graph.node.insert(0, widen)
    with replacing(path) as scratch:
        scratch.write_bytes(model.SerializeToString())
