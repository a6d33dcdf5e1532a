"""The compiled engine, which steps many matches at once."""

from .batch import Branches
from .tables import good_replies, score_graph, score_row

__all__ = ["Branches", "good_replies", "score_graph", "score_row"]
