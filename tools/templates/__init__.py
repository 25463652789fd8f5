"""The pages that the course's tools write."""

from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markdown_it import MarkdownIt
from markupsafe import Markup, escape
from mdit_py_plugins.dollarmath import dollarmath_plugin

FOLDER = Path(__file__).parent
MARKDOWN = MarkdownIt("gfm-like", {"linkify": False, "typographer": True})
MARKDOWN.enable("smartquotes").use(
    dollarmath_plugin,
    renderer=lambda tex, options: escape(
        rf"\[{tex}\]" if options["display_mode"] else rf"\({tex}\)"
    ),
)


def render(name: str, **values: Any) -> str:
    """Fill in a page. Every value is escaped, unless the page passes it through `markdown`."""
    pages = Environment(loader=FileSystemLoader(FOLDER), autoescape=True, undefined=StrictUndefined)
    pages.filters["markdown"] = lambda text: Markup(MARKDOWN.render(text))
    pages.filters["inline"] = lambda text: Markup(MARKDOWN.renderInline(text))
    return pages.get_template(name).render(values)
