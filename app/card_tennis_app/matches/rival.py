"""The rival against a person: what it remembers from earlier matches, and what it says between games."""

import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cache, partial
from math import log
from pathlib import Path
from typing import NamedTuple

from card_tennis_agents import load
from card_tennis_agents.files import write_whole
from card_tennis_agents.habits import counts, rival_files
from card_tennis_agents.levels import fallback
from card_tennis_env import Agent, CardTennisError, Match, Rules
from card_tennis_env.game import Say

from .habits import persons_shots
from .record import HUMAN, SEATS, Record, RecordFile, moment, saving
from .session import History, SeatedAgent, Session, packed
from .store import CacheEntry, Store, digest, fingerprint
from .wording import RIVAL, habit_in_words, how_often

_FEWEST_CHANCES = 8  # in this match, before a habit is spoken of
_LEAST_EVIDENCE = log(3)  # in them: the rival is sure already, and this only checks that the shots bear it out


def rivals_seat(players: Sequence[str], rules: Rules) -> int | None:
    """Return its seat, if a person plays the rival itself and no fallback."""
    names = [name.lower() for name in players]
    return names.index(RIVAL) if HUMAN in players and RIVAL in names and not fallback(RIVAL, rules) else None


def knows_the_person(record: Record) -> bool:
    """Whether the rival plays in this match, and came to it with a memory."""
    return bool(record.memory) and rivals_seat(record.players, record.rules) is not None


class _RivalsMatch(NamedTuple):
    """A saved match in which the rival plays a person, or did until it was replaced."""

    path: Path
    record: Record
    seat: int
    left_after: int | None  # shots

    @property
    def name(self) -> str:
        return _name_of(self.record)


class Rivalry:
    """What the rival remembers of a person, worked out from the saved matches in the order of their starts.

    Beside the records, the folder `rival` holds a small file for each fact that no record does, so that no two
    processes ever write the same list:

    - `forgotten/NAME` is empty, and marks a match that the rival was told to forget.
    - `inherited/NAME` is empty, and marks a match whose `memory` stands for earlier ones that may be gone.
    - `elsewhere/` has the path of each match that is saved outside the data folder.
    """

    def __init__(self, store: Store) -> None:
        self._store = store
        self._folder = store.home / "rival"

    def start(self, record: Record, path: Path, trusted: Sequence[str]) -> Session:
        """Start any new match. Its record keeps what the rival remembers, so that it resumes with the same rival."""
        if rivals_seat(record.players, record.rules) is not None:
            record = record._replace(memory=self.memory())
            self._note_place(path)
        return Session.start(record, path, trusted)

    def replace_players(self, session: Session, names: Mapping[int, str]) -> None:
        """Play on with these players, by seat. A rival that takes a seat brings its memory."""
        record = session.record
        seat = rivals_seat([names.get(seat, record.players[seat]) for seat in SEATS], record.rules)
        if seat in (None, rivals_seat(record.players, record.rules)):
            session.replace_players(names, record.memory)  # even if the rival leaves, as it may be the only copy
        else:
            memory = self._memory_of([match for match in self._remembered() if match.name != _name_of(record)])
            self._note_place(session.path)
            session.replace_players(names, memory)

    def memory(self) -> str | None:
        """Return its state as a record holds it, or None if it has seen no point played out."""
        return self._memory_of(self._remembered())

    def remembers(self) -> bool:
        """Whether it has a memory. That seldom takes working one out."""
        matches = self._remembered()
        return any(len(match.record.points) > 1 for match in matches) or self._memory_of(matches) is not None

    def forget(self) -> None:
        """Make it forget every match so far. The records stay, and each resumes with the rival that it had."""
        self._mark("forgotten", self._remembered())

    def _memory_of(self, matches: Sequence[_RivalsMatch]) -> str | None:
        """Show the rival each match in turn, from the latest after which the cache has its state."""
        inherited = self._marked("inherited")
        questions, so_far = [], ""
        for match in matches:
            record = match.record
            seen = record.rules, record.seed, record.points, match.seat, match.left_after
            so_far = digest((so_far, seen, match.name in inherited, _rivals_fingerprint(record.rules)))
            questions.append(so_far)

        memory, due = None, []
        for match, question in zip(reversed(matches), reversed(questions), strict=True):
            entry = CacheEntry(self._store, question)
            if entry.answer:
                memory = entry.answer
                break
            due.append((match, entry))

        rival_for = cache(partial(load, RIVAL))
        for match, entry in reversed(due):
            if match.name in inherited:
                memory = match.record.memory
            memory = _memory_after(match, rival_for(match.record.rules.cards_only), memory)
            entry.keep(memory)
        return memory

    def _remembered(self) -> list[_RivalsMatch]:
        """Return the matches since it was last told to forget, the earliest first. Copies count once."""
        self._migrate_old_list()
        forgotten = self._marked("forgotten")
        matches = [match for match in self._matches() if match.name not in forgotten]
        return list({(match.name, match.record.memory): match for match in matches}.values())

    def _matches(self, others: Iterable[Path] = ()) -> list[_RivalsMatch]:
        """Return all that can be read, the earliest first. Of two copies, the one played further comes second."""
        elsewhere = [Path(os.fsdecode(note.read_bytes())) for note in self._files_in("elsewhere")]
        matches = []
        for path in [*self._store.files(), *filter(Path.is_file, [*elsewhere, *others])]:
            with suppress(CardTennisError, OSError):
                if match := _as_rivals_match(path, RecordFile.open(path).record):
                    matches.append(match)
        return sorted(matches, key=lambda match: (moment(match.record.started), len("".join(match.record.points))))

    def _migrate_old_list(self) -> None:
        """Take over from rival.txt, in which earlier releases listed the matches since the last "forget"."""
        old_list = self._store.home / "rival.txt"
        try:
            text = old_list.read_text(encoding="utf-8-sig", errors="surrogateescape")
        except FileNotFoundError:
            return
        listed = {self._store.folder / line for line in text.splitlines() if line}
        matches = self._matches(listed)
        if not old_list.exists():  # another process has done this meanwhile, and may have started a match
            return
        if "\0" in text:  # the list is lost, but a match that began with no memory shows the last "forget"
            first = max((place for place, match in enumerate(matches) if not match.record.memory), default=0)
        else:
            first = min((place for place, match in enumerate(matches) if match.path in listed), default=len(matches))
        self._mark("forgotten", matches[:first])
        self._mark("inherited", matches[first : first + 1])
        if listed - {match.path for match in matches}:  # what removed matches taught is only in the later records
            self._mark("inherited", [match for match in matches[first:] if match.record.memory][-1:])
        for match in matches[first:]:
            self._note_place(match.path)
        with saving():
            old_list.unlink(missing_ok=True)

    def _marked(self, mark: str) -> set[str]:
        return {path.name for path in self._files_in(mark)}

    def _files_in(self, folder: str) -> list[Path]:
        """Return those that are whole. One that is still being written has a hidden name."""
        return [path for path in (self._folder / folder).glob("[!.]*") if path.is_file()]

    def _mark(self, mark: str, matches: Iterable[_RivalsMatch]) -> None:
        for match in matches:
            self._write(Path(mark, match.name), b"")

    def _note_place(self, path: Path) -> None:
        """Note where a match is saved, unless the data folder's listing shows it."""
        path = path.resolve()
        if path.parent != self._store.folder.resolve() or path.suffix != ".json":
            self._write(Path("elsewhere", digest(str(path))), os.fsencode(path))

    def _write(self, name: Path, content: bytes) -> None:
        with saving():
            write_whole(self._folder / name, content, private=True)


def _name_of(record: Record) -> str:
    """Return a name that outlasts any copying, renaming or playing on."""
    return digest((record.started, record.seed))


def _as_rivals_match(path: Path, record: Record) -> _RivalsMatch | None:
    """Return None unless the rival has played in the match, and the other seat was a person's throughout."""
    if not record.is_one_persons:
        return None
    (seat,) = record.agents
    turns: list[tuple[str, int | None]] = [(former.player, former.left_after) for former in record.formerly_in(seat)]
    for player, left_after in [(record.players[seat], None), *reversed(turns)]:
        if rivals_seat([HUMAN, player], record.rules) is not None:
            return _RivalsMatch(path, record, seat, left_after)
    return None


def _memory_after(match: _RivalsMatch, rival: Agent, memory: str | None) -> str | None:
    record = match.record
    try:
        history = History(Match(record.rules, record.seed), record.points)
    except CardTennisError:  # damaged
        return memory
    ends = [turn for turn, step in enumerate(history.steps[: match.left_after], 1) if step.point]
    if not ends:
        return memory
    return packed(SeatedAgent(rival, record._replace(memory=memory), match.seat).state(history, ends[-1]))


@cache
def _rivals_fingerprint(rules: Rules) -> list[str]:
    files = rival_files(rules)
    assert files
    return [fingerprint(path) for path in sorted(files.parent.glob(f"{files.name}.*"))]


def remark(session: Session, say: Say) -> str | None:
    """Return words for a habit that the rival plays against, from the end of a game until the next point is over.

    The count is of the person's own shots in this match, and it must show the habit too. So it tells nothing of the
    rival's cards, and it never reaches the rival, which has not seen the person's.
    """
    history, score = session.history, session.match.score
    seat, last = rivals_seat(session.record.players, session.rules), history.last_ending()
    if seat is None or not last or score.winner is not None or last.score.games_by_set == score.games_by_set:
        return None
    turn = len(history.steps) - len(session.view(None).shots)
    if not (noticed := session.agent_in(seat).noticed(history, turn)):
        return None
    seen = counts(persons_shots([session], turn))
    true = [
        one
        for name in noticed
        if (one := seen.get(name)) and one.chances >= _FEWEST_CHANCES and one.evidence >= _LEAST_EVIDENCE
    ]
    if not true:
        return None
    name, kept, chances, *_ = true[sum(map(sum, score.games_by_set)) % len(true)]  # each in its turn
    return say("Rival: “{} {}.” ({} of {})", habit_in_words(name, say), how_often(kept, chances, say), kept, chances)
