"""What the graph of a Bot may hold. onnxruntime would hang or crash on some that are refused here."""

from collections.abc import Iterable, Iterator

import onnx
from google.protobuf.message import DecodeError, Message

from card_tennis_env import CardTennisError

MOST_NODES = 10_000  # with every call of a function written out; a Bot of ours has about 100
MOST_DEPTH = 16  # of branches and functions within one another
_TOO_DEEP = f"has branches or functions more than {MOST_DEPTH} deep, or a function that calls itself. Flatten them."

Functions = dict[tuple[str, str, str], onnx.FunctionProto]  # by domain, name and overload


def check_graph(content: bytes, name: str) -> None:
    """Raise the first cause why a file is beyond the limits, or protobuf's `DecodeError` if it is no ONNX at all."""
    try:
        fault = next(_faults(onnx.load_from_string(content)), None)
    except (DecodeError, RecursionError) as error:  # protobuf has a limit of its own on depth
        if "depth" not in str(error).lower():
            raise
        fault = _TOO_DEEP
    if fault:
        raise CardTennisError("{} {}", name, fault)


def _faults(model: onnx.ModelProto) -> Iterator[str]:
    functions = {(function.domain, function.name, function.overload): function for function in model.functions}
    for count, (node, depth) in enumerate(_written_out(model.graph.node, functions), 1):
        if count > MOST_NODES:
            yield f"has more than {MOST_NODES:,} nodes, counting each call of a function. Export a smaller one."
        if depth > MOST_DEPTH:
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
    nodes: Iterable[onnx.NodeProto], functions: Functions, depth: int = 0
) -> Iterator[tuple[onnx.NodeProto, int]]:
    """Every node that could run, with its depth. It is lazy, as there may be no end to them."""
    for node in nodes:
        yield node, depth
        for graph in _subgraphs(node):
            yield from _written_out(graph.node, functions, depth + 1)
        if function := functions.get((node.domain, node.op_type, node.overload)):
            yield from _written_out(function.node, functions, depth + 1)


def _subgraphs(node: onnx.NodeProto) -> list[onnx.GraphProto]:
    return [attribute.g for attribute in node.attribute if attribute.HasField("g")]


def _parts(message: Message) -> Iterator[Message]:
    """The message, and all that lie within it."""
    yield message
    for field, value in message.ListFields():
        if field.message_type:
            for inner in [value] if isinstance(value, Message) else value:
                yield from _parts(inner)
