"""Running an ONNX graph, which may be a stranger's, in bounded memory and time. docs/formats/bot.md has the limits."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache
from threading import Timer
from typing import TYPE_CHECKING, Any, Self

from numpy.typing import NDArray

from card_tennis_env import CardTennisError
from card_tennis_env.game import Message

if TYPE_CHECKING:
    from onnx import FunctionProto, GraphProto, ModelProto, NodeProto

# onnxruntime reports to its maker, and keeps a device id, unless this is set before it starts.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

MOST_MEMORY = 2**30  # bytes, for the work of all Bots together; a Bot of ours needs a few megabytes
MOST_SECONDS = 3  # for one position; a Bot of ours needs a ten-thousandth of one
_MOST_NODES = 10_000  # with every call of a function written out; a Bot of ours has about 100
_MOST_DEPTH = 16  # of branches and functions within one another

_DAMAGED = Message("is damaged, or is not an ONNX file. A Bot is the bot.onnx that card-tennis train leaves.")
_TOO_DEEP = f"has branches or functions more than {_MOST_DEPTH} deep, or a function that calls itself. Flatten them."
# onnxruntime's errors tell their cause only in words.
OUT_OF_MEMORY = re.compile(r"Available memory|Failed to allocate|bad_alloc|would require more|[Ii]nteger overflow")
_TOO_NEW = re.compile(r"Unsupported model IR version|under development|official support")


class Shipped(bytes):
    """The content of a file that comes with the package. Its graph needs no check, so a match starts sooner."""


class OnnxSession:
    """A graph that is ready to run. Unlike onnxruntime's own session, it can be pickled and copied.

    It reads no other file, always ends, and cannot take more than MOST_MEMORY. `name` is for messages.
    """

    def __init__(self, model: bytes, name: str) -> None:
        if not model:
            raise CardTennisError("{} is empty. A Bot is the bot.onnx that card-tennis train leaves.", name)
        if not isinstance(model, Shipped) and (fault := _first_fault(model)):
            raise CardTennisError("{} {}", name, fault)
        self.model, self.name = model, name
        self._session = _opened(model, name)

    def output(self, name: str, **inputs: NDArray[Any]) -> NDArray[Any]:
        """Run the graph, and return its output of this name."""
        return self._session.run([name], inputs)[0]

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.model, self.name)

    def __deepcopy__(self, memo: object) -> Self:
        """It holds no state, so copies of an agent share it."""
        return self


@contextmanager
def time_limit() -> Iterator[Any]:
    """Options for a session's `run`, which make it fail at the first node after MOST_SECONDS."""
    options = _runtime().RunOptions()
    timer = Timer(MOST_SECONDS, setattr, (options, "terminate", True))
    timer.start()
    try:
        yield options
    finally:
        timer.cancel()


def _opened(model: bytes, name: str) -> Any:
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
            raise CardTennisError("{} {}", name, _DAMAGED) from None
    raise CardTennisError(
        f"{name} uses a newer ONNX than onnxruntime {onnxruntime.__version__} reads. "
        "Upgrade onnxruntime, or export it with opset 18."
    )


@cache
def _runtime() -> Any:
    import onnxruntime  # slow to load, and the baselines do without it

    if os.environ.get("ORT_DISABLE_TELEMETRY") != "0":
        onnxruntime.disable_telemetry_events()  # older builds for Windows ignore the variable
    cpu = onnxruntime.OrtMemoryInfo(
        "Cpu", onnxruntime.OrtAllocatorType.ORT_ARENA_ALLOCATOR, 0, onnxruntime.OrtMemType.DEFAULT
    )
    with suppress(RuntimeError):  # the user's program has a shared allocator of its own
        onnxruntime.create_and_register_allocator(cpu, onnxruntime.OrtArenaCfg({"max_mem": MOST_MEMORY}))
    return onnxruntime


def _first_fault(content: bytes) -> str | Message | None:
    """A reason to refuse a graph, if there is one. onnxruntime would hang or crash on some."""
    import onnx  # it takes most of a second to load
    from google.protobuf.message import DecodeError

    try:
        return next(_faults(onnx.load_from_string(content)), None)
    except (DecodeError, RecursionError) as error:  # protobuf has a limit of its own on depth
        return _TOO_DEEP if "depth" in str(error).lower() else _DAMAGED


def _faults(model: "ModelProto") -> Iterator[str]:
    import onnx

    functions = {(function.domain, function.name, function.overload): function for function in model.functions}
    for count, (node, depth) in enumerate(_written_out(model.graph.node, functions), 1):
        if count > _MOST_NODES:
            yield f"has more than {_MOST_NODES:,} nodes, counting each call of a function. Export a smaller one."
        if depth > _MOST_DEPTH:
            yield _TOO_DEEP
        if _subgraphs(node) and node.op_type != "If":
            yield f"has a {node.op_type} node, which may never end. Unroll the loop, or use an LSTM or GRU node."
    for part in _parts(model):
        if isinstance(part, onnx.TensorProto) and part.external_data:
            yield "points to data in another file. Export it with its weights inside."
        if isinstance(part, onnx.SparseTensorProto):
            yield "has a sparse tensor, which can swell to any size. Export it with dense ones."
        if isinstance(part, onnx.AttributeProto) and part.ref_attr_name and part.type == part.GRAPH:
            yield "passes a graph to a function, so its size cannot be told. Export it with its functions inlined."


def _written_out(
    nodes: Iterable["NodeProto"], functions: Mapping[tuple[str, str, str], "FunctionProto"], depth: int = 0
) -> Iterator[tuple["NodeProto", int]]:
    """Yield every node that could run, with its depth. There may be no end to them."""
    for node in nodes:
        yield node, depth
        for graph in _subgraphs(node):
            yield from _written_out(graph.node, functions, depth + 1)
        if function := functions.get((node.domain, node.op_type, node.overload)):
            yield from _written_out(function.node, functions, depth + 1)


def _subgraphs(node: "NodeProto") -> list["GraphProto"]:
    return [attribute.g for attribute in node.attribute if attribute.HasField("g")]


def _parts(message: Any) -> Iterator[Any]:
    """Yield a protobuf message, and all that lie within it."""
    yield message
    for field, value in message.ListFields():
        if field.message_type:
            for inner in value if isinstance(value, Iterable) else [value]:
                yield from _parts(inner)
