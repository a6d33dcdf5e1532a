import os
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from card_tennis_agents.files import csv_bytes, output_file, parse_number, write_whole
from card_tennis_env import CardTennisError


def held_file(tmp_path, monkeypatch, refusals):
    """A file that cannot be replaced at the first few tries."""
    path, replace, tries = tmp_path / "table.csv", Path.replace, []
    path.write_bytes(b"old")

    def held(partial, target):
        tries.append(target)
        if len(tries) <= refusals:
            raise PermissionError(13, "Access is denied")
        return replace(partial, target)

    monkeypatch.setattr(Path, "replace", held)
    monkeypatch.setattr(time, "sleep", lambda seconds: None)
    return path


def test_a_file_that_is_held_for_a_moment_is_still_replaced(tmp_path, monkeypatch):
    path = held_file(tmp_path, monkeypatch, refusals=2)
    write_whole(path, b"new")
    assert (path.read_bytes(), list(tmp_path.iterdir())) == (b"new", [path])


def test_one_that_stays_held_is_named_and_left_as_it_was(tmp_path, monkeypatch):
    path = held_file(tmp_path, monkeypatch, refusals=99)
    with pytest.raises(PermissionError) as raised:
        write_whole(path, b"new")
    assert (raised.value.filename, path.read_bytes(), list(tmp_path.iterdir())) == (str(path), b"old", [path])


def test_a_name_that_is_not_utf_8_is_spelled_out_in_a_table():
    assert csv_bytes([[os.fsdecode(b"bot\xff"), "бот"]]).decode() == "bot\\udcff,бот\r\n"


def test_an_old_table_may_be_replaced_but_not_in_a_read_only_folder(tmp_path, monkeypatch):
    (tmp_path / "table.csv").write_text("agent,rating")
    assert output_file(tmp_path / "table.csv") == tmp_path / "table.csv"
    monkeypatch.setattr(os, "access", lambda path, mode: False)  # root may write anywhere
    with pytest.raises(CardTennisError, match="read-only"):
        output_file(tmp_path / "new/table.csv")


@pytest.mark.parametrize(
    ("text", "number"),
    [
        ("2e6", 2_000_000),
        ("2\xa0000 000", 2_000_000),
        ("2.0", 2.0),
        ("1e-3", 0.001),
        ("1,500", None),
        ("1 2", None),
        ("inf", None),
    ],
)
def test_numbers_as_people_write_them(text, number):
    assert repr(parse_number(text)) == repr(number)


@pytest.mark.parametrize("name", ["bot.ONNX", "step.npz", "model.zip", "recipe.yml", "match.json"])
def test_no_output_replaces_a_file_that_users_keep(tmp_path, name):
    (tmp_path / name).touch()
    with pytest.raises(CardTennisError, match="would be lost"):
        output_file(tmp_path / name)


def test_threads_that_write_one_file_at_once_all_succeed(tmp_path):
    path, contents = tmp_path / "new/folder/file", [bytes([number]) * 1000 for number in range(32)]
    with ThreadPoolExecutor(8) as threads:
        list(threads.map(lambda content: write_whole(path, content), contents))
    assert (path.read_bytes() in contents, list(path.parent.iterdir())) == (True, [path])
