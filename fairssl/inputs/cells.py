"""What one cell means: ``1`` is ``1.0``, ``Cat`` is ``cat.``, and ``.`` is no value."""

import re
import unicodedata
from collections.abc import Hashable
from decimal import Decimal

from fairssl.errors import printable

NUMBER = re.compile(r"[+-]?(\d{1,30}([.,]\d{0,40})?|[.,]\d{1,40})(e[+-]?\d{1,3})?")
# Numbers that are more likely names: 007, 12e4, and 1,000, whose comma could be either kind.
CODE = re.compile(r"0\d.*|\d+e\d+|\d{1,3}[.,]\d{3}|\+.*")
# A number whose thousands are marked. With one comma or point, that could mark decimals instead.
GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([,. '’])\d{3}(\1\d{3}){0,8}((?!\1)[.,]\d{1,40})?")
STRAY = re.compile(r"(?<=[\w)+%])[.,;。]+$")  # punctuation after a name
JOINT = re.compile(r"(?<=[^\W\d_])[_-](?=[^\W\d_])")  # between two words
INVISIBLE = re.compile(r"[\ufeff\u200b\u00ad]|\x1b\[[\d;]*m")  # and colour codes

# The patterns below are for folded text.
# Never a name: a blank, Stata's missing values, and a spreadsheet's errors.
NO_VALUE = re.compile(r"|\.[a-z]?|#[a-z/0]+[!?]")
# How programs write a missing value. Some of these can be names too.
MISSING = re.compile(rf"{NO_VALUE.pattern}|na|n/a|nan|null|none|<na>|-?inf|\\n|#n/a")
# How people mark a row that has no label. The second kind can be one of two real classes.
NO_LABEL = re.compile(
    r"|nan|<na>|#n/a|#[a-z/0]+[!?]|_*(unlabel+ed|unannotated|(no|not|without)[ _-]?label(s|l?ed)?)"
    r"([ _-](data|images))?_*"
)
MAYBE_NO_LABEL = re.compile(r"-\d+|\?+|-+|\.|n/a|null|missing|tbd|unknown|unsup")


def tidy(value: object) -> str:
    """Write a cell as text, without stray spaces or invisible characters."""
    text = value.decode(errors="replace") if isinstance(value, bytes) else str(value)
    text = printable(INVISIBLE.sub("", text))
    return " ".join(unicodedata.normalize("NFC", text).split())


def folded(text: str) -> str:
    """Remove the differences of letter case and of character width."""
    return unicodedata.normalize("NFKC", text).casefold()


def spelling(name: object) -> str:
    """What is left of a column's name without case, spaces and the like."""
    return re.sub(r"[\s_-]+", "_", folded(tidy(name)).lstrip("# "))  # NumPy comments it out


def plain_word(text: str) -> str:
    """What is left of a name without case, a stray full stop, or the choice of space or hyphen."""
    return JOINT.sub(" ", STRAY.sub("", folded(text)))


def as_digits(text: str, thousands: str = "") -> str | None:
    """Write a number as Python does. One comma or point marks decimals, if not in `thousands`."""
    text = text.replace("\N{MINUS SIGN}", "-")
    if (grouped := GROUPED.fullmatch(text)) and (
        grouped[1] in thousands or not NUMBER.fullmatch(text)
    ):
        text = text.replace(grouped[1], "")
    return text.replace(",", ".") if NUMBER.fullmatch(text) else None


def as_class(text: str, thousands: str = "") -> Hashable:
    """The value by which a label or a prediction is compared."""
    if (word := plain_word(text)) in ("true", "false"):
        return word == "true"
    if (digits := as_digits(word, thousands)) is None:
        return word
    number = Decimal(digits)  # exact, however long a class's ID is
    return int(number) if number == int(number) else float(number)


def as_name(text: str) -> Hashable:
    """The same for a group or a setting, where ``3.10`` is not ``3.1``."""
    value, word = as_class(text), plain_word(text)
    if isinstance(value, str) or CODE.fullmatch(word) or GROUPED.fullmatch(word):
        return word
    return word.replace(",", ".") if isinstance(value, float) else value


def as_float(text: str) -> float:
    """Read a number or a percentage. Anything else is NaN."""
    text = folded(tidy(text))
    digits = as_digits(text.removesuffix("%").rstrip())
    return float(digits or "nan") / (100 if "%" in text else 1)
