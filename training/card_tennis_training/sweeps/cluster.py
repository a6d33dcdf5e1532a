"""Ray, started so that it talks to nobody outside this machine."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from unittest.mock import patch

from card_tennis_env import CardTennisError

_LOOPBACK = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}  # on any system; or Ray swaps 127.0.0.1 for its outer address
_QUIET = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_AIR_NEW_OUTPUT": "0",
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
    "TUNE_DISABLE_SIGINT_HANDLER": "1",
}


@contextmanager
def ray_cluster(address: str | None = None, cpus: int | None = None) -> Iterator[None]:
    """Join the cluster at `address`, or start one on loopback. A Ray that the caller has started is used as it is."""
    with _environment(_QUIET | ({} if address else _LOOPBACK)):
        import ray  # which reads some of those settings now

        if ray.is_initialized():
            if address:
                raise CardTennisError(
                    "This process has joined a Ray already. Leave out address, or shut that one down."
                )
            yield
            return
        try:
            if address:
                _join(address)
            else:
                _start(cpus)
            yield
        finally:
            ray.shutdown()


@contextmanager
def _environment(variables: dict[str, str]) -> Iterator[None]:
    before = {name: os.environ[name] for name in variables if name in os.environ}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in variables:
            os.environ.pop(name, None)
        os.environ.update(before)


def _join(address: str) -> None:
    import ray

    try:
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except (ConnectionError, ValueError) as error:
        raise CardTennisError(f"No Ray cluster answers at {address}: {error}") from None


def _start(cpus: int | None) -> None:
    import ray

    # Even with the dashboard and usage reports off, the dashboard's process starts, and asks the metadata
    # addresses of three clouds where it is. No option stops that, and nothing here needs it. Nor does an
    # option keep a Ray on loopback that the caller imported before the environment was set.
    with (
        patch("ray._private.node.Node.start_api_server"),
        patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False),
    ):
        ray.init("local", num_cpus=cpus, include_dashboard=False, logging_level=logging.ERROR, log_to_driver=False)
