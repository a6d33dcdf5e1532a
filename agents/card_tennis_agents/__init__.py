"""Who plays Card Tennis, and how they are measured. The names exported here are the public interface."""

from .estimates import Estimate
from .measure.evaluation import Evaluation, evaluate
from .measure.odds import match_odds
from .players.openspiel import from_openspiel
from .roster.names import load

__all__ = ["Estimate", "Evaluation", "evaluate", "from_openspiel", "load", "match_odds"]
