"""Which method suits which rules. Each lists the options that it is known to hold under.

A new rule is in none of these lists, so it gets no exact answer until someone has checked the method and added it.
"""

from enum import Enum, auto

from card_tennis_env import Rules
from card_tennis_env.game import one_of

MOST_CARDS_IN_A_TREE = 3  # in one hand: the tree counts each rank in two bits
_ANY_DECK = {"surface", "ties", "ranks"}


class Method(Enum):
    LUCK = auto()  # no choice matters, and the value is a sum over all rallies
    MINIMAX = auto()  # nothing is hidden, so each deal can be solved on its own
    TREE = auto()  # hands are hidden, and the public tree of one point holds all that matters
    NONE = auto()  # nothing exact is known: agents can only be trained, and played against each other


def method_for(rules: Rules) -> Method:
    changed = rules.unusual.keys()
    if not rules.classic and changed <= {*_ANY_DECK, "mode"}:
        return Method.LUCK
    if rules.nothing_hidden and changed <= {*_ANY_DECK, "hand_size", "open_hands"}:
        return Method.MINIMAX
    if changed <= {*_ANY_DECK, "hand_size"} and rules.hand_size <= MOST_CARDS_IN_A_TREE:
        return Method.TREE
    return Method.NONE


def has_best_response(rules: Rules) -> bool:
    """Whether a true best response is known. Unlike minimax it cuts no branch off, so it needs small hands too."""
    return method_for(rules) is not Method.NONE and rules.hand_size <= MOST_CARDS_IN_A_TREE


def point_or_match(name: str, choice: str | None, rules: Rules) -> str:
    """What to judge by: the caller's choice, or else matches wherever a point can be given up for a later one."""
    if choice is not None:
        return one_of(name, choice, ("point", "match"))
    return "point" if rules.independent_points or rules.match == "point" else "match"
