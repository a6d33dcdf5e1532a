"""Test positions, picked so that a port which gets any part of the observation wrong fails one."""

from collections.abc import Hashable, Iterator
from typing import Any

import numpy as np

from card_tennis_env import Rules, Shot, View, observe
from card_tennis_env.game.cards import ACE
from card_tennis_env.game.rally import LastCard

from .games import close_match, long_rally

_RALLIES_SEARCHED, _MATCHES_SEARCHED = 12, 2  # more find little that is new


def telling_positions(rules: Rules, last_point: bool = False) -> list[View]:
    """Return the mover's views that each show something that none before them does."""
    games = [long_rally(rules, seed) for seed in range(_RALLIES_SEARCHED)]
    games += [close_match(rules.replace(match="best_of_3"), seed) for seed in range(_MATCHES_SEARCHED)]
    views = [step.seen for game in games for step in game]
    if last_point:  # each long rally, as both players see it at the start of the next point
        for game in games[:_RALLIES_SEARCHED]:
            views += [step.seen._replace(last_point=game[-1].point) for step in game[:2]]
    seen: set[Hashable] = set()
    picked = []
    for view in views:
        if not seen.issuperset(traits := list(_traits(view, last_point))):
            seen.update(traits)
            picked.append(view)
    return picked


def _traits(view: View, last_point: bool) -> Iterator[Hashable]:
    vector = observe(view, last_point)["observation"]
    yield "shots", len(view.shots), view.forced_miss
    yield from (("input", place, bool(vector[place] > 0)) for place in np.flatnonzero(vector).tolist())
    yield "folded", view.score.tiebreak, view.score.points != view.score.folded().points
    if not view.rules.classic or view.mover is None:
        return
    own, other = view.hands[view.mover], view.hands[1 - view.mover]
    yield from (("empty", place) for place, hand in enumerate((*own, *other)) if not hand)
    ranks = [card.rank for side in view.playable for card in own[side] if card]
    yield "pair", len(set(ranks)) < len(ranks)
    if view.ball:
        ends = {view.rules.lowest, ACE}
        yield from (("wrap", rank, view.direction) for rank in ranks if {rank, view.ball.rank} == ends)
        yield "tie", view.ball.rank in ranks


def described(view: View) -> dict[str, Any]:
    """Return the position as the test file has it. Whatever comes in pairs has the mover first."""
    seat = view.seat or 0
    score, seats = view.score.folded(), (seat, 1 - seat)
    return {
        "hands": [[[card and str(card) for card in hand] for hand in view.hands[one]] for one in seats if view.hands],
        "piles": [list(view.piles[one]) for one in seats if view.piles],
        "shots": _shots(view.shots),
        "discards": list(map(str, view.discards)),
        "last_cards": [list(map(_last_card, view.last_cards[one])) for one in seats if view.last_cards],
        "serving": score.server == seat,
        "tiebreak": score.tiebreak,
        **{name: [getattr(score, name)[one] for one in seats] for name in ("points", "games", "sets")},
    }


def described_last_point(view: View) -> dict[str, Any] | None:
    """Return the point that has ended since the mover's last shot, if one has."""
    if (point := view.last_point) is None or len(view.shots) > 1:
        return None
    return {"served": point.server == view.seat, "won": point.winner == view.seat, "shots": _shots(point.shots)}


def _last_card(last: LastCard | None) -> dict[str, Any] | None:
    if last is None:
        return None
    return {"card": str(last.card), "missed": last.missed and str(last.missed), "direction": last.direction}


def _shots(shots: tuple[Shot, ...]) -> list[dict[str, Any]]:
    return [{"card": str(card), "hand": hand, "aim": aim} for card, hand, aim in shots]
