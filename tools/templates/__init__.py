"""The pages that the course's tools write."""

import shutil
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markdown_it import MarkdownIt
from markupsafe import Markup, escape
from mdit_py_plugins.amsmath import amsmath_plugin
from mdit_py_plugins.dollarmath import dollarmath_plugin

FOLDER = Path(__file__).parent


def for_mathjax(tex: str, options: dict[str, Any]) -> str:
    """Put a formula between the marks that MathJax looks for."""
    return escape(rf"\[{tex}\]" if options["display_mode"] else rf"\({tex}\)")


MARKDOWN = MarkdownIt("gfm-like", {"linkify": False, "typographer": True})
MARKDOWN.enable("smartquotes").use(dollarmath_plugin, renderer=for_mathjax)
# In a student's answer HTML stays text, and a picture on the web is not fetched.
STUDENTS = MarkdownIt("gfm-like", {"linkify": False, "html": False}).disable("image")
STUDENTS.use(dollarmath_plugin, renderer=for_mathjax, allow_labels=False, double_inline=True)
STUDENTS.use(amsmath_plugin, renderer=escape)


def render(name: str, **values: Any) -> str:
    """Fill in a page. Every value is escaped, unless the page passes it through `markdown`."""
    pages = Environment(loader=FileSystemLoader(FOLDER), autoescape=True, undefined=StrictUndefined)
    pages.filters["markdown"] = lambda text: Markup(MARKDOWN.render(text))
    pages.filters["students_markdown"] = lambda text: Markup(STUDENTS.render(text))
    pages.filters["inline"] = lambda text: Markup(MARKDOWN.renderInline(text))
    return pages.get_template(name).render(values)


def copy(name: str, folder: Path) -> None:
    """Put a page's script or style sheet beside it."""
    folder.mkdir(exist_ok=True)
    shutil.copy(FOLDER / name, folder)
