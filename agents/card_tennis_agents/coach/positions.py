"""A position as a person writes it: the ranks in two hands, and the shots so far."""

from collections.abc import Iterator

from card_tennis_env import CardTennisError, Rules, Score, Side, View, encode_action
from card_tennis_env.encoding.views import RankedShot, view_from_ranks
from card_tennis_env.game.cards import RANK_NAMES
from card_tennis_env.game.notation import TypedShot, parse_shot

from .turns import hand_sizes, require_possible, turns_up_to


def read_position(rules: Rules, hands: str, shots: str, opponent_hands: str | None) -> View:
    """The mover's view in the first point of a match, as player 0."""
    if rules.open_hands and opponent_hands is None:
        raise CardTennisError("With open_hands the agent sees the other cards too. Give the opponent's hands.")
    if opponent_hands is not None and not rules.open_hands:
        raise CardTennisError("The agent does not see the opponent's hands. Leave them out, or set open_hands.")
    own, rally = _read_hands(rules, "hands", hands), _read_shots(rules, shots)
    score = Score(rules, opener=len(rally) % 2)
    own_sizes, other_sizes = hand_sizes(view_from_ranks(score, own, [[], []], rally), len(rally))
    if min(*own_sizes, *other_sizes) < 0:
        raise CardTennisError("No match can be in this position: a shot comes from an empty hand.")
    _require_sizes("the agent", own, own_sizes)
    if opponent_hands is None:
        view = view_from_ranks(score, own, [[None] * size for size in other_sizes], rally)
    else:
        other = _read_hands(rules, "opponent_hands", opponent_hands)
        _require_sizes("the opponent", other, other_sizes)
        view = view_from_ranks(score, own, other, rally)
    require_possible(view)
    return view


def earlier_turns(view: View) -> Iterator[tuple[View, int]]:
    """The mover's view before each of its own shots in this point, and the action that it played."""
    for then, (card, hand, aim) in turns_up_to(view, ()):
        if then.mover != view.mover:
            continue
        if view.rules.refill:
            raise CardTennisError(
                "This agent remembers its earlier turns, and with refill the position does not tell what it held then. "
                "Ask about a serve or a return."
            )
        assert hand is not None
        assert aim is not None
        hands = [[list(cards) for cards in pair] for pair in view.hands]
        for number, later in list(enumerate(view.shots))[len(then.shots) :]:
            hitter = (view.score.server + number) % 2
            is_seen = hitter == view.seat or view.rules.open_hands
            hands[hitter][later.hand or Side.LEFT].append(later.card if is_seen else None)
        before = then._replace(hands=tuple(tuple(map(tuple, pair)) for pair in hands))
        yield before, encode_action(view.rules, hand, card.rank, aim)


def _read_hands(rules: Rules, name: str, text: str) -> list[list[int]]:
    if not isinstance(text, str) or text.count("|") != 1:
        raise CardTennisError(f'{name} takes the left hand, a bar and the right, as in "4 Q A | 6 6 7", not {text!r}.')
    hands = [hand.replace(",", " ").split() for hand in text.split("|")]
    return [[_read_rank(rules, word) for word in hand if word != "-"] for hand in hands]


def _read_rank(rules: Rules, word: str) -> int:
    typed = parse_shot(word)
    if not typed or typed.aim is not None:
        raise CardTennisError(f"{word!r} is not a rank. Write 2 to 10, J, Q, K or A, with spaces between them.")
    return _rank_in_deck(rules, typed)


def _read_shots(rules: Rules, text: str) -> list[RankedShot]:
    if not isinstance(text, str):
        raise CardTennisError(f'shots takes text, as in "9 lr, J l", not {text!r}.')
    shots: list[RankedShot] = []
    for part in filter(None, map(str.strip, text.split(","))):
        typed = parse_shot(part)
        if not typed or typed.aim is None:
            raise CardTennisError(f'{part!r} is not a shot. Write a rank, a hand and an aim, as in "9 lr, J rl".')
        rank, hand = _rank_in_deck(rules, typed), typed.hand
        if shots:
            ball, _, aimed_at = shots[-1]
            if hand not in (aimed_at, None):
                raise CardTennisError(f"{part!r} must come from the {aimed_at} hand, where the ball was aimed.")
            if not rules.beats(rank, ball, rules.direction(len(shots))):
                raise CardTennisError(f"{part!r} does not beat the {RANK_NAMES[ball]}, so the point is over.")
            hand = aimed_at
        if hand is None:
            raise CardTennisError(f'A serve needs its hand and then its aim, as in "{RANK_NAMES[rank]} lr".')
        shots.append((rank, hand, typed.aim))
    return shots


def _rank_in_deck(rules: Rules, typed: TypedShot) -> int:
    if typed.rank < rules.lowest:
        raise CardTennisError(f"This deck has no {RANK_NAMES[typed.rank]}: it starts at {RANK_NAMES[rules.lowest]}.")
    return typed.rank


def _require_sizes(player: str, hands: list[list[int]], sizes: list[int]) -> None:
    if [len(hand) for hand in hands] != sizes:
        raise CardTennisError(
            f"At this turn {player} holds {sizes[0]} and {sizes[1]} cards, not {len(hands[0])} and {len(hands[1])}. "
            "Give the cards that are left, and all the shots so far."
        )
