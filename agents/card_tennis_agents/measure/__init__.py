"""How strong an agent is, by play: against another, against many, and against players with habits."""

from .duel import MOST_POINTS
from .evaluation import PRECISION

__all__ = ["MOST_POINTS", "PRECISION"]
