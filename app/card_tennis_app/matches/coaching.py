"""The coach's advice on one shot, and the words for it."""

from functools import lru_cache

from card_tennis_agents.coach.hints import Advice, Coach
from card_tennis_agents.roster.champion import stand_in
from card_tennis_env import Rules, View, decode_action
from card_tennis_env.game.actions import aimed_left
from card_tennis_env.game.umpire import Say, Umpire

from ..words import Refusal, percent
from .history import History, Viewer
from .names import translated

_MOST_DECIMALS = 3

coach_for = lru_cache(maxsize=16)(Coach)


def hint(history: History, seat: Viewer, turn: int | None = None) -> list[Advice]:
    """Return the coach's advice for this seat, now or at an earlier turn."""
    view = history.view(seat, len(history.steps) if turn is None else turn)
    if seat is None or view.mover != seat or not view.rules.classic:
        raise Refusal("A hint is for your own turn, in Classic.")
    return coach_for(view.rules).hint(view, [step.views[seat] for step in history.steps[:turn]])


def advice_on(action: int, advice: list[Advice]) -> Advice:
    """Return the advice on this action. A miss is listed once, as aimed left."""
    by_action = {shot.action: shot for shot in advice}
    return by_action.get(action) or by_action[aimed_left(action)]


def match_chance_in_words(shot: Advice, advice: list[Advice], say: Say) -> str:
    """Return the chance, with as many decimals as it takes to show every mistake below every starred shot."""
    starred = min(100 * one.match_chance for one in advice if not one.mistake)
    unsure = [one for one in advice if not _settles(one)]  # a certain loss needs no decimals, as it alone is 0%
    blamed = max((100 * one.match_chance for one in unsure if one.mistake and one.cost), default=-1)
    enough = (digits for digits in range(_MOST_DECIMALS) if round(blamed, digits) < round(starred, digits))
    return percent(shot.match_chance, _settles(shot), next(enough, _MOST_DECIMALS), say)


def _settles(shot: Advice) -> bool:
    """Whether the shot decides the match by the cards, and not just in every playout."""
    return shot.certain and shot.match_chance in (0, 1)


def verdict_in_words(shot: Advice, advice: list[Advice], say: Say) -> str:
    if not shot.mistake:
        return say("Good shot!")
    if not shot.cost:
        return say("A miss gains nothing here.")
    before, after = (match_chance_in_words(one, advice, say) for one in (advice[0], shot))
    if before == after:
        return say("There is a better shot, though this point hardly matters to the match.")
    return say("Your chance of winning the match falls from {} to {}.", before, after)


def shot_in_words(view: View, action: int, umpire: Umpire) -> str:
    (hand, rank, aim), say = decode_action(view.rules, action), umpire.say
    card = umpire.rank(rank)
    if len(view.playable) > 1:
        card = say("{} from the right hand", card) if hand else say("{} from the left hand", card)
    if not view.is_good(rank):
        return say("{}, a miss", card)
    return say("{}, aimed right", card) if aim else say("{}, aimed left", card)


def legend(rules: Rules, say: Say) -> list[str]:
    """Return lines that say what a hint's figures mean."""
    model = stand_in("champion", rules) or "champion"
    player = say("the champion") if model == "champion" else translated(model, say)
    lines = [say("The chances suppose that from here on both sides play as {} does.", player)]
    if not rules.independent_points:
        lines.append(say("The chance of the match counts the cards that you keep."))
    return lines
