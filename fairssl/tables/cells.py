"""What one cell means: ``1`` is ``1.0``, ``Cat`` is ``cat``, and ``.`` is no value."""

import re
import unicodedata
from collections.abc import Callable, Hashable
from decimal import Decimal

from fairssl.errors import printable

NUMBER = re.compile(r"[+-]?(\d{1,30}([.,]\d{0,40})?|[.,]\d{1,40})(e[+-]?\d{1,3})?")
# Numbers that are more likely names: 007, 12e4, and 1,000, whose comma could be either kind.
CODE = re.compile(r"0\d.*|\d+e\d+|\d{1,3}[.,]\d{3}|\+.*")
THOUSANDS = re.compile(r"[1-9]\d{0,2}([,. '])\d{3}(\1\d{3})*")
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
# A row that sums up the others. A group can be called "all" or "average" too.
TOTAL = re.compile(
    r"overall.*|(grand |sub)?totals?|everyone|(macro|micro|weighted)[ _-](avg|average|mean)|"
    r"all[ _](groups|classes|people|examples|rows|data)"
)
MAYBE_TOTAL = re.compile(r"all( \w+)?|sum|combined|pooled|(.* )?(average|avg\.?|mean)")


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


def as_class(text: str) -> Hashable:
    """The value by which a label or a prediction is compared."""
    text = folded(text)
    if text in ("true", "false"):
        return text == "true"
    if NUMBER.fullmatch(digits := text.replace("\N{MINUS SIGN}", "-")):
        number = Decimal(digits.replace(",", "."))  # exact, however long a class's ID is
        return int(number) if number == int(number) else float(number)
    return text


def as_name(text: str) -> Hashable:
    """The same for a group or a setting, where ``3.10`` is not ``3.1``."""
    value = as_class(text)
    if isinstance(value, str) or CODE.fullmatch(text.lower()):
        return folded(text)
    return folded(text).replace(",", ".") if isinstance(value, float) else value


def as_float(text: str) -> float:
    """Read a number or a percentage. Anything else is NaN."""
    text = folded(tidy(text)).replace("\N{MINUS SIGN}", "-")
    digits = text.removesuffix("%").rstrip().replace(",", ".")
    return float(digits) / (100 if "%" in text else 1) if NUMBER.fullmatch(digits) else float("nan")


def count_key(accuracies: list[str]) -> Callable[[str], Hashable]:
    """Read 1,000 or 1.000 as a thousand, unless the accuracies use that mark for decimals."""

    def key(text: str) -> Hashable:
        match = THOUSANDS.fullmatch(text)
        if match and (match[1] == " " or not any(match[1] in each for each in accuracies)):
            text = text.replace(match[1], "")
        return as_class(text)

    return key
