"""The coach's advice on one shot, and the words for it."""

from functools import lru_cache

from card_tennis_agents.coach.guess import Turn
from card_tennis_agents.coach.hints import Advice, Coach
from card_tennis_env import Rules, View, decode_action
from card_tennis_env.game.actions import aimed_left
from card_tennis_env.game.umpire import Say, Umpire

from ..words import Refusal
from .history import History, Viewer
from .names import stand_in, translated

_SMALLEST_MISTAKE = 0.02  # in points; the champion's own mixed shots differ by less


def coach_for(rules: Rules) -> Coach:
    return _coach(rules.cards_only)


_coach = lru_cache(maxsize=16)(Coach)


def hint(history: History, seat: Viewer, turn: int | None = None) -> list[Advice]:
    """For this seat, now or at an earlier turn."""
    view = history.match.view(seat) if turn is None else history.steps[turn].views[seat]
    if seat is None or view.mover != seat or not view.rules.classic:
        raise Refusal("A hint is for your own turn, in Classic.")
    return coach_for(view.rules).hint(view, [Turn(step.views[seat], step.shot) for step in history.steps[:turn]])


def advice_on(action: int, advice: list[Advice]) -> Advice:
    """A miss is listed once, as aimed left."""
    by_action = {shot.action: shot for shot in advice}
    return by_action.get(action) or by_action[aimed_left(action)]


def is_mistake(shot: Advice) -> bool:
    return shot.cost > max(shot.noise, _SMALLEST_MISTAKE)


def is_recommended(shot: Advice, advice: list[Advice]) -> bool:
    """As good as the best, for all that the coach can tell. A miss must have something to show for itself."""
    best = advice[0]
    return not is_mistake(shot) and (shot.good or not best.good or shot.kept > best.kept)


def shot_in_words(view: View, action: int, umpire: Umpire) -> str:
    (hand, rank, aim), say = decode_action(view.rules, action), umpire.say
    card = umpire.rank(rank)
    if len(view.playable) > 1:
        card = say("{} from the right hand", card) if hand else say("{} from the left hand", card)
    if not view.is_good(rank):
        return say("{}, a miss", card)
    return say("{}, aimed right", card) if aim else say("{}, aimed left", card)


def legend(rules: Rules, say: Say) -> list[str]:
    """What a hint's figures mean."""
    model = translated(stand_in("champion", rules) or "champion", say)
    lines = [say("The chances suppose that both sides play on like {}.", model)]
    if not rules.independent_points:
        lines.append(say("Cards kept: what the cards left in your hands add later, in points like this one."))
    return lines
