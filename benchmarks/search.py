"""What the search knows that the `refill` champion does not. See docs/methods/search.md.

At turns from the champion's self-play, the search chooses with the earlier points and without them. Each choice is
played out on the real cards.
"""

import argparse
from collections.abc import Iterator

import numpy as np

from card_tennis_agents import load
from card_tennis_agents.coach import has_a_choice
from card_tennis_agents.coach.search import Search
from card_tennis_agents.exploitability.lower_bound import mean_gain, real_gain
from card_tennis_env import Match, Rules, observe

RULES = Rules(refill=True, match="set")
SHARE_OF_TURNS = 0.5  # neighbours share their cards, so more sets tell more than more turns do
PLAYOUTS, POINTS = 128, 4


def gains_in_a_set(search: Search, seed: int) -> Iterator[list[float]]:
    """Yield the gains with the earlier points and without them, at some of seat 0's turns."""
    match, champion, generator = Match(RULES, seed), load("champion", RULES, seed), np.random.default_rng(seed)
    earlier = []
    while match.mover is not None:
        view = match.view(0)
        if match.mover == 0 and has_a_choice(view) and generator.random() < SHARE_OF_TURNS:
            choices = (search.choice(view, known, generator) for known in (earlier, ()))
            yield [real_gain(search, match, choice, generator, PLAYOUTS, POINTS) for choice in choices]
        earlier.append(view)
        match.play(champion.act(observe(match.view(match.mover))))


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--sets", type=int, default=24, help="each takes about ten seconds")
count = parser.parse_args().sets

search = Search(RULES)
sets = [np.array(list(gains_in_a_set(search, seed))) for seed in range(count)]
totals, turns = np.array([one.sum(axis=0) for one in sets]), np.array([[len(one)] for one in sets])
print(f"Percentage points of the set that one choice gains, over {turns.sum():,} turns in {count} sets:")
for column, title in enumerate(("With the earlier points", "Without them")):
    gain = mean_gain(totals[:, [column]], turns)
    print(f"{title}: {100 * gain.value:.2f} ±{100 * gain.margin:.2f}")
