"""Search by determinisation: guess the hidden cards, try each shot, and let a Bot play the point out."""

from copy import deepcopy

import numpy as np

from card_tennis_agents import determinize, load
from card_tennis_env import Match, Rules, observe

RULES, GUESSES, POINTS = Rules(match="point"), 16, 400
bot, generator = load("easy", RULES), np.random.default_rng(0)


def play_out(matches):
    """Let the Bot play both sides to the end, asking it about all the matches at once."""
    while going := [match for match in matches if match.mover is not None]:
        seen = [observe(match.view(match.mover)) for match in going]
        observations = np.stack([one["observation"] for one in seen])
        masks = np.stack([one["action_mask"] for one in seen])
        chances = bot.probabilities(observations, masks)
        actions = (chances / generator.exponential(size=chances.shape)).argmax(axis=1)  # a draw for each row
        for match, action in zip(going, actions, strict=True):
            match.play(action)


def search(view):
    """The shot that wins most often. It is chosen from the seat's view alone, so it cannot peek."""
    guesses = determinize(view, GUESSES, opponent=bot, seed=generator.integers(2**32))

    def wins_after(action):
        matches = deepcopy(guesses)
        for match in matches:
            match.play(action)
        play_out(matches)
        return sum(match.score.winner == view.seat for match in matches)

    return max(guesses[0].legal_actions, key=wins_after)


bot.reset(seed=0)
won = []
for point in range(POINTS):
    match, seat = Match(RULES, seed=point // 2), point % 2  # each deal is played from both seats
    while match.mover is not None:
        view = match.view(match.mover)
        match.play(search(view) if match.mover == seat else bot.act(observe(view)))
    won.append(match.score.winner == seat)

by_deal = np.reshape(won, (-1, 2)).mean(axis=1)
margin = 1.96 * by_deal.std(ddof=1) / len(by_deal) ** 0.5
print(f"Search takes {by_deal.mean():.1%} ±{margin:.1%} of {POINTS} points from the Bot that plays its rollouts.")
