import ast
import pickle
import re
from pathlib import Path

import pytest

from card_tennis_app.console import RANDOM_MODE
from card_tennis_app.translation import decimal, message_of, percent, speaker, system_language, translations
from card_tennis_env import CardTennisError, Rules
from card_tennis_env.game.rules import CHOICES

ROOT = Path(__file__).parents[2]
STATIC = ROOT / "app/card_tennis_app/web/static"

# The calls whose first argument is put into the player's language: say, the terminal's questions, and refusals.
WORDED = re.compile(r".*(say|\.ask|\.yes|\._ask_side)|Refusal|NotSaved|Forbidden|NotFound|Stale|TooLarge|TooMany")


def is_translated(call):
    """Any other error is translated if it is given a template and values. A template with no word needs none."""
    if not call.args or not isinstance(call.args[0], ast.Constant):
        return False
    name, has_words = ast.unparse(call.func), re.search("[A-Za-z]", str(call.args[0].value))
    if name in ("CardTennisError", "IllegalAction"):
        return len(call.args) > 1 and has_words
    return has_words if name == "Message" else WORDED.fullmatch(name)


def texts_in_use():
    texts = {RANDOM_MODE, *CHOICES["surface"], *"JQKA"}
    for path in (path for folder in ("app", "agents", "card_tennis_env") for path in (ROOT / folder).rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Call) and is_translated(node):
                texts.add(node.args[0].value)
    for path in (*STATIC.glob("*.js"), *(ROOT / "app/site").glob("*.js")):
        texts |= set(re.findall(r'say\(\s*"([^"]+)"[,)]', path.read_text(encoding="utf-8")))
    return texts | set(re.findall(r"data-t>([^<]+)<", (STATIC / "index.html").read_text(encoding="utf-8")))


def test_every_text_has_a_russian_one_and_none_is_left_over():
    assert translations("ru").keys() == texts_in_use()


def test_translations_take_the_same_values():
    for english, russian in translations("ru").items():
        assert english.count("{}") == russian.count("{}"), english


def test_an_error_keeps_its_parts_and_users_text_is_never_translated():
    with pytest.raises(CardTennisError) as raised:
        Rules(surface="clai")
    for error in (raised.value, pickle.loads(pickle.dumps(raised.value))):
        assert (str(error), error.option) == ("surface cannot be 'clai'. Did you mean clay?", "surface")
        assert re.fullmatch("surface не может быть 'clai'. [^a-z]+ clay\\?", error.message.worded(speaker("ru")))
    assert message_of(FileNotFoundError(2, "", "Check the path.")).worded(speaker("ru")).startswith("Check the path.:")
    assert CardTennisError("{'a': 1} is {}").message.worded(speaker("ru")) == "{'a': 1} is {}"


def test_the_russian_names():
    words = ["Player", "Computer", "clay", "hard", "grass", *"JQKA", "10"]
    assert " ".join(map(speaker("ru"), words)) == "Игрок Компьютер грунт хард трава В Д К Т 10"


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
