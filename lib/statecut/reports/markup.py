"""Markdown, mathematics and code as HTML that needs no script and no network."""

from html import escape
from typing import Any

from jinja2 import Environment, PackageLoader
from markdown_it import MarkdownIt
from markupsafe import Markup
from math_core import LatexError, LatexToMathML
from mdit_py_plugins.amsmath import amsmath_plugin
from mdit_py_plugins.anchors import anchors_plugin
from mdit_py_plugins.dollarmath import dollarmath_plugin
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer

templates = Environment(
    loader=PackageLoader("statecut.reports"), autoescape=True, trim_blocks=True, lstrip_blocks=True
)
templates.globals["code_style"] = Markup(
    "\n".join(HtmlFormatter(style="friendly").get_token_style_defs("pre"))
)


def code_html(source: str) -> Markup:
    return Markup(highlight(source, PythonLexer(), HtmlFormatter(nowrap=True)))


def markdown_html(text: str) -> Markup:
    return Markup(_markdown.render(text))


def inline_html(text: str) -> Markup:
    return Markup(_markdown.renderInline(text))


def _mathml(latex: str, options: dict[str, Any]) -> str:
    try:
        return _latex.convert_with_local_state(latex, displaystyle=options["display_mode"])
    except LatexError:
        return f'<code class="unconverted">{escape(latex)}</code>'


templates.filters.update(markdown=markdown_html, inline=inline_html)
_latex = LatexToMathML(allow_unreliable_rendering=True)
_markdown = (
    MarkdownIt(
        "commonmark",
        {"highlight": lambda code, language, _: str(code_html(code)) * (language == "python")},
    )
    .enable(["table", "strikethrough"])
    .use(anchors_plugin, max_level=3)
    .use(dollarmath_plugin, double_inline=True, renderer=_mathml)
    .use(amsmath_plugin, renderer=lambda latex: _mathml(latex, {"display_mode": True}))
)
