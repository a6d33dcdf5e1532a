"""Reading a text file that a person may have saved."""

from pathlib import Path

from card_tennis_env import CardTennisError


def read_text(path: Path, kind: str, max_bytes: int) -> str:
    """Return the text of a UTF-8 file. `kind`, such as "a recipe", names it in messages."""
    if path.stat().st_size > max_bytes:
        raise CardTennisError(f"{path} is too large for {kind}, which has {max_bytes >> 10:,} KB at most.")
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise CardTennisError(f"{path} is not UTF-8 text. Save the file as UTF-8.") from None
