"""torch's global settings."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

import torch


@contextmanager
def torch_settings(threads: int) -> Iterator[None]:
    """What learning needs of torch. These are global, so the caller gets its own back."""
    threads_before, flushing = torch.get_num_threads(), sys.float_info.min / 2 == 0
    torch.set_num_threads(threads)
    torch.set_flush_denormal(True)  # a hopeless shot's probability gets that small, and is then slow to add up
    try:
        yield
    finally:
        torch.set_num_threads(threads_before)
        torch.set_flush_denormal(flushing)
