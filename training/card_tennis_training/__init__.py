"""How a Bot is learned and exported. The names exported here are the public interface.

All need torch, but for `plot`, and `export` of a champion.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .exploiter import export_best_response, train_exploiter
    from .exports.own_models import as_agent, export_bot
    from .plots import plot
    from .run.export import export
    from .run.train import Trained, train
    from .sweeps import sweep
    from .vec_env import make_vec_env

__all__ = [
    "Trained",
    "as_agent",
    "export",
    "export_best_response",
    "export_bot",
    "make_vec_env",
    "plot",
    "sweep",
    "train",
    "train_exploiter",
]
_HOMES = {
    "Trained": ".run.train",
    "as_agent": ".exports.own_models",
    "export": ".run.export",
    "export_best_response": ".exploiter",
    "export_bot": ".exports.own_models",
    "make_vec_env": ".vec_env",
    "plot": ".plots",
    "sweep": ".sweeps",
    "train": ".run.train",
    "train_exploiter": ".exploiter",
}


def __getattr__(name: str) -> Any:
    """torch takes seconds to load, so it waits until it is needed."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from card_tennis_env.game import with_install_advice

    with with_install_advice():
        return getattr(import_module(_HOMES[name], __name__), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
