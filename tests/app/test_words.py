import ast
import re
from pathlib import Path

import pytest

from card_tennis_app.console import RANDOM_MODE
from card_tennis_app.faults import PATTERNS
from card_tennis_app.words import decimal, percent, speaker, system_language, translations
from card_tennis_env.game.rules import CHOICES

ROOT = Path(__file__).parents[2]
STATIC = ROOT / "app/card_tennis_app/web/static"

# The calls whose first argument is put into the player's language: say, the terminal's questions, and refusals.
WORDED = re.compile(r".*(say|\.ask|\.yes|\._ask_side)|Refusal|NotSaved|Forbidden|NotFound|Stale|TooLarge|TooMany")


def texts_in_use():
    texts = {RANDOM_MODE, *PATTERNS, *CHOICES["surface"], *"JQKA"}
    for path in (path for folder in ("app", "agents", "card_tennis_env") for path in (ROOT / folder).rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Call) and WORDED.fullmatch(ast.unparse(node.func)) and node.args:
                texts |= {node.args[0].value} if isinstance(node.args[0], ast.Constant) else set()
    for path in STATIC.glob("*.js"):
        texts |= set(re.findall(r'say\("([^"]+)"[,)]', path.read_text(encoding="utf-8")))
    return texts | set(re.findall(r"data-t>([^<]+)<", (STATIC / "index.html").read_text(encoding="utf-8")))


def test_every_text_has_a_russian_one_and_none_is_left_over():
    assert translations("ru").keys() == texts_in_use()


def test_translations_take_the_same_values():
    for english, russian in translations("ru").items():
        assert english.count("{}") == russian.count("{}"), english


def test_the_russian_names():
    words = ["Player", "Bot", "clay", "hard", "grass", *"JQKA", "10"]
    assert " ".join(map(speaker("ru"), words)) == "Игрок Бот грунт хард трава В Д К Т 10"


@pytest.mark.parametrize(("setting", "language"), [("ru_RU.UTF-8", "ru"), ("de_DE.UTF-8", "en"), ("C", "en")])
def test_the_language_follows_the_locale(monkeypatch, setting, language):
    monkeypatch.delenv("LANGUAGE", raising=False)
    monkeypatch.setenv("LC_ALL", setting)
    assert system_language() == language


def test_numbers_take_the_languages_decimal_mark():
    assert [decimal(-0.256, 2, speaker(language)) for language in ("en", "ru")] == ["-0.26", "-0,26"]
    assert [decimal(number, 1, str.format, signed=True) for number in (1.26, -0.01)] == ["+1.3", "0.0"]


def test_only_what_is_certain_is_all_or_nothing():
    assert [percent(share) for share in (0, 0.004, 0.5, 0.996, 1)] == ["<1%", "<1%", "50%", ">99%", ">99%"]
    assert [percent(share, certain=True) for share in (0, 1)] == ["0%", "100%"]
    assert [percent(share, digits=1) for share in (0, 0.004, 0.9999)] == ["<0.1%", "0.4%", ">99.9%"]
