"""Find the slips at which `easy` and `medium` lose their share of sets to each champion, for levels.py.

python scripts/tune_slips.py [ties_grass ...]
"""

import sys
from statistics import NormalDist

from card_tennis_agents import evaluate, load
from card_tennis_agents.bot import Bot
from card_tennis_agents.level_graph import with_level
from card_tennis_agents.levels import VARIANTS, shipped, slips_for
from card_tennis_env import Rules

SETS_LOST = {"easy": 0.85, "medium": 0.65}
SETS, TRIES = 4096, 2


def tuned(level: str, rules: Rules) -> float:
    """The level's slips. The normal score of the share lost grows about in step with them, so each try scales them."""
    champion, slips, score = load("champion", rules), slips_for(level, rules), NormalDist().inv_cdf
    for seed in range(1, TRIES + 1):
        player = Bot(with_level(shipped(rules).read_bytes(), rules, level, slips), level)
        lost = evaluate(champion, player, rules, seed=seed, precision=0.5, matches=SETS).match_win_rate.value
        slips *= score(SETS_LOST[level]) / score(lost)
    return round(slips, 3)


for variant, card_rules in VARIANTS.items():
    for surface in ("clay", "grass"):
        if variant + surface in sys.argv[1:] or not sys.argv[1:]:
            rules = card_rules.replace(surface=surface, match="set")
            print(f'"{variant}{surface}": {tuple(tuned(level, rules) for level in SETS_LOST)},', flush=True)
