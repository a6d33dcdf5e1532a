"""How a Bot is learned and exported. The names exported here are the public interface; both need torch."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .export import export_bot
    from .ppo.vec_env import make_vec_env

__all__ = ["export_bot", "make_vec_env"]
_HOMES = {"export_bot": ".export", "make_vec_env": ".ppo.vec_env"}


def __getattr__(name: str) -> Any:
    """torch takes seconds to load, so it waits until it is needed."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name], __name__), name)
