"""Train TorchRL's PPO by self-play on the AEC environment, with one actor for both seats and a central critic."""

import warnings

import torch
from tensordict.nn import TensorDictModule
from torchrl.envs import MarlGroupMapType, PettingZooWrapper
from torchrl.modules import MLP, MaskedCategorical, ProbabilisticActor, ValueOperator
from torchrl.objectives import ClipPPOLoss
from torchrl.objectives.value import GAE

import card_tennis_env
from card_tennis_agents import evaluate, load
from card_tennis_training import as_agent

ROUNDS, STEPS, EPOCHS = 16, 512, 8
warnings.filterwarnings("ignore", "PettingZoo in TorchRL is tested")
torch.set_num_threads(1)
torch.manual_seed(0)

game = card_tennis_env.env(match="point", info="numeric")  # TorchRL keeps infos in tensors
env = PettingZooWrapper(game, use_mask=True, return_state=True, group_map=MarlGroupMapType.ALL_IN_ONE_GROUP, seed=0)
network = MLP(card_tennis_env.layout(game.rules).size, int(game.action_space("player_0").n), num_cells=[64])
actor = ProbabilisticActor(  # it reads the "agents" part of a step, which has a row for each seat
    TensorDictModule(network, [("observation", "observation")], ["logits"]),
    in_keys={"logits": "logits", "mask": "action_mask"},
    distribution_class=MaskedCategorical,
    return_log_prob=True,
)
critic = ValueOperator(MLP(game.state_space.shape[0], 1, num_cells=[64]), ["state"])  # player_0's expected reward
advantage = GAE(gamma=1.0, lmbda=0.95, value_network=critic)
loss = ClipPPOLoss(actor, critic)
optimizer = torch.optim.Adam(loss.parameters(), 5e-3)


def policy(step):
    actor(step["agents"])
    return step


@torch.no_grad()
def moves():
    """The mover's row of each step in a rollout, with its advantage."""
    steps = env.rollout(STEPS, policy, break_when_any_done=False, trust_policy=True)
    steps["next", "reward"] = steps["next", "agents", "reward"][:, 0]
    advantage(steps)
    moving = steps["agents", "mask"]
    batch = steps["agents"][moving].update(steps.select("state", "value_target"))
    batch["advantage"] = torch.where(moving[:, :1], steps["advantage"], -steps["advantage"])
    return batch


def share_of_points():
    result = evaluate(as_agent(network, game.rules), load("random"), game.rules, precision=0.005, matches=0)
    return result.point_win_rate.value


before = share_of_points()
for _ in range(ROUNDS):
    batch = moves()
    for _ in range(EPOCHS):
        losses = loss(batch)
        optimizer.zero_grad()
        (losses["loss_objective"] + losses["loss_critic"] + losses["loss_entropy"]).backward()
        optimizer.step()
print(f"It takes {share_of_points():.1%} of the points from random, up from {before:.1%}.")
