"""Who plays Card Tennis, and how they are measured. The names exported here are the public interface."""

from .estimates import Estimate
from .evaluation import Evaluation, evaluate
from .roster import load

__all__ = ["Estimate", "Evaluation", "evaluate", "load"]
