"""Opening an ONNX file that a stranger may have made."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from typing import Any

from card_tennis_env import CardTennisError

# onnxruntime reports to its maker, and keeps a device id, unless this is set before it starts.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

MOST_MEMORY = 2**30  # bytes, for the work of all Bots together; a Bot of ours needs a few megabytes
OUT_OF_MEMORY = re.compile(r"Available memory|Failed to allocate|bad_alloc|would require more|[Ii]nteger overflow")
_TOO_NEW = re.compile(r"Unsupported model IR version|under development|official support")
# Where tensors can lie, from onnx.proto: for each kind of message, the kind that each field number holds.
_FIELDS: dict[str, dict[int, str]] = {
    "model": {7: "graph", 25: "function"},
    "function": {7: "node", 11: "attribute"},
    "graph": {1: "node", 5: "tensor", 15: "sparse tensor"},
    "node": {5: "attribute"},
    "attribute": {5: "tensor", 6: "graph", 10: "tensor", 11: "graph", 22: "sparse tensor", 23: "sparse tensor"},
    "tensor": {13: "external data"},
}


def open_session(model: bytes, name: str) -> Any:
    """An onnxruntime session that reads no other file, and cannot take more than MOST_MEMORY."""
    from google.protobuf.message import DecodeError

    problem = "is damaged, or is not an ONNX file" if model else "is empty"
    damaged = CardTennisError(f"{name} {problem}. A Bot is the bot.onnx that card-tennis train leaves.")
    try:
        parts = set(_parts(model, "model"))
    except (DecodeError, RecursionError):
        raise damaged from None
    if "external data" in parts:
        raise CardTennisError(f"{name} points to data in another file. Export it with its weights inside.")
    if "sparse tensor" in parts:
        raise CardTennisError(f"{name} has a sparse tensor, which can swell to any size. Export it with dense ones.")

    onnxruntime = _runtime()
    options = onnxruntime.SessionOptions()
    options.add_session_config_entry("session.load_model_format", "ONNX")
    options.add_session_config_entry("session.use_env_allocators", "1")
    options.add_session_config_entry("session.use_device_allocator_for_initializers", "1")  # the file bounds those
    options.intra_op_num_threads = 1  # the networks are small: callers gain more by splitting the games
    options.log_severity_level = 4
    try:
        return onnxruntime.InferenceSession(
            model,
            options,
            providers=["CPUExecutionProvider"],
            enable_fallback=False,
            disabled_optimizers={"ConstantFolding"},  # which would build constants outside the bounded memory
        )
    except Exception as error:  # its errors share no narrower base class
        if not _TOO_NEW.search(str(error)):
            raise damaged from None
    raise CardTennisError(
        f"{name} uses a newer ONNX than onnxruntime {onnxruntime.__version__} reads. "
        "Upgrade onnxruntime, or export it with opset 18."
    )


@cache
def _runtime() -> Any:
    import onnxruntime  # slow to load, and the baselines do without it

    cpu = onnxruntime.OrtMemoryInfo(
        "Cpu", onnxruntime.OrtAllocatorType.ORT_ARENA_ALLOCATOR, 0, onnxruntime.OrtMemType.DEFAULT
    )
    with suppress(RuntimeError):  # the user's program has a shared allocator of its own
        onnxruntime.create_and_register_allocator(cpu, onnxruntime.OrtArenaCfg({"max_mem": MOST_MEMORY}))
    return onnxruntime


def _parts(message: bytes, kind: str) -> Iterator[str]:
    """The kinds of all that lies within. Protobuf reads fields without their schema, so onnx need not be installed."""
    from google.protobuf.empty_pb2 import Empty
    from google.protobuf.unknown_fields import UnknownFieldSet

    for field in UnknownFieldSet(Empty.FromString(message)):
        if (inner := _FIELDS[kind].get(field.field_number)) and isinstance(field.data, bytes):
            yield inner
            if inner in _FIELDS:
                yield from _parts(field.data, inner)
