import os
from pathlib import Path

import pytest

from card_tennis_agents.files import output
from card_tennis_agents.files.numbers import parse_number
from card_tennis_agents.files.paths import output_file
from card_tennis_env import CardTennisError


@pytest.mark.parametrize(("refusals", "content"), [(2, b"new"), (99, b"old")])
def test_a_file_that_is_held_for_a_moment_is_still_replaced(tmp_path, monkeypatch, refusals, content):
    path, replace, tries = tmp_path / "table.csv", Path.replace, []
    path.write_bytes(b"old")

    def held(partial, target):
        tries.append(target)
        if len(tries) <= refusals:
            raise PermissionError(13, "Access is denied")
        return replace(partial, target)

    monkeypatch.setattr(Path, "replace", held)
    monkeypatch.setattr(output.time, "sleep", lambda seconds: None)
    try:
        output.write_whole(path, b"new")
    except PermissionError as error:
        assert error.filename == str(path)  # noqa: PT017
    assert (path.read_bytes(), list(tmp_path.iterdir())) == (content, [path])


def test_a_name_that_is_not_utf_8_is_spelled_out_in_a_table():
    assert output.csv_bytes([[os.fsdecode(b"bot\xff"), "бот"]]).decode() == "bot\\udcff,бот\r\n"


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
