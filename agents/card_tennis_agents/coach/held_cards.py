"""What the cards in hand are worth in the points to come, where hands carry over."""

import numpy as np
from numpy.typing import NDArray

from card_tennis_env import Agent, Rules, View
from card_tennis_env.agent import checked_probabilities, sample
from card_tennis_env.engine import Branches, good_replies

from .turns import unseen_cards

POINTS_AHEAD = 8  # a card that is kept may wait that long to be played
_SETS, _SHOTS = 1024, 192  # played side by side, and the shots in each: about 50,000 points
_DEALS = 4096  # to say what a first deal is worth on average
_RIDGE = 100  # a feature counts for little until it has been seen about this often

Hands = NDArray[np.intp]  # [deal, seat, side, place]: rank indices


class HeldCards:
    """A linear model of who wins each of the next points, fitted to a player's play against itself."""

    def __init__(self, rules: Rules, player: Agent) -> None:
        directions = sorted({rules.direction(shot) for shot in range(1, len(rules.deck))})
        self._beats = np.vstack([good_replies(rules)[way + 1] for way in directions]).T  # [rank, (direction, ball)]

        sets, hands, servers, winners = _self_play(rules, player)
        self.serve_rate = float(np.mean(winners == servers))
        first_seats_gain = (winners == 0) - np.where(servers == 0, self.serve_rate, 1 - self.serve_rate)
        starts = np.flatnonzero(sets[:-POINTS_AHEAD] == sets[POINTS_AHEAD:])
        gains = first_seats_gain[starts[:, None] + np.arange(POINTS_AHEAD)]
        servers_gains = np.where(servers[starts, None] == 0, gains, -gains)

        features = self._features(hands[starts], servers[starts])
        self._usual = features.mean(axis=0)
        features -= self._usual
        self._weights = np.linalg.solve(
            features.T @ features + _RIDGE * np.eye(len(self._usual)), features.T @ servers_gains
        )

    def edges(self, hands: Hands, server: int, seat: int) -> NDArray[np.float64]:
        """Return by [deal, point ahead] what these hands add to the seat's chance of that point, over usual ones."""
        servers_edges = (self._features(hands, np.full(len(hands), server)) - self._usual) @ self._weights
        return servers_edges if seat == server else -servers_edges

    def luck(self, before: View | None, view: View) -> float:
        """Return the points that the deal, or the draw since `before`, gave seat 0 over an average one."""
        rules, size = view.rules, view.rules.hand_size
        if any(len(hand) < size for pair in view.hands for hand in pair):
            return 0.0  # nothing was left to draw
        cards = [card for pair in view.hands for hand in pair for card in hand if card]
        hands = np.array([card.rank - rules.lowest for card in cards])
        if before is None:
            deck = np.tile([card.rank - rules.lowest for card in rules.deck], (_DEALS, 1))
            others = np.random.default_rng(0).permuted(deck, axis=1)[:, : len(cards)]
        elif stock := unseen_cards(before) or before.discards:
            drawn = [card in stock for card in cards]
            others = np.where(drawn, [[card.rank - rules.lowest] for card in stock], hands)
        else:
            return 0.0
        worths = self.edges(np.vstack([hands, others]).reshape(-1, 2, 2, size), view.score.server, 0).sum(axis=1)
        return float(worths[0] - worths[1:].mean())

    def _features(self, hands: Hands, servers: NDArray[np.intp]) -> NDArray[np.float64]:
        """Count each player's cards of each rank, and their hands that can answer each ball. The server is first."""
        held = sum(np.eye(len(self._beats), dtype=np.int8)[card] for card in np.moveaxis(hands, 3, 0))
        answers = np.logical_or.reduce(self._beats[np.moveaxis(hands, 3, 0)])
        by_hand = np.concatenate([held, answers], axis=3)
        by_seat = (by_hand[:, :, 0] + by_hand[:, :, 1]).astype(np.float64)
        deals = np.arange(len(hands))
        return np.hstack([by_seat[deals, servers], by_seat[deals, 1 - servers]])


def _self_play(rules: Rules, player: Agent) -> list[NDArray[np.intp]]:
    """Return for each point, in the order of play: its set's number, the hands at its serve, its server and winner."""
    rules = rules.replace(match="set")
    games, generator = Branches(_SETS, 0, **rules.options), np.random.default_rng(0)
    step = games.reset()
    sets, at_the_serve, points = np.arange(_SETS), games.hands, []
    for _ in range(_SHOTS):
        probabilities = checked_probabilities(player, rules, step.observation, step.action_mask)
        step = games.step(sample(probabilities, generator.random(_SETS, np.float32)))
        ended = step.point_length > 0
        points.append([part[ended] for part in (sets, at_the_serve, step.point_server, step.point_winner)])
        at_the_serve[ended] = games.hands[ended]
        sets[step.done] += _SETS
    columns = [np.concatenate(parts) for parts in zip(*points, strict=True)]
    order = np.argsort(columns[0], kind="stable")
    return [column[order] for column in columns]
