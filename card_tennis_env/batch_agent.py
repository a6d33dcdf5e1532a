"""The old name of `Seat`, until its last callers have changed."""

from .seat import Seat, can_be_copied

__all__ = ["BatchAgent", "can_be_copied"]


class BatchAgent(Seat):
    @property
    def recurrent(self) -> bool:
        return self.last_point
