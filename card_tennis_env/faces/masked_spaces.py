"""The name under which earlier releases' action space is pickled in Stable-Baselines3's zips."""

from ..encoding.spaces import ActionSpace

MaskedDiscrete = ActionSpace
