"""A view or an observation as text. `Umpire` gives the sentences, and this module lays them out with the cards."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from .game.actions import decode_action
from .game.cards import RANK_NAMES, SIDES, Card, Shot
from .game.errors import CardTennisError
from .game.rules import Rules
from .game.umpire import Umpire, games_on_board, points_on_board
from .game.view import View
from .observation import layout, rank_at, side_at

Line = list[str | Card | None]  # words and cards. None is a hidden card.
NAMES = ("Player 0", "Player 1")
_SHOT = "{} from {} to {}"
_CARD_COLUMNS = 3


def describe(view: View, names: Sequence[str] = NAMES) -> str:
    """A view in the terminal's words: the score, the cards, this point's shots, and who must do what.

    The viewer's cards come second, `*` marks the server, and a hand that may be played from is in brackets.
    """
    if not isinstance(view, View):
        raise CardTennisError(
            f"describe takes a View, not {type(view).__name__}. Use match.view(seat), or view_of(observation, rules)."
        )
    if isinstance(names, str) or len(names) != 2:
        raise CardTennisError(f"names takes a name for each of the two players, not {names!r}.")
    umpire = Umpire(names)
    lines = holding_lines(view, umpire)
    if view.discards:
        lines.append(["Discards: ", *_spaced(sorted(view.discards))])
    lines += [shot_line(shot, (view.score.server + number) % 2, umpire) for number, shot in enumerate(view.shots)]
    title = heading(view, umpire, view.rules.surface)
    return "\n".join(filter(None, [title, *map(_as_text, lines), *status(view, names), umpire.wrap_ahead(view)]))


def heading(view: View, umpire: Umpire, setting: str) -> str:
    return ", ".join(filter(None, (setting, umpire.call(view.score), umpire.stake(view.score))))


def holding_lines(view: View, umpire: Umpire) -> list[Line]:
    """Each player's score and cards, the viewer's last."""
    near = view.seat or 0
    return [[_board(view, seat, umpire), *_cards_held(view, seat, umpire)] for seat in (1 - near, near)]


def rally_line(view: View, umpire: Umpire) -> Line:
    return [umpire.say("Rally"), ": ", *_spaced(shot.card for shot in view.shots)]


def shot_line(shot: Shot, hitter: int, umpire: Umpire, missed: bool = False) -> Line:
    say, (card, hand, aim) = umpire.say, shot
    how = [] if hand is None else [say("from the right hand") if hand else say("from the left hand")]
    if aim is not None and not missed:
        how.append(say("aimed right") if aim else say("aimed left"))
    return [f"{umpire.names[hitter]}: ", card, " ", ", ".join(how)]


def _board(view: View, seat: int, umpire: Umpire) -> str:
    mark = "*" if seat == view.score.server else " "
    name = umpire.names[seat].ljust(max(map(len, umpire.names)))
    games = "".join(f"{games[seat]} " for games in games_on_board(view.score))
    points = points_on_board(view.score)[seat]
    return f"{mark} {name}  {games} {umpire.say('AD') if points == 'AD' else points:>2}   "


def _cards_held(view: View, seat: int, umpire: Umpire) -> Line:
    say = umpire.say
    if not view.rules.classic:
        return [say("cards in the pile: {}", len(view.piles[seat]))]
    line: Line = []
    for side, title in zip(SIDES, (say("left"), say("right")), strict=True):
        cards = sorted(view.hands[seat][side], key=lambda card: card.rank if card else 0)
        opens, closes = "[]" if seat == view.mover and side in view.playable else "  "
        used = max((_CARD_COLUMNS + 1) * len(cards) - 1, 0)
        padding = " " * ((_CARD_COLUMNS + 1) * view.rules.hand_size + 1 - used)
        line += [f"{title} {opens}", *_spaced(cards), closes + padding]
    return line


def _spaced(cards: Iterable[Card | None]) -> Line:
    return [part for card in cards for part in (" ", card)][1:]


def _as_text(line: Line) -> str:
    return "".join(part if isinstance(part, str) else _face(part) for part in line).rstrip()


def _face(card: Card | None) -> str:
    """The suit is in lower case, since AD on the scoreboard is advantage."""
    return (RANK_NAMES[card.rank] + card.suit.lower() if card else "###").rjust(_CARD_COLUMNS)


def ansi(view: View, names: Sequence[str]) -> str:
    """What an environment renders as text."""
    near = view.seat or 0
    rally = ", ".join(f"{card}" if aim is None else f"{card} to the {aim}" for card, _, aim in view.shots)
    sets = " ".join(f"{first}-{second}" for first, second in view.score.games_by_set)
    return "\n".join(
        [
            f"{view.rules.surface.capitalize()} | games {sets} | {Umpire(names).call(view.score)}",
            _holding(view, 1 - near, names),
            f"  rally: {rally or 'none yet'}",
            _holding(view, near, names),
            *status(view, names),
        ]
    )


def status(view: View, names: Sequence[str]) -> list[str]:
    """How the last point ended, until the next is under way, and who must do what."""
    umpire = Umpire(names)
    if view.last_point and not view.shots:
        return [umpire.explain(view.last_point, view.rules), umpire.duty(view)]
    return [umpire.duty(view)]


def shot(rules: Rules, action: int) -> str:
    """A Classic action in words, such as 'K from left to right'."""
    hand, rank, aim = decode_action(rules, action)
    return _SHOT.format(RANK_NAMES[rank], hand, aim)


def position(rules: Rules, vector: NDArray[np.float32]) -> str:
    """The mover's observation in words, such as 'holding 4 9 Q | 2 7 7, after K from left to right'."""
    plan = layout(rules)
    holding = "with a face-down pile"
    if rules.classic:
        holding = f"holding {hands_in_words(rules, plan.part(vector, 'hands'))}"
    if "opponent_hands" in plan:
        holding += f" against {hands_in_words(rules, plan.part(vector, 'opponent_hands'))}"
    rally = _rally(rules, vector)
    return f"{holding}, after {', '.join(rally)}" if rally else f"{holding}, to serve"


def hands_in_words(rules: Rules, counts: NDArray[np.float32]) -> str:
    """Given [hand, rank index], such as '4 9 Q | 2 7 7'."""
    ranks = np.arange(rules.ranks) + rules.lowest
    hands = [" ".join(RANK_NAMES[rank] for rank in ranks.repeat(hand.astype(int)).tolist()) for hand in counts]
    return " | ".join(hand or "-" for hand in hands)


def _rally(rules: Rules, vector: NDArray[np.float32]) -> list[str]:
    """The shots that an observation keeps, the earliest first."""
    plan, shots = layout(rules), []
    heights = plan.part(vector, "shot_ranks")
    for age in np.flatnonzero(heights > 0)[::-1]:
        words = RANK_NAMES[rank_at(rules, heights[age])]
        if rules.classic:
            hand, aim = (side_at(plan.part(vector, name)[age]) for name in ("shot_hands", "shot_aims"))
            words = _SHOT.format(words, hand, aim)
        shots.append(words)
    return shots


def _holding(view: View, seat: int, names: Sequence[str]) -> str:
    if view.rules.classic:
        cards = "  ".join(f"{side}: {_cards(view.hands[seat][side])}" for side in SIDES)
    else:
        pile = view.piles[seat].values()
        cards = f"pile: {_cards(pile) if any(pile) else f'{len(pile)} cards'}"
    return f"{'*' if seat == view.score.server else ' '} {names[seat]}  {cards}"


def _cards(cards: Iterable[Card | None]) -> str:
    return " ".join(str(card or "??") for card in cards) or "empty"
