"""The table, drawn in the terminal."""

from collections.abc import Iterable

from rich.console import Console
from rich.text import Text

from card_tennis_env import Card, Side, View
from card_tennis_env.game.umpire import Umpire, points_on_board

from ..console import plain
from ..matches.session import Step

_SUITS = dict(zip("SHDC", "♠♥♦♣", strict=True))
_COURTS = {"clay": "dark_orange3", "hard": "dodger_blue2", "grass": "green4"}


class Screen:
    def __init__(self, umpire: Umpire) -> None:
        self.umpire, self._console = umpire, Console(highlight=False)
        self._unicode = self._console.encoding.startswith("utf")
        self._names = [plain(name) for name in umpire.names]

    def tell(self, *parts: str | Text, style: str = "") -> None:
        safe = (plain(part) if isinstance(part, str) else part for part in parts)
        self._console.print(Text.assemble(*safe, style=style))

    def table(self, view: View) -> None:
        """The score and both players' cards. The hand that must play is in brackets."""
        umpire, score = self.umpire, view.score
        title = ", ".join(filter(None, (umpire.say(view.rules.surface), umpire.call(score), umpire.stake(score))))
        self._console.print()
        self._console.rule(Text(plain(title), "bold"), style=_COURTS[view.rules.surface], align="left")
        for seat in (1, 0):
            games = " ".join(str(games[seat]) for games in score.games_by_set)
            name = self._names[seat].ljust(max(map(len, self._names)))
            board = f"{'*' if seat == score.server else ' '} {name}  {games}  {points_on_board(score)[seat]:>2}   "
            self.tell(board, *self._holding(view, seat))
        if view.shots:
            self.tell(umpire.say("Rally"), ": ", self._cards(shot.card for shot in view.shots))

    def shot(self, step: Step) -> None:
        """What was played and, if that ended the point, why."""
        umpire, say, (card, hand, aim), point = self.umpire, self.umpire.say, step.shot, step.point
        how = [] if hand is None else [say("from the right hand") if hand else say("from the left hand")]
        if aim is not None and not (point and point.reason == "miss"):
            how.append(say("aimed right") if aim else say("aimed left"))
        self.tell(f"{self._names[step.seen.mover or 0]}: ", self._cards([card]), " ", ", ".join(how))
        if point:
            call = umpire.announce(step.seen.score, point.winner)
            self.tell(
                f"{umpire.explain(point, step.seen.rules)}. {call}.", style="bold red" if point.winner else "bold green"
            )

    def _holding(self, view: View, seat: int) -> list[str | Text]:
        say = self.umpire.say
        if not view.rules.classic:
            return [say("cards in the pile: {}", len(view.piles[seat]))]
        parts: list[str | Text] = []
        for side, title in zip(Side, (say("left"), say("right")), strict=True):
            cards = self._cards(sorted(view.hands[seat][side], key=lambda card: card.rank if card else 0))
            opens, closes = "[]" if seat == view.mover and side in view.playable else "  "
            parts += [f"{title} {opens}", cards, closes + " " * (4 * view.rules.hand_size + 1 - len(cards))]
        return parts

    def _cards(self, cards: Iterable[Card | None]) -> Text:
        return Text(" ").join(map(self._card, cards))

    def _card(self, card: Card | None) -> Text:
        if card is None:
            return Text("###", "blue on blue")
        face = self.umpire.rank(card.rank) + (_SUITS[card.suit] if self._unicode else card.suit.lower())
        return Text(face.rjust(3), f"{'red3' if card.suit in 'HD' else 'grey0'} on grey100")
