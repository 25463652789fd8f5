"""The code that the pages show. Each example runs once, however many tests read its result."""

import functools
import re

from tools.book import ROOT

README = ROOT / "README.md"


def examples_in(page, language):
    return re.findall(f"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


@functools.cache
def table_from(code):
    names = {}
    exec(code, names)
    return names["table"]
