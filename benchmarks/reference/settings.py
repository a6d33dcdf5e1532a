"""Each outside learner's settings: those that were tried, and the one that is kept."""

from dataclasses import replace

from examples.self_play_ppo import Settings

from .learners.base import Learner
from .learners.maskable_ppo import StockPPO
from .learners.openspiel import DeepCfr, Nfsp
from .learners.single_file import SingleFile

_MMD = Settings(proximity=0.05)
_ADAM = Nfsp(optimiser="adam", learning_rate=3e-3, learn_every=16, target_every=100, least_rows=128)
_WARM = DeepCfr(hidden=(64, 64), learning_rate=3e-3, traversals=150, advantage_steps=100, afresh=False)

TRIED: dict[str, dict[str, Learner]] = {
    "ppo": {
        "entropy 0.01": SingleFile(Settings(entropy=0.01, final_entropy=0.01)),
        "entropy 0.03": SingleFile(Settings(entropy=0.03, final_entropy=0.03)),
        "entropy 0.06": SingleFile(Settings(entropy=0.06, final_entropy=0.06)),
        "entropy 0.1 to 0": SingleFile(Settings(entropy=0.1, final_entropy=0.0)),
    },
    "mmd": {
        "magnet 0.05 to 0.01": SingleFile(replace(_MMD, entropy=0.05, final_entropy=0.01)),
        "magnet 0.15 to 0": SingleFile(replace(_MMD, entropy=0.15, final_entropy=0.0)),
        "magnet 0.1 to 0.03": SingleFile(replace(_MMD, entropy=0.1, final_entropy=0.03)),
    },
    "maskable_ppo": {
        "against heuristic, entropy 0.05": StockPPO(opponent="heuristic"),
        "self-play, entropy 0.05": StockPPO(),
        "self-play, entropy 0.15": StockPPO(entropy=0.15),
    },
    "nfsp": {
        "OpenSpiel's example": Nfsp(),
        "Adam, frequent updates": _ADAM,
        "Adam, frequent updates, anticipation 0.5": _ADAM._replace(anticipation=0.5),
    },
    "deep_cfr": {
        "OpenSpiel's example": DeepCfr(),
        "two layers, rate 0.003": DeepCfr(hidden=(64, 64), learning_rate=3e-3),
        "two layers, rate 0.003, networks kept, 150 traversals": _WARM,
    },
}

# The best of each learner's trials. MaskablePPO's two in self-play tied, and less entropy suits a longer run.
KEPT = {
    "ppo": "entropy 0.06",
    "mmd": "magnet 0.15 to 0",
    "maskable_ppo": "self-play, entropy 0.05",
    "nfsp": "Adam, frequent updates, anticipation 0.5",
    "deep_cfr": "two layers, rate 0.003, networks kept, 150 traversals",
}
