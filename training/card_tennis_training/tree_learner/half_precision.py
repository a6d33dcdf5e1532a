"""The network, with its hidden layers in bfloat16 where the processor multiplies that faster."""

import torch
from torch import Tensor
from torch.nn.functional import pad

from ..networks.network import Network

_ROWS = 64  # torch compiles a routine for each size of batch, so sizes are rounded up to a multiple of this


class HalfPrecisionNetwork(Network):
    """The weights stay in float32, and so does the last layer, as a logit needs the precision."""

    def through_layers(self, features: Tensor) -> Tensor:
        if not torch.cpu._is_avx512_bf16_supported():
            return super().through_layers(features)
        *trunk, head = self.layers
        rows = pad(features.bfloat16(), (0, 0, 0, -len(features) % _ROWS))
        with torch.autocast("cpu"):
            for layer in trunk:
                rows = layer(rows).relu_()
        return head(rows[: len(features)].float())
