"""An executed notebook as one self-contained HTML page."""

import base64
import io
import re
from collections.abc import Collection, Iterator
from typing import NamedTuple
from urllib.parse import unquote

from markupsafe import Markup
from nbformat import NotebookNode
from PIL import Image

from statecut.reports.markup import code_html, markdown_html, templates
from statecut.reports.planning import Run

_PAGE_BYTES = 2_900_000
_PICTURE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/svg+xml")
_WIDGET = "application/vnd.jupyter.widget-view+json"
_COLOUR_CODES = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
# Python starts a warning with its file's path, and ends it with the line of source.
_WARNING = re.compile(r"^.*:\d+: \w*Warning: (.*)(?:\n  .*)?", re.MULTILINE)
_NOTEBOOK_LINK = re.compile(r'<a href="(?:[^":]*/)?([^"/:]+)\.ipynb(#[^"]*)?">(.*?)</a>', re.DOTALL)
_NO_GLYPHS = "The figures' font lacks some letters of your names. Tables show them in full."


class Block(NamedTuple):
    kind: str  # prose, code, output, picture, text or warning: see templates/report.html
    content: str
    width: int | None = None


def report_page(
    notebook: NotebookNode, run: Run, files: list[str], neighbours: Collection[str] = ()
) -> str:
    """`files` are the run's other results, and `neighbours` the names of the reports beside it."""
    blocks = [
        _with_links_to_pages(block, neighbours) if block.kind == "prose" else block
        for cell in notebook.cells
        for block in _cell_blocks(cell)
    ]
    first_places = {block: place for place, block in reversed(list(enumerate(blocks)))}
    blocks = [b for k, b in enumerate(blocks) if b.kind != "warning" or first_places[b] == k]
    template = templates.get_template("report.html")
    hide_code = notebook.metadata.get("statecut", {}).get("hide_code", False)
    page = template.render(
        title=run.notebook.title, run=run, blocks=blocks, files=files, hide_code=hide_code
    )
    if len(page) > _PAGE_BYTES:
        page = re.sub(r"data:image/png;base64,([\w+/=]+)", _as_webp, page)
    return page


def _cell_blocks(cell: NotebookNode) -> Iterator[Block]:
    if cell.cell_type == "markdown":
        source = cell.source
        for name, data in cell.get("attachments", {}).items():
            source = source.replace(f"attachment:{name}", _data_url(*next(iter(data.items()))))
        yield Block("prose", markdown_html(source))
    elif cell.cell_type == "code" and cell.source.strip():
        yield Block("code", code_html(cell.source))
        for output in cell.outputs:
            blocks = _stream_blocks(output) if "text" in output else _display_blocks(output)
            yield from (block for block in blocks if block.content.strip())


def _with_links_to_pages(prose: Block, neighbours: Collection[str]) -> Block:
    """A link to a notebook leads to its report, or is only text where there is none."""

    def relinked(link: re.Match[str]) -> str:
        name, section, text = link.groups("")
        return f'<a href="{name}.html{section}">{text}</a>' if unquote(name) in neighbours else text

    return prose._replace(content=Markup(_NOTEBOOK_LINK.sub(relinked, str(prose.content))))


def _stream_blocks(output: NotebookNode) -> Iterator[Block]:
    # A progress bar redraws its line after a carriage return, and ends by blanking it.
    lines = _COLOUR_CODES.sub("", output.text).replace("\r\n", "\n").split("\n")
    text = "\n".join(line.rpartition("\r")[2] for line in lines)
    if output.name == "stderr":
        for message in _WARNING.findall(text):
            yield Block("warning", _NO_GLYPHS if message.startswith("Glyph ") else message)
        text = _WARNING.sub("", text)
    yield Block("text", text.strip("\n"))


def _display_blocks(output: NotebookNode) -> Iterator[Block]:
    """A widget cannot run in a page: it shows the still that came with it, or nothing."""
    data = output.get("data", {})
    picture = next((kind for kind in _PICTURE_TYPES if kind in data), None)
    if "text/html" in data:
        yield Block("output", Markup(data["text/html"]))
    elif "text/markdown" in data or "text/latex" in data:
        yield Block("prose", markdown_html(data.get("text/markdown") or data.get("text/latex", "")))
    elif picture:
        width = output.metadata.get(picture, {}).get("width")
        yield Block("picture", _data_url(picture, data[picture]), width)
    elif _WIDGET not in data:
        yield Block("text", _COLOUR_CODES.sub("", data.get("text/plain", "")))


def _data_url(kind: str, content: str) -> str:
    if kind == "image/svg+xml":
        content = base64.b64encode(content.encode()).decode()
    return f"data:{kind};base64,{''.join(content.split())}"


def _as_webp(png: re.Match[str]) -> str:
    packed = io.BytesIO()
    Image.open(io.BytesIO(base64.b64decode(png[1]))).save(packed, "WEBP", quality=88, method=2)
    return min(
        png[0], _data_url("image/webp", base64.b64encode(packed.getvalue()).decode()), key=len
    )
