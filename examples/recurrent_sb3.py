"""sb3-contrib's RecurrentPPO, with a policy that masks its own actions, exported as a Bot that remembers.

RecurrentPPO is given no action masks, but in Classic mode the legal actions follow from the observation. The policy
needs that as the game gives it, so do not put it behind a VecNormalize that scales observations.
"""

import torch
from sb3_contrib import RecurrentPPO
from sb3_contrib.ppo_recurrent import MlpLstmPolicy

from card_tennis_env import Rules, layout
from card_tennis_training import export_bot, make_vec_env

PLAN = layout(Rules())


class MaskedLstmPolicy(MlpLstmPolicy):
    def __init__(self, *args, **kwargs):
        super().__init__(*args, **kwargs)
        self.pi_features_extractor.register_forward_pre_hook(self.note_legal_actions)

    def note_legal_actions(self, extractor, inputs):
        hands, aim = PLAN.part(inputs[0], "hands"), PLAN.part(inputs[0], "shot_aims")[:, :1, None]
        aimed_at = aim * torch.tensor([[-1.0], [1.0]]).to(aim) >= 0  # both hands, before the serve
        self.legal = ((hands > 0) & aimed_at).flatten(1).repeat_interleave(2, dim=1)

    def _get_action_dist_from_latent(self, latent):
        return self.action_dist.proba_distribution(self.action_net(latent).masked_fill(~self.legal, -1e8))


env = make_vec_env(8, "heuristic", last_point=True, reward="point")  # an illegal action would raise
model = RecurrentPPO(MaskedLstmPolicy, env, n_steps=16, n_epochs=1, seed=0).learn(128)  # a real run needs far more
export_bot(model, Rules(), "lstm.onnx")
print("Wrote lstm.onnx. To measure it: card-tennis evaluate lstm.onnx")
