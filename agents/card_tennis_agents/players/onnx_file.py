"""Running an ONNX file that a stranger may have made, in bounded memory and time."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from threading import Timer
from typing import Any, Self

from numpy.typing import NDArray

from card_tennis_env import CardTennisError
from card_tennis_env.agent import Floats
from card_tennis_env.game.errors import Message

# onnxruntime reports to its maker, and keeps a device id, unless this is set before it starts.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

MOST_MEMORY = 2**30  # bytes, for the work of all Bots together; a Bot of ours needs a few megabytes
MOST_SECONDS = 3  # for one position; a Bot of ours needs a ten-thousandth of one
OUT_OF_MEMORY = re.compile(r"Available memory|Failed to allocate|bad_alloc|would require more|[Ii]nteger overflow")
_DAMAGED = Message("is damaged, or is not an ONNX file. A Bot is the bot.onnx that card-tennis train leaves.")
_TOO_NEW = re.compile(r"Unsupported model IR version|under development|official support")


class Shipped(bytes):
    """The content of a file that comes with the package. Its graph needs no check, so a match starts sooner."""


class OnnxSession:
    """A graph that is ready to run. Unlike onnxruntime's own session, it can be pickled and copied."""

    def __init__(self, model: bytes, name: str) -> None:
        self.model, self.name = model, name
        self._session = open_session(model, name)

    def probabilities(self, **inputs: NDArray[Any]) -> Floats:
        return self._session.run(["probabilities"], inputs)[0]

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.model, self.name)

    def __deepcopy__(self, memo: object) -> Self:
        """It holds no state, so copies of an agent share it."""
        return self


def open_session(model: bytes, name: str) -> Any:
    """An onnxruntime session that reads no other file, always ends, and cannot take more than MOST_MEMORY."""
    if not model:
        raise CardTennisError("{} is empty. A Bot is the bot.onnx that card-tennis train leaves.", name)
    if not isinstance(model, Shipped):
        _check_limits(model, name)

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


def _check_limits(model: bytes, name: str) -> None:
    from google.protobuf.message import DecodeError

    from .onnx_limits import check_graph  # onnx takes most of a second to load

    try:
        check_graph(model, name)
    except DecodeError:
        raise CardTennisError("{} {}", name, _DAMAGED) from None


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
