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
from .observation import layout, rally_in, ranks_held, ranks_played

CardLine = list[str | Card | None]  # words and cards. None is a hidden card.
NAMES = ("Player 0", "Player 1")
_CARD_COLUMNS = 3


# A view in the terminal's lines. The terminal adds colour.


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
    lines += [[miss] for miss in umpire.last_misses(view)]
    lines += [shot_line(shot, (view.score.server + number) % 2, umpire) for number, shot in enumerate(view.shots)]
    title = heading(view, umpire, view.rules.surface)
    return "\n".join(filter(None, [title, *map(_as_text, lines), *status(view, names), umpire.wrap_ahead(view)]))


def heading(view: View, umpire: Umpire, setting: str) -> str:
    return ", ".join(filter(None, (setting, umpire.call(view.score), umpire.stake(view.score))))


def holding_lines(view: View, umpire: Umpire) -> list[CardLine]:
    """Each player's score and cards, the viewer's last."""
    near = view.seat or 0
    return [[_board(view, seat, umpire), *_cards_held(view, seat, umpire)] for seat in (1 - near, near)]


def rally_line(view: View, umpire: Umpire) -> CardLine:
    return [umpire.say("Rally"), ": ", *_spaced(shot.card for shot in view.shots)]


def shot_line(shot: Shot, hitter: int, umpire: Umpire, missed: bool = False) -> CardLine:
    say, (card, hand, aim) = umpire.say, shot
    how = [] if hand is None else [say("from the right hand") if hand else say("from the left hand")]
    if aim is not None and not missed:
        how.append(say("aimed right") if aim else say("aimed left"))
    return [f"{umpire.names[hitter]}: ", card, " ", ", ".join(how)]


def status(view: View, names: Sequence[str]) -> list[str]:
    """How the last point ended, until the next is under way, and who must do what."""
    umpire = Umpire(names)
    if view.last_point and not view.shots:
        return [umpire.explain(view.last_point, view.rules), umpire.duty(view)]
    return [umpire.duty(view)]


def _board(view: View, seat: int, umpire: Umpire) -> str:
    mark = "*" if seat == view.score.server else " "
    name = umpire.names[seat].ljust(max(map(len, umpire.names)))
    games = "".join(f"{games[seat]} " for games in games_on_board(view.score))
    points = points_on_board(view.score)[seat]
    return f"{mark} {name}  {games} {umpire.say('AD') if points == 'AD' else points:>2}   "


def _cards_held(view: View, seat: int, umpire: Umpire) -> CardLine:
    say = umpire.say
    if not view.rules.classic:
        return [say("cards in the pile: {}", len(view.piles[seat]))]
    line: CardLine = []
    for side, title in zip(SIDES, (say("left"), say("right")), strict=True):
        cards = sorted(view.hands[seat][side], key=lambda card: card.rank if card else 0)
        opens, closes = "[]" if seat == view.mover and side in view.playable else "  "
        used = max((_CARD_COLUMNS + 1) * len(cards) - 1, 0)
        padding = " " * ((_CARD_COLUMNS + 1) * view.rules.hand_size + 1 - used)
        line += [f"{title} {opens}", *_spaced(cards), closes + padding]
    return line


def _spaced(cards: Iterable[Card | None]) -> CardLine:
    return [part for card in cards for part in (" ", card)][1:]


def _as_text(line: CardLine) -> str:
    return "".join(part if isinstance(part, str) else _face(part) for part in line).rstrip()


def _face(card: Card | None) -> str:
    """The suit is in lower case, since AD on the scoreboard is advantage."""
    return (RANK_NAMES[card.rank] + card.suit.lower() if card else "###").rjust(_CARD_COLUMNS)


# A view as an environment renders it


def ansi(view: View, names: Sequence[str]) -> str:
    """Return what `render_mode="ansi"` shows. The golden games hold it, so it never changes."""
    near = view.seat or 0
    rally = ", ".join(f"{card}" if aim is None else f"{card} to the {aim}" for card, _, aim in view.shots)
    sets = " ".join(f"{first}-{second}" for first, second in view.score.games_by_set)
    return "\n".join(
        [
            f"{view.rules.surface.capitalize()} | games {sets} | {Umpire(names).call(view.score)}",
            _rendered_holding(view, 1 - near, names),
            f"  rally: {rally or 'none yet'}",
            _rendered_holding(view, near, names),
            *status(view, names),
        ]
    )


def _rendered_holding(view: View, seat: int, names: Sequence[str]) -> str:
    if view.rules.classic:
        cards = "  ".join(f"{side}: {_rendered_cards(view.hands[seat][side])}" for side in SIDES)
    else:
        pile = view.piles[seat].values()
        cards = f"pile: {_rendered_cards(pile) if any(pile) else f'{len(pile)} cards'}"
    return f"{'*' if seat == view.score.server else ' '} {names[seat]}  {cards}"


def _rendered_cards(cards: Iterable[Card | None]) -> str:
    return " ".join(str(card or "??") for card in cards) or "empty"


# Actions and observations in a few words, for messages and reports


def shot(rules: Rules, action: int) -> str:
    """A Classic action in words, such as 'K from left to right'."""
    hand, rank, aim = decode_action(rules, action)
    return f"{RANK_NAMES[rank]} from {hand} to {aim}"


def position(rules: Rules, vector: NDArray[np.float32]) -> str:
    """The mover's observation in words, such as 'holding 4 9 Q | 2 7 7, after K from left to right'."""
    plan = layout(rules)
    holding = "with a face-down pile"
    if rules.classic:
        holding = f"holding {hands_in_words(rules, plan.part(vector, 'hands'))}"
    if "opponent_hands" in plan:
        holding += f" against {hands_in_words(rules, plan.part(vector, 'opponent_hands'))}"
    if rules.classic:
        rally = [shot(rules, action) for action in rally_in(rules, vector)]
    else:
        rally = [RANK_NAMES[rank] for rank in ranks_played(rules, vector)]
    return f"{holding}, after {', '.join(rally)}" if rally else f"{holding}, to serve"


def hands_in_words(rules: Rules, counts: NDArray[np.float32]) -> str:
    """Return counts by [hand, rank index] as words, such as '4 9 Q | 2 7 7'."""
    hands = [" ".join(RANK_NAMES[rank] for rank in hand) for hand in ranks_held(rules, counts)]
    return " | ".join(hand or "-" for hand in hands)
