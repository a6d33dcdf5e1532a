"""What the rival remembers follows from the saved matches, whatever happens to their files."""

import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from card_tennis_app.matches import opening
from card_tennis_app.matches.record import HUMAN, Record
from card_tennis_app.matches.rival import Rivalry, knows_the_person
from card_tennis_app.matches.session import Session, packed
from card_tennis_app.matches.store import Store
from card_tennis_env import Rules
from helpers import SAMPLES
from people import LEFTY, play_on, played

GAME = Rules(match="game")


def memory():
    return Rivalry(Store()).memory()


def last_state(match):
    """What the rival of this very match believes, with no cache and no other record."""
    return packed(match.agent_in(1).state(match.history, len(match.steps)))


def two_points(match):
    return sum(step.point is not None for step in match.steps) == 2


def games(count, first_seed=0):
    return [played(GAME, ["rival"], LEFTY, seed) for seed in range(first_seed, first_seed + count)]


def as_an_earlier_release_left_it(home, matches, old_list):
    for match in matches:
        fields = json.loads(match.path.read_bytes())
        kept = {name: value for name, value in fields.items() if value not in (None, []) and name != "played"}
        match.path.write_text(json.dumps(kept | {"version": 3}))
    for folder in ("rival", "cache"):
        shutil.rmtree(home / folder, ignore_errors=True)
    (home / "rival.txt").write_bytes(old_list)


def listing(matches):
    return "".join(f"{match.path.name}\n" for match in reversed(matches)).encode()


def test_neither_dates_nor_copies_nor_the_cache_change_the_memory_or_the_order(home):
    matches = games(3)
    assert memory() == last_state(matches[-1])
    for seconds, match in enumerate(reversed(matches)):
        os.utime(match.path, (seconds, seconds))
    assert Store().paths() == [match.path for match in reversed(matches)]

    shutil.copy(matches[0].path, home / "matches/copy.json")
    for entry in (home / "cache").iterdir():
        entry.write_bytes(bytes(entry.stat().st_size))
    assert memory() == last_state(matches[-1])
    shutil.rmtree(home / "cache")
    assert memory() == last_state(matches[-1])


def test_opening_an_old_match_changes_nothing_and_playing_it_on_adds_to_the_rest(command):
    old = played(GAME, ["rival"], LEFTY, until=two_points)
    (latest,) = games(1, first_seed=1)
    assert command("play", "rival", "--resume").code == 0
    assert memory() == last_state(latest)

    old = play_on(Session.open(old.path), LEFTY)
    latest.path.write_bytes(latest.record._replace(memory=last_state(old)).to_bytes())
    assert memory() == last_state(Session.open(latest.path))


def test_matches_that_start_at_once_are_all_remembered(tmp_path):
    def start(seed):
        return opening.start(Store(), GAME, ["rival"], seed, tmp_path / f"{seed}.json" if seed % 2 else None)

    with ThreadPoolExecutor(6) as threads:
        matches = list(threads.map(start, range(6)))
    memories = []
    for match in matches:
        play_on(match, LEFTY, until=two_points)
        memories.append(memory())
    assert len(set(memories) - {None}) == 6


def test_a_note_that_is_still_being_written_is_not_read(home, tmp_path):
    match = play_on(opening.start(Store(), GAME, ["rival"], 0, tmp_path / "mine.json"), LEFTY, until=two_points)
    assert memory() == last_state(match)
    (note,) = (home / "rival/elsewhere").iterdir()
    note.rename(note.with_name(".0123456789abcdef.partial"))
    assert memory() is None


def test_empty_matches_push_nothing_out(home):
    (match,) = games(1)
    for seed in range(101):
        (home / f"matches/{seed}.json").write_bytes(Record.new(GAME, [HUMAN, "rival"], seed).to_bytes())
    assert memory() == last_state(match)


def test_a_removed_match_is_forgotten():
    first, second = games(2)
    first.path.unlink()
    second.path.write_bytes(second.record._replace(memory=None).to_bytes())
    assert memory() == last_state(Session.open(second.path))


def test_forgetting_does_not_depend_on_the_clock():
    (early,) = games(1)
    early.path.write_bytes(early.record._replace(started="2999-01-01T00:00:00+00:00").to_bytes())
    Rivalry(Store()).forget()
    assert not Rivalry(Store()).remembers()
    (later,) = games(1, first_seed=1)
    assert (later.record.memory, memory()) == (None, last_state(later))


def test_a_rival_that_stands_in_for_a_moved_bot_remembers_and_learns(tmp_path):
    (earlier,) = games(1)
    bot = Path(shutil.copy(SAMPLES / "bot-v1.onnx", tmp_path))
    played(GAME, [str(bot)], LEFTY, seed=1, until=two_points)
    bot.unlink()
    match = opening.resume(Store(), ["rival"], None, print)
    assert match.record.memory == last_state(earlier)
    assert last_state(play_on(match, LEFTY)) == memory() != last_state(earlier)


@pytest.mark.parametrize(
    "as_saved",
    [bytes, lambda text: b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n"), lambda text: bytes(len(text))],
    ids=["plain", "from Windows", "zeros"],
)
def test_an_earlier_releases_folder_keeps_what_it_remembered_and_forgot(home, as_saved):
    forgotten = games(1)
    Rivalry(Store()).forget()
    remembered = games(2, first_seed=1)
    as_an_earlier_release_left_it(home, forgotten + remembered, as_saved(listing(remembered)))
    assert memory() == memory() == last_state(remembered[-1])
    assert not (home / "rival.txt").exists()


def test_an_earlier_releases_folder_that_had_just_forgotten_stays_so(home):
    match = played(GAME, ["rival"], LEFTY, until=two_points)
    as_an_earlier_release_left_it(home, [match], b"")
    play_on(Session.open(match.path), LEFTY)
    assert memory() is memory() is None


def test_an_earlier_releases_folder_keeps_what_came_from_removed_matches_and_from_elsewhere(home, tmp_path):
    (removed,) = games(1)
    outside = play_on(opening.start(Store(), GAME, ["rival"], 1, tmp_path / "outside.json"), LEFTY)
    as_an_earlier_release_left_it(home, [outside], os.fsencode(outside.path) + b"\n" + listing([removed]))
    removed.path.unlink()
    assert memory() == memory() == last_state(outside)


def test_an_earlier_releases_folder_keeps_what_came_from_a_match_that_was_removed_between_two_others(home):
    matches = games(3)
    as_an_earlier_release_left_it(home, matches, listing(matches))
    matches[1].path.unlink()
    assert memory() == last_state(matches[-1])


def test_handing_a_match_to_another_agent_keeps_the_memory_that_only_its_record_has(home):
    (removed,) = games(1)
    match = played(GAME, ["rival"], LEFTY, seed=1, until=two_points)
    as_an_earlier_release_left_it(home, [match], listing([removed, match]))
    removed.path.unlink()
    before = memory()
    handed = opening.resume(Store(), ["easy"], match.path, print)
    shutil.rmtree(home / "cache")
    assert (handed.record.players[1], memory()) == ("easy", before)
    assert (knows_the_person(match.record), knows_the_person(handed.record)) == (True, False)
