"""`rival`: the champion, until it is fairly sure of a habit; and then a network that answers the habits it expects."""

from pathlib import Path

import numpy as np

from card_tennis_env import Rules, layout
from card_tennis_env.agent import Floats, Masks, States
from card_tennis_env.encoding.symmetry import upside_down

from ..players.onnx_file import Shipped, open_session
from ..players.policy import Policy
from ..players.recurrent import RecurrentPolicy
from .beliefs import PRIOR, STYLES, updated
from .evidence import signs
from .population import KNOWN

FOLDER = Path(__file__).with_name("files")
# The card rules that have a rival, by the name of its files. Hard is clay upside down, and shares them.
RIVALS = {
    "rival": Rules(),
    "rival_grass": Rules(surface="grass"),
    "rival_ties": Rules(ties="good"),
    "rival_ties_grass": Rules(surface="grass", ties="good"),
}
ANSWERED = tuple(name for name in KNOWN if name != "slips")  # a needless miss calls for no change of play
_ACTS_AT, _SAYS_AT = 0.5, 0.99  # how sure it must be of a habit, to leave the champion's play and to name the habit
STRENGTHS = STYLES[:, [KNOWN.index(name) for name in ANSWERED]]  # [style, answered habit]
_HAS = (STRENGTHS > 0).astype(np.float32)


def rival_files(rules: Rules) -> Path | None:
    """Their path without its ending, if these rules have a rival."""
    as_clay = rules.cards_only.replace(surface="clay") if rules.surface == "hard" else rules.cards_only
    return next((FOLDER / name for name, own in RIVALS.items() if own == as_clay), None)


class Rival(RecurrentPolicy):
    """Its state is its beliefs, which follow from the points that it has been shown, and from nothing else.

    `files` is the path, without its ending, of the two that `card_tennis_training.rival` writes.
    """

    name, thread_safe = "rival", True

    def __init__(self, rules: Rules, champion: Policy, files: Path, seed: int | None = None) -> None:
        super().__init__(rules, seed)
        self._champion, self._files = champion, files
        self._effects: Floats = np.load(files.with_suffix(".npy"))
        self._answer = open_session(Shipped(files.with_suffix(".onnx").read_bytes()), self.name)
        self._turn_over, self._lift = upside_down(rules)

    def initial_states(self, count: int, generator: np.random.Generator) -> States:
        return np.tile(PRIOR, (count, 1))

    def probabilities_and_states(self, observations: Floats, masks: Masks, states: States) -> tuple[Floats, States]:
        new_point = layout(self.rules, last_point=True).part(observations, "last_point_server").any(axis=1)
        states = states.copy()
        states[new_point] = updated(states[new_point], signs(self.rules, observations[new_point]), self._effects)

        positions, sure = observations[:, : layout(self.rules).size], (states @ _HAS > _ACTS_AT).any(axis=1)
        probabilities = np.empty(masks.shape, np.float32)
        probabilities[~sure] = self._champion.probabilities(positions[~sure], masks[~sure])
        if sure.any():
            probabilities[sure] = self._answers(positions[sure], masks[sure], (states @ STRENGTHS)[sure])
        return probabilities, states

    def noticed(self, state: States) -> list[str]:
        """The names of the habits that it is sure of in this state, and so is playing against. The surest is first."""
        beliefs = dict(zip(ANSWERED, (state @ _HAS).tolist(), strict=True))
        return sorted((name for name in ANSWERED if beliefs[name] > _SAYS_AT), key=beliefs.__getitem__, reverse=True)

    def __reduce__(self) -> tuple[object, ...]:
        """A session cannot be pickled or copied."""
        memory = {"_generator": self._generator, "_state": self._state}
        return Rival, (self.rules, self._champion, self._files), memory

    def _answers(self, positions: Floats, masks: Masks, strengths: Floats) -> Floats:
        actions = np.arange(masks.shape[1])
        if self.rules.surface == "hard":
            positions = positions @ self._turn_over.observation + np.sign(positions) * self._lift
            actions = self._turn_over.actions
        inputs = {
            "observation": np.float32(positions),
            "action_mask": np.int8(masks[:, actions]),
            "strengths": strengths,
        }
        probabilities: Floats = self._answer.run(None, inputs)[0][:, actions]
        return probabilities
