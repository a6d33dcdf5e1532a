"""Self-play with `refill`, in which a critic that sees all four hands values every shot. The whole loss is here.

PPO judges the one shot that was played, by one noisy return. Here the policy follows the critic's values of all the
legal shots at once. The hidden cards then add little noise, and they average out, since the policy cannot see them.
The critic learns by Retrace (Munos et al. 2016), so some shots can be played at random to show it their values.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from card_tennis_env import BatchEnv, layout

from .annealing import Annealed
from .importance import FORMAT, importance_by_score
from .network import MISS_PENALTY_IF_IT_CAN_PAY, HalfPrecisionNetwork, Network, draw, exploration_bonus
from .recipes.recipe import Recipe
from .soap import Soap
from .tensors import Arrays, load_moments, load_weights, moments_of, prefixed, torch_settings, weights_of, within

_RANDOM_SHARE = 0.03  # of the shots: more shows the critic more of the rare shots, and blurs what a shot tells
_VALUE_WEIGHT = 0.003  # nothing here rests on the policy's own values: they are learned for the Bot's users


class Steps(NamedTuple):
    """Shots that were played, by [step, game] or by row. All is from the mover's side."""

    states: Tensor  # compact observations with open hands
    masks: Tensor
    actions: Tensor
    targets: Tensor  # for the critic's value of that action
    importance: Tensor


class _Turn(NamedTuple):
    """One shot in every game."""

    states: Tensor
    masks: Tensor
    actions: Tensor
    importance: Tensor
    movers: Tensor
    value: Tensor  # by the critic, if the policy plays on
    shot_value: Tensor  # the same after the shot that was drawn
    trace: Tensor  # how much of that shot's error is passed back


class ActorCriticLearner:
    """The actor-critic, one round at a time.

    Each round draws on a generator made from the seed and the steps done, so a checkpoint needs to hold none.
    """

    def __init__(self, recipe: Recipe, network: Network) -> None:
        self.recipe, self.network, self._device = recipe, network, network.device
        open_rules = recipe.rules.cards_only.replace(match=FORMAT, open_hands=True)
        self._batch = BatchEnv(recipe.games, recipe.seed, reward="point", compact=True, **open_rules.options)
        self._last = self._batch.reset()
        self._policy = HalfPrecisionNetwork.of(recipe).to(self._device)
        self._policy.layers = network.layers
        self._critic = HalfPrecisionNetwork(open_rules, recipe.critic_hidden, recipe.seed, full_features=True)
        self._critic.to(self._device)
        self._optimizer = Soap([*network.parameters(), *self._critic.parameters()], 0)

        plan = layout(open_rules)
        self._scale = self._tensor(plan.scale)
        self._seen = self._tensor(plan.columns(*layout(recipe.rules).pieces))
        self._score = self._tensor(plan.columns("points", "games"))
        self._importance = self._tensor(importance_by_score())

    def learn(self, done: int) -> tuple[int, dict[str, float]]:
        """Do the round that follows this many steps. Return how many are then done, and figures to log."""
        recipe, generator = self.recipe, np.random.default_rng([self.recipe.seed, done])
        with torch_settings(recipe.threads):
            played = Steps(*(part.flatten(0, 1) for part in self.play(generator)))
            order = self._tensor(generator.permutation(recipe.round_steps))
            for number, rows in enumerate(torch.split(order, recipe.batch_size)):
                figures = self._update(Steps(*(part[rows] for part in played)), done + number * recipe.batch_size)
        return done + recipe.round_steps, {name: figure.item() for name, figure in figures.items()}

    @torch.no_grad()
    def play(self, generator: np.random.Generator) -> Steps:
        """Play one round, and work out the critic's targets from its end backwards."""
        turns, outcomes = [self._turn(generator)], []
        for _ in range(self.recipe.rollout):
            self._last = self._batch.step(turns[-1].actions.cpu().numpy())
            outcomes.append((self._tensor(self._last.rewards), self._tensor(self._last.done)))
            turns.append(self._turn(generator))

        after, targets = turns.pop(), list[Tensor]()
        ahead = after.value
        for turn, (rewards, ended) in zip(reversed(turns), reversed(outcomes), strict=True):
            ahead = torch.where(turn.movers == after.movers, ahead, -ahead)
            ahead = ahead * after.importance / turn.importance  # in units of this turn's point
            target = _picked(rewards, turn.movers) + self.recipe.discount * torch.where(ended, 0, ahead)
            targets.insert(0, target)
            ahead = turn.value + turn.trace * (target - turn.shot_value)
            after = turn
        states, masks, actions, importance, *_ = map(torch.stack, zip(*turns, strict=True))
        return Steps(states, masks, actions, torch.stack(targets), importance)

    def _turn(self, generator: np.random.Generator) -> _Turn:
        """Draw the next shot of every game, and value it."""
        states, masks = self._tensor(self._last.observation), self._tensor(self._last.action_mask)
        logits, _, shot_values = self._judge(states, masks)
        policy = logits.softmax(dim=1)
        played = policy.lerp(masks / masks.sum(dim=1, keepdim=True), _RANDOM_SHARE)
        actions = draw(played, generator)
        return _Turn(
            states,
            masks,
            actions,
            importance=self._importance[states[:, self._score].long().unbind(dim=1)],
            movers=self._tensor(self._last.player).long(),
            value=(policy * shot_values).sum(dim=1),
            shot_value=_picked(shot_values, actions),
            trace=self.recipe.gae_lambda * _picked(policy / played, actions).clamp(max=1),
        )

    def _judge(self, states: Tensor, masks: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Return the policy's logits, the policy's own value, and the critic's value of each action."""
        observations = states / self._scale
        logits, own_value = self._policy(observations[:, self._seen], masks)
        advantages, value = self._critic(observations, masks)
        # At this scale, a miss starts out as one lost point.
        return logits, own_value, (value[:, None] + advantages / MISS_PENALTY_IF_IT_CAN_PAY) * masks

    def _update(self, steps: Steps, done: int) -> dict[str, Tensor]:
        annealed = Annealed.for_an_update(self.recipe, done, left=max(1 - done / self.recipe.steps, 0))
        self._optimizer.param_groups[0]["lr"] = annealed.learning_rate
        loss, figures = self.loss(steps, annealed.entropy, annealed.exploration)
        self._optimizer.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        self._optimizer.step()
        return figures

    def loss(self, steps: Steps, entropy_weight: float, exploration: float) -> tuple[Tensor, dict[str, Tensor]]:
        """Return all that is minimised, and its parts."""
        weights = steps.importance.sqrt()  # the importance itself would leave play at a lopsided score unlearned
        weights = weights / weights.sum()
        logits, own_value, shot_values = self._judge(steps.states, steps.masks)
        policy, log_policy = logits.softmax(dim=1), logits.log_softmax(dim=1)

        value = (policy * shot_values.detach()).sum(dim=1)
        entropy = -weights @ (policy * log_policy).sum(dim=1)
        gain = weights @ (value + exploration * exploration_bonus(log_policy)) + entropy_weight * entropy
        value_loss = weights @ (own_value - value.detach()) ** 2
        critic_loss = weights @ (_picked(shot_values, steps.actions) - steps.targets) ** 2
        loss = critic_loss + _VALUE_WEIGHT * value_loss - gain
        return loss, {"critic_loss": critic_loss, "value_loss": value_loss, "entropy": entropy}

    def state(self) -> Arrays:
        arrays = prefixed("network", weights_of(self.network)) | prefixed("critic", weights_of(self._critic))
        return arrays | prefixed("optimizer", moments_of(self._optimizer)) | prefixed("games", self._batch.state())

    def restore(self, arrays: Arrays) -> None:
        load_weights(self.network, within("network", arrays))
        load_weights(self._critic, within("critic", arrays))
        load_moments(self._optimizer, within("optimizer", arrays))
        self._last = self._batch.restore(within("games", arrays))

    def _tensor(self, array: np.ndarray) -> Tensor:
        return torch.tensor(array, device=self._device)


def _picked(rows: Tensor, columns: Tensor) -> Tensor:
    return rows.gather(1, columns[:, None])[:, 0]
