"""A match at the keyboard."""

import sys
import time

from card_tennis_env import Side, View, encode_action

from ..console import RANDOM_MODE, progress, show, table
from ..matches.primer import primer
from ..matches.session import Session
from ..words import LANGUAGES, speaker
from .screen import Screen
from .typed import parse_shot, parse_side

_QUIT, _HELP, _HINT = ("quit", "exit", "выход"), ("help", "помощь"), ("hint", "?", "h", "совет")
_WATCHING_PAUSE = 0.8  # seconds
_ADVICE_SHOWN = 12


class Terminal:
    def __init__(self, session: Session, language: str) -> None:
        self._session = session
        self._speak(language)

    def play(self) -> None:
        session, screen = self._session, self._screen
        session.agents  # noqa: B018  # a missing opponent is named before the first move
        if not session.rules.classic:
            screen.tell(self._say(RANDOM_MODE))
        if not session.watching:
            screen.tell(self._say("Type help for the rules, hint for advice, ru for Russian, or quit."))
        try:
            while session.match.mover is not None:
                if session.watching and not session.view.shots:
                    screen.table(session.view)
                step = session.play(self._choose(session.view) if session.waits_for_human else None)
                self._screen.shot(step)
                time.sleep(_WATCHING_PAUSE * (session.watching and sys.stdout.isatty()))
            self._screen.tell(self._say("The record is in {}", session.path))
            if not session.watching and self._yes(self._say("See the review? (y/n)")):
                self.review()
        except (EOFError, KeyboardInterrupt) as stop:
            print()
            if session.match.mover is not None:
                show(self._say("Saved. To go on: {}", session.resume_command))  # unwrapped, so that it pastes
            if isinstance(stop, KeyboardInterrupt):
                raise

    def review(self) -> None:
        from ..matches.review import Review, is_mistake, shot_in_words  # the coach loads Numba

        session, say, tell, umpire = self._session, self._say, self._screen.tell, self._screen.umpire
        with progress(say("Reviewing")) as update:
            review = Review(session)
            for share in review.work:
                update(share)
        chances = review.match_chances
        graph = "".join("▁▂▃▄▅▆▇█"[min(int(8 * chance), 7)] for chance in chances[:: 1 + len(chances) // 76])
        verdict = table((title, f"{points:+.1f}") for title, points in review.verdict(say))
        tell("\n".join(["", *table([("", *umpire.names), *review.statistics(say)]), "", *verdict, ""]))
        tell(say("Chance of winning the match"), "\n", graph)
        if review.decisions:
            tell(say("Mistakes: {} in {} decisions", len(review.mistakes), review.decisions), style="bold")
        try:
            for turn, played, advice in review.mistakes:
                view = session.steps[turn].seen
                self._screen.table(view)
                tell(
                    say(
                        "You played {}. That cost {} of a point.",
                        shot_in_words(view, played.action, umpire),
                        f"{played.cost:.2f}",
                    )
                )
                if sys.stdin.isatty() and self._yes(say("Try again? (y/n)")):
                    action = self._shot(view, hints=False)
                    tried = next(one for one in advice if one.action == action)
                    tell(
                        say("That still costs {} of a point.", f"{tried.cost:.2f}")
                        if is_mistake(tried)
                        else say("Good shot!")
                    )
                tell(say("Best: {}", shot_in_words(view, advice[0].action, umpire)))
        except EOFError:
            print()

    def _speak(self, language: str) -> None:
        self._language, self._say = language, speaker(language)
        self._screen = Screen(self._session.umpire(self._say))

    def _choose(self, view: View) -> int:
        self._screen.table(view)
        self._screen.tell(self._screen.umpire.duty(view))
        if not view.rules.classic:
            return self._position(view)
        if view.forced_miss:
            self._screen.tell(self._say("No card will do."))
            card = min(filter(None, view.hands[0][view.playable[0]]))
            if not view.rules.refill:
                self._ask(self._say("Press Enter to go on"))
                return encode_action(view.rules, view.playable[0], card.rank, Side.LEFT)
        return self._shot(view)

    def _position(self, view: View) -> int:
        left = list(view.piles[0])
        while True:
            text = self._ask(self._say("Pick a card, 1 to {}, or press Enter", len(left))) or "1"
            if text in map(str, range(1, len(left) + 1)):
                return left[int(text) - 1]

    def _shot(self, view: View, hints: bool = True) -> int:
        while True:
            say, tell, umpire = self._say, self._screen.tell, self._screen.umpire
            question = say("Which card to shed?") if view.forced_miss else say("Card and aim (K l, 10 r)")
            typed = parse_shot(self._ask(question, hints), self._language)
            if not typed:
                tell(say("Type a rank (2 to 10, J, Q, K, A), then l or r to aim."))
                continue
            rank, aim = typed
            hands = [side for side in view.playable if any(card and card.rank == rank for card in view.hands[0][side])]
            if not hands:
                tell(say("You have no {} to play here.", umpire.rank(rank)))
            elif view.is_good(rank):
                aim = self._side(say("Aim left or right? (l/r)")) if aim is None else aim
                hand = hands[0] if len(hands) == 1 else self._side(say("From which hand? (l/r)"))
                return encode_action(view.rules, hand, rank, aim)
            elif view.forced_miss or self._yes(say("{} will miss. Play it anyway? (y/n)", umpire.rank(rank))):
                return encode_action(view.rules, hands[0], rank, Side.LEFT)

    def _side(self, question: str) -> Side:
        while (side := parse_side(self._ask(question))) is None:
            pass
        return side

    def _yes(self, question: str) -> bool:
        return self._ask(question, hints=False) in ("y", "yes", "д", "да")

    def _ask(self, question: str, hints: bool = True) -> str:
        """The next line that is no command."""
        while True:
            text = input(f"{question} > ").strip().lower()
            if not sys.stdin.isatty():
                print()
            if text in _QUIT:
                raise EOFError
            if text in LANGUAGES:
                self._speak(text)
                self._screen.table(self._session.view)
                self._screen.tell(self._screen.umpire.duty(self._session.view))
            elif text in _HELP:
                self._screen.tell("\n".join(primer(self._session.rules, self._say)))
            elif text in _HINT and hints:
                self._hint()
            else:
                return text

    def _hint(self) -> None:
        from ..matches.review import coach_for, hint, shot_in_words

        session, say, view = self._session, self._say, self._session.view
        if session.rules.classic:
            rows = [(say("Shot"), say("Wins the point"), say("Cards kept"))]
            for action, chance, kept, *_ in hint(session)[:_ADVICE_SHOWN]:
                rows.append((shot_in_words(view, action, self._screen.umpire), f"{chance:.0%}", f"{kept:+.2f}"))
            self._screen.tell("\n".join(table(row[: 2 + session.rules.refill] for row in rows)))
        else:
            self._screen.tell(say(RANDOM_MODE))
        chance = coach_for(session.rules).match_chance(view.score, 0)
        self._screen.tell(say("Chance of winning the match"), f" {'#' * round(20 * chance):.<20} {chance:.0%}")
