"""Actions as numbers. In Random mode an action is simply a position in the pile."""

from .cards import ACE, SIDES, Side
from .errors import IllegalAction
from .rules import Rules


def action_count(rules: Rules) -> int:
    return rules.ranks * (4 if rules.classic else 2)


def encode_action(rules: Rules, hand: int, rank: int, aim: int) -> int:
    """The Classic action that plays this rank (2 to 14) from this hand, with this aim."""
    if not (rules.classic and hand in SIDES and aim in SIDES and rules.lowest <= rank <= ACE):
        raise IllegalAction(f"These rules have no shot with hand {hand!r}, rank {rank!r} and aim {aim!r}.")
    return (hand * rules.ranks + rank - rules.lowest) * 2 + aim


def decode_action(rules: Rules, action: int) -> tuple[Side, int, Side]:
    """The hand, rank (2 to 14) and aim of a Classic action."""
    if not (rules.classic and 0 <= action < action_count(rules)):
        raise IllegalAction(f"These rules have no action {action} with a hand and an aim.")
    hand, rank = divmod(int(action) // 2, rules.ranks)
    return SIDES[hand], rules.lowest + rank, SIDES[action % 2]
