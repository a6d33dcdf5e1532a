"""Find the shares of random shots at which `easy` and `medium` lose their share of sets, for levels.py.

python scripts/tune_levels.py [ties_grass ...]
"""

import sys

from card_tennis_agents import evaluate, load
from card_tennis_agents.bot import Bot
from card_tennis_agents.level_graph import with_level
from card_tennis_agents.levels import EASIER, VARIANTS, shipped
from card_tennis_env import Rules

SETS_LOST = {"champion": {"easy": 0.85, "medium": 0.65}, "heuristic": {"easy": 0.7, "medium": 0.3}}
SETS, HALVINGS = 4096, 9


def tuned(level: str, rules: Rules) -> float:
    """The level's share of random shots, by bisection."""
    name = "heuristic" if rules.refill else "champion"
    opponent, low, high = load(name, rules), 0.0, 1.0
    for seed in range(HALVINGS):
        share = (low + high) / 2
        player = Bot(with_level(shipped(rules).read_bytes(), rules, level, share), level)
        lost = evaluate(opponent, player, rules, seed=seed, precision=0.5, matches=SETS).match_win_rate.value
        low, high = (share, high) if lost < SETS_LOST[name][level] else (low, share)
    return round((low + high) / 2, 3)


for variant, card_rules in VARIANTS.items():
    for surface in ("clay", "grass"):
        if variant + surface in sys.argv[1:] or not sys.argv[1:]:
            rules = card_rules.replace(surface=surface, match="set")
            print(f'"{variant}{surface}": {tuple(tuned(level, rules) for level in EASIER)},', flush=True)
