"""What the page is sent. All of it is made from a `View`, which holds no card that its seat may not see."""

from typing import Any

from card_tennis_agents.coach.hints import Advice
from card_tennis_env import Card, Side, View, encode_action
from card_tennis_env.game.umpire import Say, Umpire, points_on_board

from ..matches.primer import primer
from ..matches.review import Review, is_mistake, shot_in_words
from ..matches.session import Session

Json = dict[str, Any]


def match_state(session: Session, say: Say) -> Json:
    umpire, ending = session.umpire(say), session.ending()
    over = None
    if ending and (point := ending.last_point):
        announced = umpire.announce(session.steps[-1].seen.score, point.winner)
        over = frame(ending, umpire) | {"message": f"{umpire.explain(point, session.rules)}.", "call": announced}
        over |= {"rally": _rally(ending._replace(shots=point.shots), point.server), "pointWinner": point.winner}
        over["missed"] = point.reason == "miss"
    return {
        "id": session.path.stem,
        "turn": len(session.steps),
        "rules": session.rules.options,
        "primer": primer(session.rules, say),
        "names": umpire.names,
        "opponent": session.labels[1],
        "watching": session.watching,
        "winner": session.match.score.winner,
        "ending": over,  # the point that the last shot ended
        "frame": over if session.match.mover is None else frame(session.view, umpire),
    }


def frame(view: View, umpire: Umpire) -> Json:
    score = view.score
    return {
        "games": score.games_by_set,
        "points": points_on_board(score),
        "server": score.server,
        "call": umpire.call(score),
        "stake": umpire.stake(score),
        "message": umpire.duty(view),
        "mover": view.mover,
        "playable": view.playable,
        "direction": view.direction,
        "demand": umpire.demand(view),
        "forced": view.forced_miss,
        "hands": [[_hand(view, seat, side) for side in Side] for seat in range(len(view.hands))],
        "piles": [list(pile) for pile in view.piles],
        "rally": _rally(view, score.server),
        "discards": sorted(card.rank for card in view.discards),
    }


def advice(view: View, ranked: list[Advice], umpire: Umpire) -> list[Json]:
    return [
        {**one._asdict(), "words": shot_in_words(view, one.action, umpire), "mistake": is_mistake(one)}
        for one in ranked
    ]


def review(session: Session, done: Review, say: Say) -> Json:
    umpire, mistakes = session.umpire(say), []
    for turn, played, ranked in done.mistakes:
        view = session.steps[turn].seen
        point = sum(not step.seen.shots for step in session.steps[: turn + 1])
        shots = {"played": played.action, "advice": advice(view, ranked, umpire)}
        mistakes.append({"point": point, "frame": frame(view, umpire), **shots})
    return {
        "progress": 1,
        "statistics": done.statistics(say),
        "verdict": done.verdict(say),
        "chances": done.match_chances,
        "decisions": done.decisions,
        "mistakes": mistakes,
    }


def summary(session: Session) -> Json:
    return {
        "id": session.path.stem,
        "started": session.record.started,
        "opponent": session.labels[1],
        "watched": session.labels[0] if session.watching else None,
        "surface": session.rules.surface,
        "games": session.match.score.games_by_set,
        "winner": session.match.score.winner,
    }


def _hand(view: View, seat: int, side: Side) -> list[Json | None]:
    """A card that the viewer may play now comes with its action, aimed left."""

    def shown(card: Card) -> Json:
        if seat == view.mover == view.seat and side in view.playable:
            action = encode_action(view.rules, side, card.rank, Side.LEFT)
            return {**card._asdict(), "action": action, "good": view.is_good(card.rank)}
        return card._asdict()

    return [card and shown(card) for card in sorted(view.hands[seat][side], key=lambda card: card or ())]


def _rally(view: View, server: int) -> list[Json]:
    shots = enumerate(view.shots, server)
    return [{**card._asdict(), "hand": hand, "aim": aim, "seat": turn % 2} for turn, (card, hand, aim) in shots]
