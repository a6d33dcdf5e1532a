"""`rival`: the champion, until it is fairly sure of a habit; and then a network that answers the habits it expects."""

from pathlib import Path

import numpy as np

from card_tennis_env import Rules, layout
from card_tennis_env.agent import Floats, Masks, States
from card_tennis_env.encoding.symmetry import upside_down

from ..players.onnx_file import OnnxSession, Shipped
from ..players.policy import Policy
from ..players.recurrent import RecurrentPolicy
from .beliefs import OF_ALL_HABITS, OF_TRAINING_HABITS, Styles
from .evidence import signs
from .population import FOLDER

# The card rules that have a rival, by the name of its files. Hard is clay upside down, and shares them.
RIVALS = {
    "rival": Rules(),
    "rival_grass": Rules(surface="grass"),
    "rival_ties": Rules(ties="good"),
    "rival_ties_grass": Rules(surface="grass", ties="good"),
}
RESTRICTED = "adapt_rival"  # the files of the one that knows only the habits of the training half of `adapt`
_ACTS_AT, _SAYS_AT = 0.5, 0.99  # how sure it must be of a habit, to leave the champion's play and to name the habit


def rival_files(rules: Rules) -> Path | None:
    """Their path without its ending, if these rules have a rival."""
    as_clay = rules.cards_only.replace(surface="clay") if rules.surface == "hard" else rules.cards_only
    return next((FOLDER / name for name, own in RIVALS.items() if own == as_clay), None)


def recalled(stored: Floats) -> Floats | None:
    """The rival's state from one that a match record holds, or None if that is no state of a rival."""
    if not ((stored >= 0) & (stored <= 1)).all() or not stored.any():
        return None
    if stored.shape == OF_TRAINING_HABITS.prior.shape:  # from before it knew every habit
        return OF_ALL_HABITS.widened(stored, OF_TRAINING_HABITS)
    return stored if stored.shape == OF_ALL_HABITS.prior.shape else None


class Rival(RecurrentPolicy):
    """Its state is its beliefs, which follow from the points that it has been shown, and from nothing else.

    `files` is the path, without its ending, of the two that `card_tennis_training.rival` wrote for these `styles`.
    """

    name, thread_safe = "rival", True

    def __init__(
        self, rules: Rules, champion: Policy, files: Path, seed: int | None = None, styles: Styles = OF_ALL_HABITS
    ) -> None:
        super().__init__(rules, seed)
        self._champion, self.styles = champion, styles
        self._has = (styles.answered_strengths > 0).astype(np.float32)  # [style, answered habit]
        self._effects: Floats = np.load(files.with_suffix(".npy"))
        self._answer = OnnxSession(Shipped(files.with_suffix(".onnx").read_bytes()), self.name)
        self._turn_over, self._lift = upside_down(rules)

    def initial_states(self, count: int, generator: np.random.Generator) -> States:
        return np.tile(self.styles.prior, (count, 1))

    def probabilities_and_states(self, observations: Floats, masks: Masks, states: States) -> tuple[Floats, States]:
        new_point = layout(self.rules, last_point=True).part(observations, "last_point_server").any(axis=1)
        states = states.copy()
        found = signs(self.rules, observations[new_point])
        states[new_point] = self.styles.updated(states[new_point], found, self._effects)

        positions = observations[:, : layout(self.rules).size]
        sure = (states @ self._has > _ACTS_AT).any(axis=1)
        probabilities = np.empty(masks.shape, np.float32)
        probabilities[~sure] = self._champion.probabilities(positions[~sure], masks[~sure])
        if sure.any():
            strengths = states @ self.styles.answered_strengths
            probabilities[sure] = self._answers(positions[sure], masks[sure], strengths[sure])
        return probabilities, states

    def noticed(self, state: States) -> list[str]:
        """The names of the habits that it is sure of in this state, and so is playing against. The surest is first."""
        beliefs = dict(zip(self.styles.answered, (state @ self._has).tolist(), strict=True))
        return sorted((name for name in beliefs if beliefs[name] > _SAYS_AT), key=beliefs.__getitem__, reverse=True)

    def restricted(self) -> "Rival":
        """The rival from the same recipe that knows only the training half's habits. It has the rules of `adapt`."""
        return Rival(self.rules, self._champion, FOLDER / RESTRICTED, styles=OF_TRAINING_HABITS)

    def _answers(self, positions: Floats, masks: Masks, strengths: Floats) -> Floats:
        actions = np.arange(masks.shape[1])
        if self.rules.surface == "hard":
            positions = positions @ self._turn_over.observation + np.sign(positions) * self._lift
            actions = self._turn_over.actions
        answers = self._answer.probabilities(
            observation=np.asarray(positions, np.float32),
            action_mask=np.asarray(masks[:, actions], np.int8),
            strengths=strengths,
        )
        return answers[:, actions]
