"""The Bots that come with the package, and how their gentler levels are tuned."""

from pathlib import Path

from card_tennis_env import Rules

from ..players.match_points import a_miss_can_pay
from ..players.onnx_file import Shipped

FOLDER = Path(__file__).with_name("champions")
GENTLER = ("easy", "medium")
LEVELS = (*GENTLER, "champion")
# The variants of the card rules that have a champion on each surface, by the start of its file's name.
VARIANTS = {
    "": Rules(),
    "refill_": Rules(refill=True),
    "ties_": Rules(ties="good"),
    "ranks9_": Rules(ranks=9),
    "ranks9_ties_": Rules(ranks=9, ties="good"),
}
# The share of shots that each gentler level plays at random, so as to lose 85% and 65% of sets to the champion.
# Hard is as clay. scripts/tune_slips.py finds them.
_SLIPS = {
    "clay": (0.31, 0.12),
    "grass": (0.22, 0.085),
    "refill_clay": (0.245, 0.088),
    "refill_grass": (0.224, 0.073),
    "ties_clay": (0.286, 0.098),
    "ties_grass": (0.19, 0.073),
    "ranks9_clay": (0.282, 0.109),
    "ranks9_grass": (0.223, 0.078),
    "ranks9_ties_clay": (0.252, 0.092),
    "ranks9_ties_grass": (0.185, 0.069),
}


def shipped(rules: Rules) -> Path | None:
    """The champion's file for these rules, if there is one."""
    variant = _variant(rules)
    return None if variant is None else FOLDER / f"{variant}{rules.surface}.onnx"


def slips_for(level: str, rules: Rules) -> float:
    """The share of its shots that a level plays at random. Rules with no champion borrow those of the full deck."""
    if level not in GENTLER:
        return 0
    variant = _variant(rules) or _variant(Rules(refill=rules.refill))
    return _SLIPS[f"{variant}{'grass' if rules.surface == 'grass' else 'clay'}"][GENTLER.index(level)]


def level_file(level: str, rules: Rules) -> bytes:
    """The content of a Bot file that plays as "champion" or a gentler level, under rules that have a champion."""
    path = shipped(rules)
    assert path
    model = path.read_bytes()
    if level in GENTLER or a_miss_can_pay(rules):
        model = at_level(model, level, rules)
    return Shipped(model)


def at_level(model: bytes, level: str, rules: Rules) -> bytes:
    """Any Bot's file, as that level."""
    from .graphs import with_level  # onnx is slow to load

    return with_level(model, rules, level, slips_for(level, rules))


def _variant(rules: Rules) -> str | None:
    on_clay = rules.cards_only.replace(surface="clay")
    return next((name for name, variant in VARIANTS.items() if variant == on_clay), None)
