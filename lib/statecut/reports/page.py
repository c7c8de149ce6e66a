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

from statecut.reports import LEAD_KEY, LEGIBLE_SCALE
from statecut.reports.markup import code_html, markdown_html, templates
from statecut.reports.planning import Run

_PAGE_BYTES = 2_900_000
# Those that may move come first, since a still often travels beside them.
_PICTURE_TYPES = [f"image/{k}" for k in ("gif", "apng", "svg+xml", "webp", "png", "jpeg")]
_WIDGET = "application/vnd.jupyter.widget-view+json"
_COLOUR_CODES = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
# Python starts a warning with its file's path, and ends it with the line of source.
_WARNING = re.compile(r"^.*:\d+: \w*Warning: (.*)(?:\n  .*)?", re.MULTILINE)
_NOTEBOOK_LINK = re.compile(r'<a href="(?:[^":]*/)?([^"/:]+)\.ipynb(#[^"]*)?">(.*?)</a>', re.DOTALL)
_WAITING_LINK = re.compile(r'<a data-report="([^"#]+)\.html')
_TITLE = re.compile(r"<h1\b.*?</h1>", re.DOTALL)
_SECTION = re.compile(r'<h2(?: id="([^"]*)")?>(.*?)</h2>', re.DOTALL)
_VERDICT_CELL = re.compile(r"<tr>\s*<td[^>]*><strong>([a-z ]+)</strong>")
_LONG_CELL = re.compile(r"<td>(?=[^<]{30})")
_NO_GLYPHS = "The figures' font lacks some letters of your names. Tables show them in full."


class Block(NamedTuple):
    kind: str  # prose, finding, verdicts, code, output, picture, text or warning: see report.html
    content: str
    width: int | None = None
    least_width: int | None = None
    alt: str = ""
    is_still: bool = False  # of a widget


def report_page(notebook: NotebookNode, run: Run, files: list[str]) -> str:
    """The title, the finding and verdicts, the contents, and then the notebook in its order.

    `files` are the run's other results. Cells tagged `interactive` are left out.
    """
    cells = [cell for cell in notebook.cells if "interactive" not in cell.metadata.get("tags", ())]
    blocks = [block for cell in cells for block in _cell_blocks(cell)]
    first_places = {block: place for place, block in reversed(list(enumerate(blocks)))}
    blocks = [b for k, b in enumerate(blocks) if b.kind != "warning" or first_places[b] == k]
    heading, sections = _take_headings(blocks)
    template = templates.get_template("report.html")
    hide_code = notebook.metadata.get("statecut", {}).get("hide_code", False)
    page = template.render(
        title=run.notebook.title,
        heading=heading,
        sections=sections,
        run=run,
        blocks=blocks,
        files=files,
        hide_code=hide_code,
    )
    page = _NOTEBOOK_LINK.sub(r'<a data-report="\1.html\2">\3</a>', page)
    if len(page) > _PAGE_BYTES:
        page = re.sub(r"data:image/png;base64,([\w+/=]+)", _as_webp, page)
    return page


def with_links_to(page: str, reports: Collection[str]) -> str:
    """A link to a notebook is only text until its report is among `reports`."""
    return _WAITING_LINK.sub(
        lambda link: f'<a href="{link[1]}.html' if unquote(link[1]) in reports else link[0], page
    )


def _take_headings(blocks: list[Block]) -> tuple[Markup | None, list[tuple[str, Markup]]]:
    """Removes the title from its block, and lists the sections, each under an id of its own."""
    title = None
    sections: dict[str, Markup] = {}

    def listed(heading: re.Match[str]) -> str:
        is_own = heading[1] and heading[1] not in sections
        name = heading[1] if is_own else f"section-{len(sections) + 1}"
        sections[name] = Markup(re.sub(r"</?a\b[^>]*>", "", heading[2]))
        return f'<h2 id="{name}">{heading[2]}</h2>'

    for place, block in enumerate(blocks):
        if block.kind == "prose":
            html = str(block.content)
            if title is None and (found := _TITLE.search(html)):
                title, html = Markup(found[0]), html.replace(found[0], "", 1)
            blocks[place] = block._replace(content=Markup(_SECTION.sub(listed, html)))
    return title, list(sections.items())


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
    if lead := output.get("metadata", {}).get(LEAD_KEY):
        html = _VERDICT_CELL.sub(
            r'<tr data-verdict="\1"><td><strong>\1</strong>',
            str(markdown_html(data["text/markdown"])),
        )
        yield Block(lead, Markup(html))
    elif "text/html" in data:
        yield Block("output", Markup(_LONG_CELL.sub('<td class="words">', data["text/html"])))
    elif "text/markdown" in data or "text/latex" in data:
        yield Block("prose", markdown_html(data.get("text/markdown") or data.get("text/latex", "")))
    elif picture:
        yield _picture_block(output, picture)
    elif _WIDGET not in data:
        yield Block("text", _COLOUR_CODES.sub("", data.get("text/plain", "")))


def _picture_block(output: NotebookNode, kind: str) -> Block:
    """A plot keeps a width at which its labels can be read; a narrow screen scrolls it."""
    stated = output.metadata.get(kind, {})
    width, least_width = stated.get("width"), None
    if "alt" in output.metadata and kind == "image/png":  # a figure or an explorer
        drawn = width or Image.open(io.BytesIO(base64.b64decode(output.data[kind]))).width
        least_width = round(LEGIBLE_SCALE * drawn)
    alt = stated.get("alt") or output.metadata.get("alt") or "A picture with no description"
    url = _data_url(kind, output.data[kind])
    return Block("picture", url, width, least_width, alt, _WIDGET in output.data)


def _data_url(kind: str, content: str) -> str:
    if kind == "image/svg+xml":
        content = base64.b64encode(content.encode()).decode()
    return f"data:{kind};base64,{''.join(content.split())}"


def _as_webp(png: re.Match[str]) -> str:
    image, packed = Image.open(io.BytesIO(base64.b64decode(png[1]))), io.BytesIO()
    if getattr(image, "is_animated", False):
        return png[0]
    image.save(packed, "WEBP", quality=88, method=2)
    return min(
        png[0], _data_url("image/webp", base64.b64encode(packed.getvalue()).decode()), key=len
    )
