"""Who plays Card Tennis, and how they are measured. The names exported here are the public interface."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .coach.determinization import determinize
from .coach.strategy import ShotValue, StrategyChart, strategy, strategy_chart
from .estimates import Estimate
from .habits.population import Population
from .measure.adaptation import Adaptation, adapt
from .measure.evaluation import Evaluation, Standing, evaluate, match_odds, tournament
from .mixture import Mixture
from .openspiel import from_openspiel
from .policy import Policy, RecurrentPolicy
from .registry import load

if TYPE_CHECKING:
    from .exploitability.exploit import exploit
    from .exploitability.leaks import Exploitability
    from .exploitability.responder import best_response
    from .solvers.solve import Solution, solve

__all__ = [
    "Adaptation",
    "Estimate",
    "Evaluation",
    "Exploitability",
    "Mixture",
    "Policy",
    "Population",
    "RecurrentPolicy",
    "ShotValue",
    "Solution",
    "Standing",
    "StrategyChart",
    "adapt",
    "best_response",
    "determinize",
    "evaluate",
    "exploit",
    "from_openspiel",
    "load",
    "match_odds",
    "solve",
    "strategy",
    "strategy_chart",
    "tournament",
]
_HOMES = {
    "best_response": ".exploitability.responder",
    "exploit": ".exploitability.exploit",
    "Exploitability": ".exploitability.leaks",
    "solve": ".solvers.solve",
    "Solution": ".solvers.solve",
}


def __getattr__(name: str) -> Any:
    """These load Numba, which a match against a Bot does without."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name], __name__), name)
