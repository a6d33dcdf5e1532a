"""What the page is sent. All of it is made from a `View`, which holds no card that its seat may not see.

Whatever is listed by seat has seat 0 first, whoever asks.
"""

from typing import Any

from card_tennis_agents.coach import Advice, has_a_choice
from card_tennis_env import Card, Side, View, encode_action
from card_tennis_env.game import Say, Umpire, games_on_board, points_on_board

from ..matches.record import Damaged, FromNewerRelease
from ..matches.review import Review, decimals_for, legend, match_chance_in_words, shot_in_words, verdict_in_words
from ..matches.rival import knows_the_person, remark
from ..matches.session import PlayedShot, Session
from ..matches.store import id_of
from ..matches.summary import Summary, between_friends
from ..matches.wording import length, rules_in_a_minute, setting, titles
from .access import Viewpoint, is_remote

Json = dict[str, Any]


def match_state(session: Session, seat: Viewpoint, say: Say) -> Json:
    umpire, view, record = session.umpire(say), seat.shown(session.view(seat.viewer)), session.record
    last = session.history.last_ending()
    last_point = _point_over(last, seat, umpire) if last else None
    ending = None if view.shots else last_point
    return {
        "id": id_of(session.path),
        "turn": len(session.steps),
        "rules": session.rules.options,
        "primer": rules_in_a_minute(session.rules, say),
        "legend": legend(session.rules, say),
        "names": umpire.names,
        "titles": titles(record, say),
        "watching": session.watching,
        "people": record.people,
        "remote": is_remote(session),
        "seat": seat.viewer or 0,
        "covered": seat.covered,
        "hintsAllowed": session.hints_allowed,
        "hintsAgreed": record.hints,
        "winner": session.match.score.winner,
        "remark": remark(session, say) or _greeting(session, say),
        "ending": ending,  # the point that the last shot ended
        "lastPoint": last_point if len(view.shots) < 2 else None,  # until the receiver, too, has played again
        "frame": ending if session.match.mover is None else frame(view, umpire),
    }


def frame(view: View, umpire: Umpire) -> Json:
    score = view.score
    return {
        "board": games_on_board(score),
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
        "choice": view.rules.classic and view.seat is not None and has_a_choice(view),
        "wrap": umpire.wrap_ahead(view),
        "hands": [[_hand(view, seat, side) for side in Side] for seat in range(len(view.hands))],
        "piles": [list(pile) for pile in view.piles],
        "rally": _rally(view, score.server),
        "discards": sorted(card.rank for card in view.discards),
        "lastMisses": umpire.last_misses(view),
    }


def advice(view: View, ranked: list[Advice], umpire: Umpire, decimals: int | None = None) -> list[Json]:
    decimals = decimals_for(ranked) if decimals is None else decimals
    return [
        {
            "action": shot.action,
            "words": shot_in_words(view, shot.action, umpire),
            "chance": shot.chance,
            "certain": shot.certain,
            "starred": shot.starred,
            "mistake": shot.mistake,
            "matchChanceInWords": match_chance_in_words(shot, decimals, umpire.say),
            "verdict": verdict_in_words(shot, ranked[0], decimals, umpire.say),
        }
        for shot in ranked
    ]


def review(session: Session, done: Review, say: Say) -> Json:
    umpire, decimals, mistakes = session.umpire(say), done.decimals, []
    chances = done.match_chances
    for mistake in done.mistakes:
        view = session.steps[mistake.turn].views[done.seat]
        mistakes.append(
            {
                "point": mistake.point,
                "frame": frame(view, umpire),
                "played": mistake.played.action,
                "advice": advice(view, mistake.advice, umpire, decimals),
                "costInWords": verdict_in_words(mistake.played, mistake.advice[0], decimals, say),
                "matchChance": chances[mistake.point - 1],
            }
        )
    return {
        "progress": 1,
        "statistics": done.statistics(say),
        "verdict": done.breakdown(say),
        "chances": chances,
        "decisions": done.decisions,
        "mistakes": mistakes,
    }


def summary(match: Summary, say: Say) -> Json:
    record = match.record
    return {
        "id": id_of(match.path),
        "started": record.started,
        "titles": titles(record, say),
        "people": record.people,
        "remote": record.screens == 2,
        "friend": between_friends(match, say),
        "mover": match.mover,
        "rules": " · ".join([length(record.rules, say), *setting(record.rules, say)]),
        "result": match.result(say),
        "points": match.points,
        "winner": match.score.winner,
    }


def unopened(damage: Damaged, say: Say) -> Json:
    """Return the row of the list for a record that is damaged, or from a newer release."""
    return {"id": id_of(damage.path), "words": damage.brief.worded(say), "newer": isinstance(damage, FromNewerRelease)}


def _greeting(session: Session, say: Say) -> str | None:
    """Say that the rival remembers the person, if it does, until the first game is over."""
    score = session.match.score
    if knows_the_person(session.record) and score.winner is None and not any(map(any, score.games_by_set)):
        return say("The rival remembers you from earlier matches.")
    return None


def _point_over(step: PlayedShot, seat: Viewpoint, umpire: Umpire) -> Json:
    """Return the table as this shot left it, and why that ended the point."""
    point, view = step.point, step.ending(seat.shown(step.views[seat.viewer]))
    assert point
    return frame(view, umpire) | {
        "message": f"{umpire.explain(point, view.rules)}. {umpire.wrap(point, view.rules)}".strip(),
        "call": umpire.announce(step.score, point.winner),
        "rally": _rally(view._replace(shots=point.shots), point.server),
        "pointWinner": point.winner,
        "missed": point.reason == "miss",
        "lastMisses": umpire.last_misses(view) if view.score.winner is None else [],  # they lack the miss just made
    }


def _hand(view: View, seat: int, side: Side) -> list[Json | None]:
    """Return a hand, sorted. A card that the viewer may play now comes with its action, aimed left."""

    def shown(card: Card) -> Json:
        if seat == view.mover == view.seat and side in view.playable:
            action = encode_action(view.rules, side, card.rank, Side.LEFT)
            return {**card._asdict(), "action": action, "good": view.is_good(card.rank)}
        return card._asdict()

    return [card and shown(card) for card in sorted(view.hands[seat][side], key=lambda card: card or ())]


def _rally(view: View, server: int) -> list[Json]:
    shots = enumerate(view.shots, server)
    return [{**card._asdict(), "hand": hand, "aim": aim, "seat": turn % 2} for turn, (card, hand, aim) in shots]
