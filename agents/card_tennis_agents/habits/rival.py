"""The rival: the signs that it reads, the beliefs that it draws from them, and its answers.

Each shot gives three *signs*: the card, given the ball and the size of the hand; the aim, given the card and which hand
is shorter; and whether it went across. A serve also shows its hand. The rival's recipe counts how often each sign comes
from the champion, and from a player with a habit.

After any point the opponent may have changed its style, so old evidence fades. That makes it a hidden Markov model.
"""

from itertools import product
from math import prod
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from card_tennis_env import Rules, layout
from card_tennis_env.agent import Floats, Masks, States
from card_tennis_env.engine import good_replies
from card_tennis_env.symmetry import OPPONENT, OWN, upside_down

from ..onnx_session import OnnxSession, Shipped
from ..policy import Policy, RecurrentPolicy
from .model import HABITS, PARTS, Part, Style
from .population import FOLDER, TRAINING_HABITS, TRAINING_STYLES

# The card rules that have a rival, by the name of its files. Hard is clay upside down, and shares them.
RIVALS = {
    "rival": Rules(),
    "rival_grass": Rules(surface="grass"),
    "rival_ties": Rules(ties="good"),
    "rival_ties_grass": Rules(surface="grass", ties="good"),
}
RESTRICTED = "adapt_rival"  # the files of the one that knows only the habits of the training half of `adapt`

_TURNS_READ = 3  # of the opponent's in a point: later ones are too rare to count
_SHOTS = 2 * _TURNS_READ
_SHORTER = 3  # the left hand, neither or the right

# Before any evidence: that it is the champion, that it is a style of the training half, and that it is any other.
_NO_HABIT, _MET_IN_TRAINING, _ANY_STYLE = 0.5, 0.2, 0.3
_CHANGE = 0.005  # the probability after each point that its style is drawn afresh
_OUT_OF_CHARACTER = 0.02  # any style makes a sign at least this share as often as the champion, so none is ruled out
_ACTS_AT, _SAYS_AT = 0.5, 0.99  # how sure it must be of a habit, to leave the champion's play and to name the habit


class Signs(NamedTuple):
    """By sign. Its probability is `table[situation, outcome]`, in a table of `table_shape`."""

    row: NDArray[np.intp]  # of the observations that it was read from
    situation: NDArray[np.intp]
    outcome: NDArray[np.intp]


def table_shape(rules: Rules) -> tuple[int, int]:
    """The situations, and the outcomes: a rank index or a miss; or a side."""
    for_cards_and_aims = _SHOTS * rules.ranks * (rules.hand_size + _SHORTER)
    return for_cards_and_aims + _SHOTS + 1, rules.ranks + 1


def signs(rules: Rules, observations: Floats) -> Signs:
    """Of the opponent's shots in the last point, where the observations show one. Hard is read as clay."""
    plan = layout(rules, last_point=True)
    heights, hands, aims = (plan.part(observations, f"last_point_{name}") for name in ("ranks", "hands", "aims"))
    row, turn = np.nonzero(heights[:, OPPONENT, :_TURNS_READ])
    shot = 2 * turn + plan.part(observations, "last_point_server")[row, OWN].astype(np.intp)
    own_turns = (shot + 1) // 2  # before that shot

    ranks = np.rint(heights * rules.ranks).astype(np.intp) - 1
    card, ball = ranks[row, OPPONENT, turn], ranks[row, OWN, own_turns - 1]
    directions = np.array([rules.direction(number) for number in range(_SHOTS)])
    good = (shot == 0) | good_replies(rules)[directions[shot] + 1, ball, card]
    if rules.surface == "hard":
        card, ball = rules.ranks - 1 - card, rules.ranks - 1 - ball

    gone_from_the_hand = _sum_before(hands[row, OPPONENT] == hands[row, OPPONENT, turn, None], turn)
    shorter = np.sign(_sum_before(hands[row, OWN], own_turns)) + 1
    shape = _SHOTS, rules.ranks, rules.hand_size + _SHORTER
    for_card = np.ravel_multi_index((shot, ball * (shot > 0), gone_from_the_hand), shape)
    for_aim = np.ravel_multi_index((shot, card, rules.hand_size + shorter), shape)
    for_crossing = prod(shape) + shot
    for_serving_hand = np.full_like(shot, prod(shape) + _SHOTS)

    from_right, to_right = hands[row, OPPONENT, turn] > 0, aims[row, OPPONENT, turn] > 0
    kinds = [
        np.stack([row, for_card, np.where(good, card, rules.ranks)]),
        np.stack([row, for_aim, to_right])[:, good],  # a miss has no aim to speak of
        np.stack([row, for_crossing, from_right != to_right])[:, good],
        np.stack([row, for_serving_hand, from_right])[:, shot == 0],
    ]
    return Signs(*np.hstack(kinds))


def _sum_before(by_turn: np.ndarray, turns: NDArray[np.intp]) -> NDArray[np.intp]:
    """[shot]: the sum of each [shot, turn] row over so many turns."""
    before = np.arange(by_turn.shape[1]) < turns[:, None]
    return (by_turn * before).sum(axis=1).astype(np.intp)


class Styles:
    """The styles that can be made of these habits. *Beliefs* give each a probability, and the champion's is first."""

    def __init__(self, habits: tuple[str, ...]) -> None:
        self.habits = habits
        met = [self._row(style) for style in TRAINING_STYLES]
        mixtures = [sum(ways) for ways in product(*map(self._ways, PARTS))]
        self._first_mixture = 1 + len(met)
        self.strengths: Floats = np.array([self._row({}), *met, *mixtures])  # [style, habit]

        counts = np.array([1, len(met), len(mixtures)])
        shares = np.array([_NO_HABIT, _MET_IN_TRAINING, _ANY_STYLE])
        self.prior: Floats = np.repeat(shares / counts, counts).astype(np.float32)

        # A needless miss calls for no change of play.
        self.answered = tuple(name for name in habits if name != "slips")
        self.answered_strengths = self._strengths_in(self.answered)

    def updated(self, beliefs: Floats, found: Signs, effects: Floats) -> Floats:
        """The [row, style] beliefs, after a point with these signs.

        `effects` is by [situation, outcome, habit]: how much likelier each habit at full strength makes a sign, as a
        share of its probability from the champion. The effects of a style's habits are taken to add up.
        """
        beliefs = beliefs + np.float32(_CHANGE) * (self.prior - beliefs)
        likelihoods = 1 + effects[found.situation, found.outcome] @ self.strengths.T
        np.maximum(likelihoods, _OUT_OF_CHARACTER, out=likelihoods)
        for row, likelihood in zip(found.row.tolist(), likelihoods, strict=True):
            beliefs[row] *= likelihood
        beliefs /= beliefs.sum(axis=1, keepdims=True)
        return beliefs

    def widened(self, beliefs: Floats, fewer: "Styles") -> Floats:
        """The same beliefs over these styles, given beliefs over the styles of fewer habits.

        Nothing was seen of the other habits, so a mixture takes the evidence for the one that is left without them.
        """
        first = self._first_mixture
        places = {row.tobytes(): place for place, row in enumerate(fewer.strengths[first:], first)}
        left = [places[row.tobytes()] for row in self._strengths_in(fewer.habits)[first:]]
        evidence = beliefs / fewer.prior
        widened = self.prior * evidence[[*range(first), *left]]
        return widened / widened.sum()

    def _row(self, style: Style) -> Floats:
        return np.array([style.get(name, 0) for name in self.habits], np.float32)

    def _ways(self, part: Part) -> list[Floats]:
        """The ways to play one part of a shot: with no habit, or with one that is mild or strong."""
        strengths = (0.1, 0.3) if part == "slip" else (0.5, 1)
        styles = [{name: strength} for name in self.habits if HABITS[name].part == part for strength in strengths]
        return [self._row(style) for style in ({}, *styles)]

    def _strengths_in(self, habits: tuple[str, ...]) -> Floats:
        return self.strengths[:, [self.habits.index(name) for name in habits]]


OF_ALL_HABITS = Styles(tuple(HABITS))
OF_TRAINING_HABITS = Styles(TRAINING_HABITS)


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
        answers = self._answer.output(
            "probabilities",
            observation=np.asarray(positions, np.float32),
            action_mask=np.asarray(masks[:, actions], np.int8),
            strengths=strengths,
        )
        return answers[:, actions]
