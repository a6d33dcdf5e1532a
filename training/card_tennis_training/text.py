"""Reading a text file that a person may have saved."""

import codecs
from pathlib import Path

from card_tennis_env import CardTennisError


def read_text(path: Path, kind: str, max_bytes: int) -> str:
    with path.open("rb") as file:
        raw = file.read(max_bytes + 1)
    if len(raw) > max_bytes:
        raise CardTennisError(f"{path} is too large for {kind}, which has {max_bytes >> 10:,} KB at most.")
    try:
        return raw.decode("utf-16" if raw[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE) else "utf-8-sig")
    except UnicodeDecodeError as error:
        line = raw[: error.start].count(b"\n") + 1
        raise CardTennisError(f"{path}, line {line}: this is not UTF-8 text. Save the file as UTF-8.") from None
