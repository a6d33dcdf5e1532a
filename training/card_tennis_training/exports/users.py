"""A model of the user's own, as an agent or as a Bot."""

import inspect
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from copy import deepcopy
from itertools import chain
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from card_tennis_agents.files.output import write_whole
from card_tennis_agents.files.paths import AnyPath, names_a_folder, require_writable, user_path
from card_tennis_agents.measure.positions import real_positions
from card_tennis_agents.players.bot import Bot
from card_tennis_agents.players.policy import Policy
from card_tennis_env import CardTennisError, Rules
from card_tennis_env.agent import Floats, Masks
from card_tennis_env.game.actions import action_count

from ..networks.network import ILLEGAL

_TRIAL_ROWS = 50  # enough to show a memory, and too few to notice
_MEMORY = (
    "A Bot, and an agent with probabilities, see one observation at a time. For an agent with memory, write a class "
    "with act(observation) and reset(seed)."
)


def as_agent(model: Any, rules: Rules, seed: int | None = None, *, env: Any = None) -> Policy:
    """A torch module, or a MaskablePPO model, as an agent for these rules.

    A module takes a batch of observation vectors, and returns a logit for each action, or (logits, values). It is
    not copied, so the agent goes on learning with it. It runs on its own device, in eval mode and without gradients.
    `env` is as for `export_bot`.
    """
    return _ModuleAgent(_playable(model, rules, env), type(model).__name__, rules, seed)


def export_bot(model: Any, rules: Rules, path: AnyPath, *, env: Any = None, force: bool = False) -> None:
    """Write what `as_agent` takes as a Bot for these rules.

    A model's `VecNormalize` goes into the Bot. `env` is the one it was trained in, if it no longer holds it.
    Without `force`, the only file that is replaced is a Bot that this function wrote.
    """
    from .onnx_model import bot_model  # as_agent does without onnx

    file = user_path(path)
    if names_a_folder(path):
        raise CardTennisError(f"{path} is a folder. Name a file in it.")
    if file.exists() and not force and not _holds_nothing_else(file):
        raise CardTennisError(f"{file} exists, and would be lost. Choose another name, or pass force=True.")
    require_writable(file.parent)
    module = deepcopy(_playable(model, rules, env)).cpu().float()
    write_whole(file, bot_model(module, rules, {"source": type(model).__name__}))


def _holds_nothing_else(file: Path) -> bool:
    """Whether it is an earlier export, or as empty as a temporary file."""
    with suppress(CardTennisError):
        return not file.stat().st_size or "source" in Bot.read(file).metadata
    return False


class _Masked(nn.Module):
    def __init__(self, module: nn.Module) -> None:
        super().__init__()
        self.module = module

    def forward(self, observation: Tensor, action_mask: Tensor) -> tuple[Tensor, ...]:
        result = self.module(observation)
        logits, *values = [result] if isinstance(result, Tensor) else result
        return torch.where(action_mask > 0, logits.float(), ILLEGAL), *values


class _ModuleAgent(Policy):
    def __init__(self, masked: _Masked, name: str, rules: Rules, seed: int | None) -> None:
        super().__init__(rules, seed)
        self._masked, self.name = masked, name

    def probabilities(self, observations: Floats, masks: Masks) -> Floats:
        with _at_rest(self._masked):
            inputs = _fit_for(self._masked, observations)
            logits = self._masked(inputs, torch.as_tensor(masks, device=inputs.device))[0]
        chances: Floats = logits.softmax(dim=1).cpu().numpy()
        return chances


def _playable(model: Any, rules: Rules, env: Any) -> _Masked:
    policy = model if isinstance(model, nn.Module) else getattr(model, "policy", None)
    if not isinstance(policy, nn.Module):
        raise CardTennisError(f"This takes a MaskablePPO model or a torch module, not {type(model).__name__}.")
    layer = next((one for one in policy.modules() if isinstance(one, nn.RNNBase | nn.RNNCellBase)), None)
    # A lone cell is made to be stepped from call to call, and may hide that by starting afresh each time.
    if isinstance(layer, nn.RNNCellBase) or (layer is not None and not _needs_no_state(policy, rules)):
        raise CardTennisError(f"The model is recurrent: it has a layer of {type(layer).__name__}. {_MEMORY}")
    if policy is not model or env is not None or hasattr(policy, "mlp_extractor"):
        from .sb3_models import as_module  # a plain module does without SB3

        policy = as_module(model, rules, env)
    _try_out(policy, rules)
    return _Masked(policy)


def _needs_no_state(module: nn.Module, rules: Rules) -> bool:
    """A recurrent layer may just run over the shots within one observation."""
    if len(inspect.signature(module.forward).parameters) > 1:
        return False
    try:
        _try_out(module, rules)
    except CardTennisError:
        return False
    return True


def _try_out(module: nn.Module, rules: Rules) -> None:
    """Refuse one that does not fit the rules, or whose answer depends on more than the observation."""
    observations = real_positions(rules)[0][-_TRIAL_ROWS:]
    rows, actions = len(observations), action_count(rules)

    def logits(some: Floats) -> Tensor:
        result = module(_fit_for(module, some))
        parts = [result] if isinstance(result, Tensor) else list(result)
        shapes = [tuple(part.shape) if isinstance(part, Tensor) else type(part).__name__ for part in parts]
        if shapes[0] != (len(some), actions) or shapes[1:] not in ([], [(len(some),)], [(len(some), 1)]):
            raise ValueError(f"for {len(some)} observations it returned {shapes}, not logits or (logits, values)")
        return parts[0].float()

    try:
        with _at_rest(module):
            together, again_but_fewer = logits(observations), logits(observations[rows // 2 :])
    except (IndexError, NotImplementedError, RuntimeError, TypeError, ValueError) as error:
        sizes = f"{observations.shape[1]} inputs and {actions} actions"
        raise CardTennisError(f"The model does not fit these rules, which have {sizes}: {error}") from None
    rounding = max(1e-4, 8 * torch.finfo(_fit_for(module, observations).dtype).eps)
    if not torch.allclose(together[rows // 2 :], again_but_fewer, rounding, rounding, equal_nan=True):
        raise CardTennisError(f"The model is recurrent or random: one observation got two answers. {_MEMORY}")


def _fit_for(module: nn.Module, observations: Floats) -> Tensor:
    """A copy on the module's device, and in its precision."""
    weights = (item for item in chain(module.parameters(), module.buffers()) if item.is_floating_point())
    return torch.tensor(observations).to(next(weights, torch.zeros(0)))


@contextmanager
def _at_rest(module: nn.Module) -> Iterator[None]:
    """In eval mode and without gradients, and afterwards as it was: it may be in the midst of training."""
    training = [layer for layer in module.modules() if layer.training]
    module.eval()
    try:
        with torch.no_grad():
            yield
    finally:
        for layer in training:
            layer.training = True
