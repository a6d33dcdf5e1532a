"""Views made from ranks alone, as an observation or a person gives them. Suits never matter, so they are made up."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from .game.cards import RANK_NAMES, SUITS, Card, LastCard, Shot, Side
from .game.errors import CardTennisError
from .game.rules import Rules
from .game.score import Score
from .game.view import View
from .observation import SCORE_SCALE, Observation, Vector, layout, rank_at, side_at

RankedShot = tuple[int, Side, Side]  # the rank, the hand and the aim
RankedHands = Sequence[Sequence[int | None]]  # [side]. None is a hidden card.


def view_of(observation: Observation, rules: Rules) -> View:
    """The view behind the mover's observation, with the mover as player 0, so that an agent can `describe` it.

    An observation has no suits, so they are made up, and it has neither the games of earlier sets nor the last point.
    """
    if not (rules.classic and rules.independent_points):
        raise CardTennisError("With refill or in Random mode an observation has only part of a view. Use match.view.")
    vector, plan = np.asarray(observation["observation"]), layout(rules)
    if vector.shape not in ((plan.size,), (layout(rules, last_point=True).size,)):
        raise CardTennisError(f"An observation of these rules has the shape {(plan.size,)}, not {vector.shape}.")
    if not plan.part(vector, "to_move").item():
        raise CardTennisError("It is not this seat's turn. Give the observation of the player who is to move.")

    ranks = np.arange(rules.ranks) + rules.lowest
    own = [ranks.repeat(counts).tolist() for counts in plan.part(vector, "hands").astype(int)]
    other: RankedHands
    if rules.open_hands:
        other = [ranks.repeat(counts).tolist() for counts in plan.part(vector, "opponent_hands").astype(int)]
    else:
        other = [[None] * round(share * rules.hand_size) for share in plan.part(vector, "sizes")[1].tolist()]
    newest_first = zip(*(plan.part(vector, name) for name in ("shot_ranks", "shot_hands", "shot_aims")), strict=True)
    shots = [(rank_at(rules, height), side_at(hand), side_at(aim)) for height, hand, aim in newest_first if height]
    return view_from_ranks(_score_in(vector, rules), own, other, shots[::-1])


def view_from_ranks(score: Score, own: RankedHands, other: RankedHands, shots: Sequence[RankedShot]) -> View:
    """Player 0's view at their turn, in Classic, with nothing left of earlier points."""
    rules, used = score.rules, Counter[int]()

    def card_of(rank: int) -> Card:
        used[rank] += 1
        if used[rank] > len(SUITS):
            raise CardTennisError(f"No match can be in this position: it has the {RANK_NAMES[rank]} five times.")
        return Card(rank, SUITS[used[rank] - 1])

    played = tuple(Shot(card_of(rank), hand, aim) for rank, hand, aim in shots)
    hands = [[tuple(card_of(rank) if rank else None for rank in hand) for hand in pair] for pair in (own, other)]
    last_cards: list[list[LastCard | None]] = [[None, None], [None, None]] if rules.refill else []
    for number, shot in enumerate(played if rules.refill else ()):
        last_cards[(score.server + number) % 2][shot.hand or 0] = LastCard(shot.card, None, rules.direction(number))
    return View(rules, 0, score, 0, played, tuple(map(tuple, hands)), (), (), tuple(map(tuple, last_cards)), None)


def _score_in(vector: Vector, rules: Rules) -> Score:
    plan = layout(rules)

    def pair(name: str) -> tuple[int, int]:
        own, other = plan.part(vector, name).tolist()
        return round(own * SCORE_SCALE), round(other * SCORE_SCALE)

    score = Score(rules, 0, pair("points"), pair("games"), pair("sets"))
    server = 0 if plan.part(vector, "serving").item() else 1
    return score if score.server == server else score._replace(opener=1)
