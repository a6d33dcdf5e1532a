"""Figures that take seconds to work out, kept in the data folder so that nobody waits for one twice."""

import hashlib
import json
from contextlib import suppress
from pathlib import Path

from card_tennis_agents.files.output import write_whole
from card_tennis_agents.roster.shipped import shipped
from card_tennis_env import Rules

from .store import Store


class Figure:
    """The answer to a question that the champion for these rules bears on. Another champion's answer is not used."""

    def __init__(self, store: Store, rules: Rules, question: object) -> None:
        champion = shipped(rules)
        key = repr((rules, champion and champion.stat().st_mtime_ns, question))
        self._path: Path = store.home / "cache" / hashlib.sha256(key.encode()).hexdigest()
        self.numbers: list[float] | None = None
        with suppress(OSError, ValueError, TypeError):
            self.numbers = [float(number) for number in json.loads(self._path.read_bytes())]

    def keep(self, *numbers: float) -> None:
        self.numbers = list(numbers)
        with suppress(OSError):  # it can be worked out again
            write_whole(self._path, json.dumps(numbers).encode())
