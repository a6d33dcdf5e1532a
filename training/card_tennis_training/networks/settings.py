"""torch's global settings."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

import torch


@contextmanager
def torch_settings(threads: int) -> Iterator[None]:
    """Set torch up for learning, with gradients on and in float32. The caller gets its own settings back."""
    threads_before, dtype_before = torch.get_num_threads(), torch.get_default_dtype()
    flushed_before = sys.float_info.min / 2 == 0
    torch.set_num_threads(threads)
    torch.set_default_dtype(torch.float32)
    torch.set_flush_denormal(True)  # a hopeless shot's probability gets that small, and is then slow to add up
    try:
        with torch.inference_mode(False), torch.enable_grad():
            yield
    finally:
        torch.set_num_threads(threads_before)
        torch.set_default_dtype(dtype_before)
        torch.set_flush_denormal(flushed_before)
