"""The champion for any rules, its easier levels, and the fallback where none ships."""

import shlex
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache, partial
from pathlib import Path

import numpy as np

from card_tennis_env import CardTennisError, Rules, layout
from card_tennis_env.agent import Floats, Masks
from card_tennis_env.game import Say

from .baselines import Heuristic, Uniform, normalised
from .bot import Bot
from .habits.rival import Rival, rival_files
from .match_points import a_miss_can_pay
from .methods import Method, method_for
from .onnx_session import OnnxSession, Shipped
from .policy import BasePolicy, Policy, declares

FOLDER = Path(__file__).with_name("champions")
EASIER = ("easy", "medium")
LEVELS = (*EASIER, "champion")
GRANDMASTER = "grandmaster"  # the champion with one step of search, which needs Python
# The variants of the card rules that have a champion on each surface, by the start of its file's name.
VARIANTS = {
    "": Rules(),
    "refill_": Rules(refill=True),
    "ties_": Rules(ties="good"),
    "ranks9_": Rules(ranks=9),
    "ranks9_ties_": Rules(ranks=9, ties="good"),
}
# The share of shots that each easier level plays at random, so as to lose 85% and 65% of sets to the champion.
# With `refill` those levels would outclass a beginner, so there they lose 70% and 30% of sets to `heuristic`.
# Hard is as clay. scripts/tune_levels.py finds them.
_RANDOM_SHARES = {
    "clay": (0.31, 0.12),
    "grass": (0.22, 0.085),
    "refill_clay": (0.765, 0.478),
    "refill_grass": (0.46, 0.261),
    "ties_clay": (0.28, 0.11),
    "ties_grass": (0.19, 0.073),
    "ranks9_clay": (0.282, 0.109),
    "ranks9_grass": (0.223, 0.078),
    "ranks9_ties_clay": (0.243, 0.087),
    "ranks9_ties_grass": (0.185, 0.069),
}
# A player waits while a small deck is solved, so a larger tree is solved more roughly, or not at all.
_SOLVED_FULLY, _SOLVED_ROUGHLY = 1e6, 2e6
_ROUGH_TOLERANCE = 1.4e-3  # which leaves it exploitable by 0.07 percentage points at most


class NoChampion(UserWarning):
    """No champion or rival ships for these rules, and another agent plays instead."""


def champion(rules: Rules, seed: int | None = None) -> Policy:
    """The best agent at hand for these rules."""
    return _best_at_hand(rules)(rules, seed)


def easier(level: str, rules: Rules, seed: int | None = None) -> Policy:
    """`easy` or `medium`: the champion, with some shots played at random."""
    if method_for(rules) is Method.LUCK:
        return Uniform(rules, seed)  # which is random already
    return _EasierLevel(level, rules, seed)


def rival(rules: Rules, seed: int | None = None) -> BasePolicy:
    """The rival, or the champion where none ships."""
    files = rival_files(rules)
    return Rival(rules, champion(rules), files, seed) if files else champion(rules, seed)


def _best_at_hand(rules: Rules) -> Callable[[Rules, int | None], Policy]:
    """What makes the champion: a shipped Bot, a solver, or else a fallback."""
    if shipped(rules):
        return lambda _, seed: Bot(level_file("champion", rules), "champion", seed)
    if method_for(rules) is Method.LUCK:
        return Uniform  # as good as any
    from .solvers.equilibrium import Equilibrium, size_of  # these load Numba, which a shipped Bot does without
    from .solvers.minimax import Minimax

    if method_for(rules) is Method.MINIMAX:
        return Minimax
    if (size := size_of(rules, _SOLVED_ROUGHLY)) <= _SOLVED_ROUGHLY:
        quick = size <= _SOLVED_FULLY and rules.hand_size < 3  # three cards a hand take five times the iterations
        return Equilibrium if quick else partial(Equilibrium, tolerance=_ROUGH_TOLERANCE)
    return _Blindfolded if shipped(rules.replace(open_hands=False)) else Heuristic


class _EasierLevel(Policy):
    """An easier level. It plays as its exported file does, but needs onnx only for the guard, and so starts sooner."""

    thread_safe = skips_forced_misses = True

    def __init__(self, level: str, rules: Rules, seed: int | None) -> None:
        super().__init__(rules, seed)
        self.name, self.random_share = level, random_share(level, rules)
        self._champion = champion(rules)
        self._guard: OnnxSession | None = None
        if a_miss_can_pay(rules):
            from .level_graph import guard_alone

            self._guard = OnnxSession(Shipped(guard_alone(rules)), level)

    @property
    def ignores_score(self) -> bool:
        return declares(self._champion, "ignores_score") and not self._guard

    @property
    def left_right_symmetric(self) -> bool:
        return declares(self._champion, "left_right_symmetric")

    def probabilities(self, observations: Floats, masks: Masks) -> Floats:
        observations, masks = np.asarray(observations, np.float32), np.asarray(masks, np.int8)
        self._check_batch(observations, masks)
        if self._guard:
            masks = self._guard.output("fighting_mask", observation=observations, action_mask=masks)
        best = self._champion.probabilities(observations, masks)
        return best + self.random_share * (normalised(masks) - best)


class _Blindfolded(Policy):
    """Plays `open_hands` without looking at the opponent's cards."""

    name, thread_safe = "the champion for hidden hands", True

    def __init__(self, rules: Rules, seed: int | None) -> None:
        super().__init__(rules, seed)
        self._champion = champion(rules.replace(open_hands=False))
        self._unseen = layout(rules).columns("opponent_hands")

    def probabilities(self, observations: Floats, masks: Masks) -> Floats:
        self._check_batch(observations, masks)
        return self._champion.probabilities(np.delete(observations, self._unseen, axis=1), masks)


@lru_cache(maxsize=64)
def fallback(name: str, rules: Rules) -> str | None:
    """Who plays in the place of a level's champion, the rival or the grandmaster, if these rules have none."""
    if (name.lower() == "rival" and not rival_files(rules)) or (name.lower() == GRANDMASTER and not rules.refill):
        return fallback("champion", rules) or "champion"
    if name.lower() not in LEVELS:
        return None
    best = _best_at_hand(rules)
    return next((kind.name for kind in (Heuristic, _Blindfolded) if kind is best), None)


def fallback_note(rules: Rules, say: Say = str.format) -> str | None:
    """What to tell the user, if the champion for these rules is neither shipped nor perfect."""
    if not (name := fallback("champion", rules)):
        return None
    name = say("heuristic") if name == Heuristic.name else say("the champion for hidden hands")
    if run := _trained_run(rules):
        command = f"card-tennis play {shlex.quote(run.as_posix())}"
        return say("No champion ships for these rules, so {} plays. To play your own Bot: {}", name, command)
    return say("No champion ships for these rules, so {} plays. To train one: {}", name, train_command(rules))


def train_command(rules: Rules) -> str:
    """The command that trains a Bot for these rules."""
    flags = [_flag(name.replace("_", "-"), value) for name, value in rules.unusual.items()]
    return " ".join(["card-tennis train best --minutes 10", *flags])


def _flag(name: str, value: object) -> str:
    if isinstance(value, bool):
        return f"--{name}" if value else f"--no-{name}"
    return f"--{name} {value}"


def _trained_run(rules: Rules) -> Path | None:
    """A folder in runs/ that holds a finished Bot for these rules."""
    for path in sorted(Path("runs").glob("*/bot.onnx")):
        with suppress(CardTennisError, OSError):
            if Bot.read(path).rules == rules.cards_only:
                return path.parent
    return None


def shipped(rules: Rules) -> Path | None:
    """The champion's file for these rules, if there is one."""
    variant = _variant(rules)
    return None if variant is None else FOLDER / f"{variant}{rules.surface}.onnx"


def random_share(level: str, rules: Rules) -> float:
    """The share of its shots that a level plays at random. Rules with no champion borrow those of the full deck."""
    if level not in EASIER:
        return 0
    variant = _variant(rules) or _variant(Rules(refill=rules.refill))
    return _RANDOM_SHARES[f"{variant}{'grass' if rules.surface == 'grass' else 'clay'}"][EASIER.index(level)]


def level_file(level: str, rules: Rules) -> bytes:
    """The content of a Bot file that plays as "champion" or an easier level, under rules that have a champion."""
    path = shipped(rules)
    assert path
    model = path.read_bytes()
    if a_miss_can_pay(rules) and rules.match == "point":  # it learned in sets, and would save cards for later
        from .level_graph import saving_no_card

        model = saving_no_card(model, rules)
    if level in EASIER or a_miss_can_pay(rules):
        model = at_level(model, level, rules)
    return Shipped(model)


def at_level(model: bytes, level: str, rules: Rules) -> bytes:
    """Any Bot's file, as that level."""
    from .level_graph import with_level  # it loads onnx

    return with_level(model, rules, level, random_share(level, rules))


def _variant(rules: Rules) -> str | None:
    on_clay = rules.cards_only.replace(surface="clay")
    return next((name for name, variant in VARIANTS.items() if variant == on_clay), None)
