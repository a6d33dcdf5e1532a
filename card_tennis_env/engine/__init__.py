"""The compiled engine, which steps many matches at once."""

from .batch import Branches
from .tables import good_replies, score_graph

__all__ = ["Branches", "good_replies", "score_graph"]
