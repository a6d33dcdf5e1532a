"""The results, as rows of CSV files."""

import csv
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple, TypeVar

from card_tennis_agents.files import csv_bytes, write_whole
from card_tennis_env import CardTennisError


class CurvePoint(NamedTuple):
    """It has the columns that `card-tennis plot` takes. An agent that does not learn has 0 for its seed and clocks."""

    task: str
    learner: str
    settings: str
    seed: int
    steps: int
    cpu_seconds: float
    exploitability: float
    exploitability_ci95_low: float
    exploitability_ci95_high: float

    @property
    def key(self) -> tuple[str, str, int]:
        return self.task, self.learner, self.seed

    @property
    def margin(self) -> float:
        return self.exploitability_ci95_high - self.exploitability

    def __str__(self) -> str:
        return f"exploitability {self.exploitability:.6f} ±{self.margin:.6f}"


class Bracket(NamedTuple):
    """The server's share of the points at equilibrium lies between those of two best responses to any agent."""

    task: str
    agent: str
    cpu_seconds: float
    low: float  # when the agent serves
    high: float  # when the best response serves

    @property
    def key(self) -> str:
        return self.task

    def __str__(self) -> str:
        return f"the server's value is from {self.low:.6f} to {self.high:.6f}"


Row = TypeVar("Row", CurvePoint, Bracket)


def read(path: Path, kind: type[Row]) -> list[Row]:
    if not path.exists():
        return []
    with path.open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    return [kind(*(parse(row[name]) for name, parse in kind.__annotations__.items())) for row in rows]


def write(path: Path, rows: list[Row]) -> None:
    rounded = [[round(cell, 6) if isinstance(cell, float) else cell for cell in row] for row in rows]
    write_whole(path, csv_bytes([rows[0]._fields, *rounded]).replace(b"\r\n", b"\n"))


def kept(path: Path, kind: type[Row], measure: Callable[[], Iterable[Row]]) -> list[Row]:
    """The rows that `measure` gives. It is called only if `path` does not hold them yet."""
    print(f"{path.stem}: ", end="", flush=True)
    if not path.exists():
        write(path, list(measure()))
    rows = read(path, kind)
    print(rows[-1], flush=True)
    return rows


def publish(path: Path, rows: list[Row]) -> None:
    """Put the rows in the place of those with the same key."""
    keys = {row.key for row in rows}
    write(path, sorted([old for old in read(path, type(rows[0])) if old.key not in keys] + rows))


def best_trial(trials: Iterable[CurvePoint], learner: str) -> CurvePoint:
    if not (own := [trial for trial in trials if trial.learner == learner]):
        raise CardTennisError(f"{learner} has had no trials yet. Run it without --task and --seed.")
    return min(own, key=lambda trial: trial.exploitability)
