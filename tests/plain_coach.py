"""The coach's reference implementation: it plays a `Match` to its end, many times over, and counts the wins."""

import json
import random
from copy import deepcopy
from itertools import count
from pathlib import Path
from typing import NamedTuple

import numpy as np

from card_tennis_agents import determinize, load
from card_tennis_agents.coach.hints import has_a_choice
from card_tennis_env import Match, Rules, View, observe


class Position(NamedTuple):
    match: Match
    past: list[View]  # the mover's, before each shot
    played: int  # what the champion chose there

    @property
    def view(self):
        return self.match.view(self.match.mover)

    def match_point_for(self, seat):
        return self.match.score.after(seat).winner is not None


def example_positions(rules, seed=0):
    """Every turn with a choice, as the champion plays match after match against itself."""
    champion = load("champion", rules, seed)
    for match_seed in count(seed):
        match, pasts = Match(rules, match_seed), ([], [])
        while (mover := match.mover) is not None:
            views = match.view(0), match.view(1)
            action = champion.act(observe(views[mover]))
            if has_a_choice(views[mover]):
                yield Position(deepcopy(match), list(pasts[mover]), action)
            match.play(action)
            for view, past in zip(views, pasts, strict=True):
                past.append(view)


def recorded(name):
    """The start of a match on which the coach was once wrong, and its points."""
    record = json.loads((Path(__file__).parent / "agents" / "coach" / "records" / f"{name}.json").read_text())
    return Match(Rules(**record["rules"]), record["seed"]), record["points"]


def with_real_cards(position, copies):
    """Copies of the match that differ in the cards still to come."""
    return determinize(position.match.view(None), copies, seed=_seed_of(position))


def with_guessed_cards(position, copies):
    """Likewise, but the opponent's hidden cards are drawn by how the champion would have played with them."""
    champion = load("champion", position.view.rules)
    return determinize(position.view, copies, champion, _seed_of(position), earlier=position.past)


def plain_chances(matches, action, champion):
    """The mover's share of the points in play, and of the matches, after this action."""
    seat, matches, chance = matches[0].mover, deepcopy(matches), random.Random(matches[0].seed + action)
    first_points = [match.play(action) for match in matches]
    while going := [number for number, match in enumerate(matches) if match.mover is not None]:
        seen = [observe(matches[number].view(matches[number].mover)) for number in going]
        rows = champion.probabilities(*(np.array([one[key] for one in seen]) for key in ("observation", "action_mask")))
        for number, row in zip(going, rows.tolist(), strict=True):
            point = matches[number].play(chance.choices(range(len(row)), row)[0])
            first_points[number] = first_points[number] or point
    points_won = [point.winner == seat for point in first_points]
    return np.mean(points_won), np.mean([match.score.winner == seat for match in matches])


def _seed_of(position):
    """One of its own, or all positions would share their luck."""
    return random.Random(f"{position.match.seed} {len(position.past)}").getrandbits(64)
