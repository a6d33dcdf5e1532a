"""Numbers as people write them, in flags and recipes alike."""

import re
from decimal import Decimal

# Spaces, of any width, may part groups of three digits. A comma may not: 1,500 is a fraction in Russian.
_WHOLE = r"(?:\d{1,3}(?:[ \xa0\u2009\u202f]\d{3}){1,12}|\d[\d_]{0,40})"
_NUMBER = re.compile(rf"[-+]?(?:{_WHOLE}(?:\.[\d_]{{0,40}})?|\.\d[\d_]{{0,40}})(?:e[-+]?\d{{1,2}})?", re.I | re.A)


def parse_number(text: str) -> int | float | None:
    """Return the number, or None. `2 000 000`, `2_000_000` and `2e6` are ints; `2.0` and `1e-3` are floats."""
    if not _NUMBER.fullmatch(text.strip()):
        return None
    number = Decimal(re.sub(r"[\s_]", "", text))
    written_as_fraction = "." in text and "e" not in text.lower()
    return float(number) if written_as_fraction or number != number.to_integral_value() else int(number)
