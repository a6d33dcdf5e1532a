import ast
import re
from pathlib import Path

import pytest

from card_tennis_app.console import RANDOM_MODE
from card_tennis_app.web.server import LEVELS
from card_tennis_app.words import speaker, system_language, translations
from card_tennis_env.game.rules import CHOICES

ROOT = Path(__file__).parents[2]
STATIC = ROOT / "app/card_tennis_app/web/static"


def texts_in_use():
    texts = {RANDOM_MODE, *LEVELS, *CHOICES["surface"], *"JQKA"}
    for path in (path for folder in ("app", "agents", "card_tennis_env") for path in (ROOT / folder).rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Call) and ast.unparse(node.func).endswith("say") and node.args:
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
