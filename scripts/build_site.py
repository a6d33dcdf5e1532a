"""Build the static site, which docs/site.md describes. It needs `npm ci` first, as `make site` does."""

import argparse
import hashlib
import json
import shutil
import sys
import tempfile
from itertools import product
from pathlib import Path
from typing import Any

from card_tennis_agents.bot import Bot
from card_tennis_agents.levels import LEVELS, random_share, shipped
from card_tennis_agents.registry import bot_path
from card_tennis_app.matches.wording import labels
from card_tennis_app.translation import translations
from card_tennis_env import CardTennisError, Rules
from card_tennis_env.game.rules import CHOICES

ROOT = Path(__file__).resolve().parents[1]
PAGE, SITE = ROOT / "app/card_tennis_app/web/static", ROOT / "app/site"
MODULE = ROOT / "examples/javascript/card-tennis.mjs"
RUNTIME = ROOT / "node_modules/onnxruntime-web/dist"
RUNTIME_FILES = ("ort.wasm.bundle.min.mjs", "ort-wasm-simd-threaded.wasm")
SETTINGS = "site/build.json"
VISIBLE = "[!.]*"  # hosts withhold a file such as .DS_Store, and one missing file would leave no offline copy

Files = dict[str, bytes]  # by path within the site


def site_files(bot: str | None = None, source: str | None = None) -> Files:
    """Return every file of the site. `bot` is its opponent's file or run, and `source` the project's address."""
    if not RUNTIME.is_dir():
        raise CardTennisError("The site needs onnxruntime-web. Run: npm ci")
    files = {path.name: path.read_bytes() for path in (*PAGE.glob(VISIBLE), MODULE)}
    files |= {f"site/{path.name}": path.read_bytes() for path in SITE.glob(VISIBLE)}
    files |= {f"runtime/{name}": (RUNTIME / name).read_bytes() for name in RUNTIME_FILES}

    offered = [
        Rules(surface=surface, ties=ties, refill=refill)
        for surface, ties, refill in product(CHOICES["surface"], CHOICES["ties"], (False, True))
    ]
    settings: dict[str, Any] = {"bot": None, "champions": [], "source": source, "ru": translations("ru")}
    if bot:
        opponent = _read_bot(bot)
        files["bot.onnx"] = opponent.model
        settings["bot"] = {"name": labels([bot])[0], "file": "bot.onnx", "rules": opponent.rules.options}
        offered.append(opponent.rules.cards_only)  # for hints
    for rules in dict.fromkeys(offered):
        if path := shipped(rules):
            name = f"champions/{path.name}"
            files[name] = path.read_bytes()
            shares = {level: random_share(level, rules) for level in LEVELS}
            settings["champions"].append({"file": name, "rules": rules.card_rules, "randomShares": shares})
    files[SETTINGS] = json.dumps(settings).encode()

    script = b'<script type="module" src="main.js"></script>'
    files["index.html"] = _replaced(files["index.html"], script, files.pop("site/head.html").strip())
    worker = files.pop("site/service-worker.js")
    contents = json.dumps({"version": _digest(files), "files": ["./", *sorted(files)]}).encode()
    files["service-worker.js"] = _replaced(worker, b'{ version: "", files: [] }', contents)
    return files


def write_site(files: Files, folder: Path) -> None:
    """Put the site in place of an earlier one, once all of it is written."""
    if folder.exists() and any(folder.iterdir()) and not (folder / SETTINGS).is_file():
        raise CardTennisError(f"{folder} holds something other than the site. Pick a new folder.")
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as temporary:
        fresh = Path(temporary, "site")
        for name, content in files.items():
            (fresh / name).parent.mkdir(parents=True, exist_ok=True)
            (fresh / name).write_bytes(content)
        if folder.exists():
            shutil.move(folder, Path(temporary, "earlier"))
        fresh.rename(folder)


def _read_bot(name: str) -> Bot:
    if not (path := bot_path(name)):
        raise CardTennisError(f"The site's opponent is a Bot's file or a run's folder, and {name} is neither.")
    return Bot.read(path)


def _replaced(content: bytes, old: bytes, new: bytes) -> bytes:
    before, after = content.split(old)  # which fails unless it is there exactly once
    return before + new + after


def _digest(files: Files) -> str:
    digests = {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
    return hashlib.sha256(json.dumps(digests, sort_keys=True).encode()).hexdigest()[:16]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bot", help="a Bot's file or a run's folder, to be the site's opponent")
    parser.add_argument("--source", help="the project's address, which the site links to")
    parser.add_argument("--out", type=Path, default=Path("dist/site"))
    flags = parser.parse_args()
    try:
        write_site(site_files(flags.bot, flags.source), flags.out)
    except (CardTennisError, OSError) as error:
        sys.exit(f"Error: {error}")
    print(f"The site is in {flags.out}. To try it: python -m http.server --bind 127.0.0.1 --directory {flags.out}")
