"""“Your habits”: what a person's saved matches against agents say of them, as tables for both interfaces."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import lru_cache, partial
from itertools import count
from typing import NamedTuple

import numpy as np

from card_tennis_agents.habits import ERROR, HabitCount, Habitual, Shots, clearest
from card_tennis_agents.levels import champion, shipped
from card_tennis_agents.methods import has_best_response
from card_tennis_env import Rules, View
from card_tennis_env.game import Say

from ..translation import decimal, percent
from .record import Damaged, Record
from .review import Review
from .session import Session
from .store import CacheEntry, Store, fingerprint
from .summary import Summary, cached_summaries
from .wording import habit_in_words, opponents, setting

_COUNTED, _REVIEWED = 50, 12  # of the latest matches: for habits, and for the coach
_ENOUGH_SHOTS = 200  # about two sets: with fewer, even a strong habit often goes unseen
_STRENGTH_STEP = 0.05  # a strength is rounded to it, so that one more match seldom needs a new best response
_PRECISION = 0.003  # of a best response
_MOST_WORK = 1.5e6  # for one: under ten seconds. Where rallies are long, its interval is then wider.
_NOT_YET = "…"

OnProgress = Callable[[float], None]
_champion = lru_cache(maxsize=16)(champion)


class ReportTable(NamedTuple):
    title: str
    head: list[str]
    rows: list[list[str]]
    note: str = ""
    text_columns: int = 1  # the others hold figures
    time_column: int | None = None  # its cells are times as records hold them, for each interface to show its own way


class ReportPart(NamedTuple):
    """One table of the report, and the figures in it that take time, each with the work that finds it."""

    table: Callable[[Say], ReportTable | None]
    jobs: Sequence[tuple[CacheEntry, Callable[[OnProgress], None]]] = ()

    @property
    def ready(self) -> bool:
        return all(figure.answer for figure, _ in self.jobs)


def work_out(wanted: Callable[[], Sequence[ReportPart]], on_progress: OnProgress) -> None:
    """Find and keep the missing figures, in order. Which parts are `wanted` may change between two figures."""

    def on_share(done: int, total: int, share: float) -> None:
        on_progress((done + share) / total)

    for done in count():
        due = [job for part in wanted() for figure, job in part.jobs if not figure.answer]
        if not due:
            return
        due[0](partial(on_share, done, done + len(due)))


def report(store: Store) -> list[ReportPart]:
    """Return the report's parts, the quickest first, and leave the slow figures to `work_out`.

    It is empty if no match has been played.
    """
    found = list(cached_summaries(store, store.paths()))
    damaged = [one for one in found if isinstance(one, Damaged)]
    left_out = [ReportPart(partial(_left_out, damaged))] if damaged else []
    matches = [one for one in found if isinstance(one, Summary) and one.record.is_one_persons]
    if not matches:
        return left_out
    sessions = []
    for match in [one for one in matches if one.points and shipped(one.record.rules)][:_COUNTED]:
        with suppress(Damaged, OSError):
            sessions.append(Session.open(match.path))
    played = persons_shots(sessions)
    habits = clearest(played)
    return [
        ReportPart(partial(_results, matches)),
        ReportPart(partial(_habits, habits, sum(len(shots.actions) for shots in played))),
        _mistakes(store, [session for session in sessions if session.match.mover is None][:_REVIEWED]),
        _best_responses(store, habits),
        *left_out,
    ]


def persons_shots(sessions: Sequence[Session], turns: int | None = None) -> list[Shots]:
    """Return a person's shots, grouped by rules. With `turns`, only those among so many first shots of a match."""
    by_rules: dict[Rules, list[tuple[View, int]]] = defaultdict(list)
    for session in sessions:
        for step in session.steps[:turns]:
            if step.hitter == session.owner:
                by_rules[session.rules].append((step.views[step.hitter], step.action))
    return [Shots.of(_champion(rules), played) for rules, played in by_rules.items()]


def keep_review(store: Store, session: Session, review: Review) -> None:
    """Keep what the mistakes cost, so that the report need not review this match again."""
    if len(session.record.people) == 1:
        _given_away(store, session.record).keep([review.given_away])


def _left_out(damaged: list[Damaged], say: Say) -> ReportTable:
    return ReportTable(say("Left out"), [], [], " ".join(damage.brief.worded(say) for damage in damaged))


def _results(matches: list[Summary], say: Say) -> ReportTable:
    tallies: dict[str, Counter[bool | None]] = defaultdict(Counter)
    for name, match in zip(opponents([match.record for match in matches], say), matches, strict=True):
        tallies[name][None if match.score.winner is None else match.score.winner in match.record.people] += 1
    rows = [[name, *(str(tally[won]) for won in (True, False, None))] for name, tally in tallies.items()]
    return ReportTable(say("Your record"), [say("Opponent"), say("Won"), say("Lost"), say("Unfinished")], rows)


def _habits(habits: list[HabitCount], shots: int, say: Say) -> ReportTable:
    rows = [
        [
            habit_in_words(name, say),
            say("{} of {}", kept, chances),
            percent(kept / chances, certain=kept == chances),
            percent(usual / chances),
        ]
        for name, kept, chances, usual, *_ in habits
    ]
    notes = [say("Shots looked at: {}, from your latest matches under rules that have a champion.", shots)]
    if shots < _ENOUGH_SHOTS:
        notes.append(say("That is thin evidence. A mild habit takes several sets to show."))
    elif not habits:
        notes.append(say("No habit stands out from the champion's play."))
    if habits:
        notes.append(say("A count covers the turns at which you had that choice. The champion faced the same ones."))
        notes.append(say("The champion itself would be told of a habit in at most {} of reports.", percent(ERROR)))
    return ReportTable(
        say("Your clearest habits"), ["", say("Count"), say("You"), say("Champion")], rows, " ".join(notes)
    )


def _best_responses(store: Store, habits: list[HabitCount]) -> ReportPart:
    """Return the table of what a best response wins from a champion that has one of the person's habits."""
    figures, jobs = {}, []
    for habit in habits:
        if has_best_response(rules := habit.rules.cards_only):
            style = {habit.name: _STRENGTH_STEP * max(round(habit.strength / _STRENGTH_STEP), 1)}
            figures[habit] = figure = _figure(store, rules, style)
            jobs.append((figure, partial(_respond, figure, rules, style)))

    def table(say: Say) -> ReportTable | None:
        rows = [
            [habit_in_words(one.name, say), ", ".join(setting(one.rules, say)), winnings(one, say)] for one in habits
        ]
        head = ["", say("Rules"), say("Points")]
        note = say("Points in 100 above a half, won from a champion that has this one habit as strongly as you.")
        return ReportTable(say("What a best response would win"), head, rows, note, text_columns=2) if rows else None

    def winnings(habit: HabitCount, say: Say) -> str:
        if habit not in figures:
            return say("not known")
        return " ±".join(decimal(100 * share, 1, say) for share in figures[habit].answer or ()) or _NOT_YET

    return ReportPart(table, jobs)


def _respond(figure: CacheEntry, rules: Rules, style: dict[str, float], on_progress: OnProgress) -> None:
    """Keep what a best response wins from a champion of this style, and the margin of that."""
    from card_tennis_agents.exploitability import respond_to_hidden_hands  # loads Numba

    player, generator = Habitual(_champion(rules), style), np.random.default_rng(0)
    one_point = rules.replace(match="point")  # these champions ignore the score
    found = respond_to_hidden_hands(player, one_point, _PRECISION, generator, on_progress, most_work=_MOST_WORK)
    won, _, high = found.value  # its low end may be cut off at 0
    figure.keep([won, high - won])


def _mistakes(store: Store, sessions: list[Session]) -> ReportPart:
    """Return the table of what the person's mistakes cost in each of these matches."""
    figures = [_given_away(store, session.record) for session in sessions]

    def review(session: Session, figure: CacheEntry, on_progress: OnProgress) -> None:
        found = Review(session.history, session.owner)
        for share in found.work():
            on_progress(share)
        figure.keep([found.given_away])

    def table(say: Say) -> ReportTable | None:
        records, rows = [session.record for session in sessions], []
        for record, name, figure in zip(records, opponents(records, say), figures, strict=True):
            share = decimal(100 * figure.answer[0] / len(record.points), 1, say) if figure.answer else _NOT_YET
            rows.append([record.started, name, str(len(record.points)), share])
        head = [say("Date"), say("Opponent"), say("Points"), say("Given away")]
        note = say("“Given away” is what the coach says your mistakes cost, in points in 100. The latest is first.")
        return ReportTable(say("What you give away"), head, rows, note, text_columns=2, time_column=0) if rows else None

    pairs = zip(sessions, figures, strict=True)
    return ReportPart(table, [(figure, partial(review, session, figure)) for session, figure in pairs])


def _given_away(store: Store, record: Record) -> CacheEntry:
    return _figure(store, record.rules, (record.seed, record.people, record.points))


def _figure(store: Store, rules: Rules, question: object) -> CacheEntry:
    """Return the entry for a question that the champion bears on, so that another champion's answer is not used."""
    champion_file = shipped(rules)
    return CacheEntry(store, (rules, champion_file and fingerprint(champion_file), question))
