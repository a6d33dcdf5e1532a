import random
import subprocess
import sys
from pathlib import Path

import numpy as np
from hypothesis import strategies as st

from card_tennis_env import Card, Match, Rules, Score, encode_action, observe
from card_tennis_env.game.actions import rank_index_of
from card_tennis_env.game.rules import CHOICES

ROOT = Path(__file__).parents[1]
SAMPLES = ROOT / "tests/samples"
COMMAND = [sys.executable, "-m", "card_tennis_app"]
TINY_RUN = ["--set", "games=64", "--set", "rollout=8", "--set", "batch_size=256", "--set", "hidden=[16]"]
EACH_OPTION = [
    {},
    {"mode": "random"},
    {"mode": "random", "surface": "grass", "ranks": 3, "ties": "good"},
    {"surface": "hard"},
    {"surface": "grass"},
    *({"match": match} for match in CHOICES["match"][1:]),
    {"match": "set", "final_set": "tiebreak_10"},
    {"match": "set", "final_set": "advantage"},
    {"no_ad": True},
    {"ties": "good"},
    {"ranks": 3},
    {"hand_size": 1},
    {"hand_size": 6},
    {"open_hands": True},
    {"refill": True},
]


@st.composite
def any_rules(draw):
    options = {name: draw(st.sampled_from(choices)) for name, choices in CHOICES.items()}
    options |= {"no_ad": draw(st.booleans()), "ranks": draw(st.integers(3, 13))}
    if options["mode"] == "classic":
        options["hand_size"] = draw(st.integers(1, min(6, options["ranks"])))
        options |= {"open_hands": draw(st.booleans()), "refill": draw(st.booleans())}
    return Rules(**options)


def dealt(deck, server=0, seed=0, **options):
    return Match(Rules(**options), seed, server=server, decks=[deck])


def hit(match, card, hand=0, aim=0):
    return match.play(encode_action(match.rules, hand, Card.parse(f"{card}S").rank, aim))


def legal(observation):
    return np.flatnonzero(observation["action_mask"]).tolist()


def lively_action(match, chance: random.Random):
    """A legal action, mostly a good one, so that long rallies happen too."""
    view = match.view(match.mover)
    actions = legal(observe(view))
    good = [action for action in actions if view.is_good(rank_index_of(view.rules, action) + view.rules.lowest)]
    if not view.rules.classic:
        good = [place for place, card in match.view(None).piles[match.mover].items() if view.is_good(card.rank)]
    return chance.choice(good if good and chance.random() < 0.95 else actions)


def score_after(winners, opener=0, **options):
    score = Score(Rules(**options), opener)
    for winner in winners:
        score = score.after(int(winner))
    return score


def run(*arguments, text="", cwd=None, **options):
    """The real command, in a process of its own."""
    command = [*COMMAND, *map(str, arguments)]
    return subprocess.run(command, input=text, capture_output=True, encoding="utf-8", cwd=cwd, timeout=600, **options)
