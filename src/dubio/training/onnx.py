"""From a module to an ONNX model, and that model run by ONNX Runtime."""

import logging
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from io import StringIO
from typing import Any

import torch
from torch import Tensor, nn

from dubio.base.errors import InputError, require_extra

require_extra("onnx")
# ONNX Runtime reports its use to its maker, unless this is set before it is first imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime  # noqa: E402
from onnxscript import optimizer  # noqa: E402


def traced(module: nn.Module, examples: dict[str, Tensor], output: str, free_axes: dict[int, str]) -> Any:
    """The `ModelProto` of a module on the CPU, for inputs like the named examples but for the free axes."""
    try:
        with quiet():
            program = torch.onnx.export(
                module.eval(),
                tuple(examples.values()),
                input_names=list(examples),
                output_names=[output],
                dynamic_shapes=[free_axes] * len(examples),
                optimize=False,  # It takes a small number for 0, and so drops the guards against dividing by 0.
            )
            assert program is not None
            optimizer.fold_constants(program.model)
            optimizer.remove_unused_nodes(program.model)
    except torch.onnx.OnnxExporterError as error:
        cause = str(error.__cause__ or error).strip().splitlines()[0]
        raise InputError(f"This model cannot be written as ONNX: {cause}") from error
    model = program.model_proto
    for node in model.graph.node:
        node.ClearField("metadata_props")  # Stack traces, with the paths of this machine.
    return model


def session(model: bytes, threads: int = 0) -> Any:
    """An `InferenceSession` on the CPU; by default on every core."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads, 3
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


@contextmanager
def quiet() -> Iterator[None]:
    """Keep the converters' advice, which is meant for their own developers, from the user."""
    before = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"), redirect_stdout(StringIO()), redirect_stderr(StringIO()):
            yield
    finally:
        logging.disable(before)
