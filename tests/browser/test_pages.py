"""Rendered pages on a phone, in headless Chromium."""

import shutil

from playwright.sync_api import sync_playwright

from statecut.reports.runner import run_notebooks

WIDTH, HEIGHT = 390, 844
CELLS = [
    "import matplotlib.pyplot as plt, pandas as pd\nfrom statecut.reports.notebook import *",
    "plt.figure(figsize=(9, 3), dpi=100).gca().set(title='Wide', xlabel='time');",
    "show_table(pd.DataFrame({f'measurement_{k}': [k] for k in range(12)}).assign(why='so ' * 20))",
    "import io, PIL.Image\nfrom statecut.reports.segments.display import show_animation",
    "PIL.Image.new('P', (900, 50)).save(gif := io.BytesIO(), 'GIF')",
    "show_animation(gif.getvalue(), 'gif', 'Skeletons')",
    "show_table(pd.DataFrame({'narrow': [1]}))",
    r"say('$$' + ' + '.join(['x_t'] * 40) + '$$')",
    "record(held_out_score=size, **{f'a_long_metric_{k}': size * k for k in range(6)})",
    "claims_table([('A claim of several words. ' * 4, 'A measurement. ' * 6, None)])",
]
# Each box whose content is cut off, or not, and whether it says so.
SIGNS = """[...document.querySelectorAll("main *")]
    .filter(box => getComputedStyle(box).overflowX != "visible" && !box.matches("pre, img"))
    .map(box => {
        const sign = getComputedStyle(box, "::before");
        const shown = sign.visibility == "visible" && sign.content != "none";
        return [box.scrollWidth > box.clientWidth, shown];
    })"""


def test_pages_fit_a_phone_and_say_where_they_scroll(make_notebook, tmp_path):
    notebook = make_notebook("size = 1\nname = ''", *CELLS)
    reports = run_notebooks(notebook, {"name": "long" * 30}, sweep={"size": [1, 2]}, out=tmp_path)
    (sweep,) = tmp_path.glob("*-sweep-*.html")
    chromium = next(filter(None, map(shutil.which, ["chromium", "chromium-browser"])), None)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        page = browser.new_page(viewport={"width": WIDTH, "height": HEIGHT})
        for path, scrolling in [(tmp_path / "index.html", 0), (sweep, 1), (reports[0].page, 4)]:
            page.goto(path.as_uri())
            page.screenshot()  # waits for a drawn frame
            assert page.evaluate("document.documentElement.scrollWidth") == WIDTH
            boxes = page.evaluate(SIGNS)
            assert all(is_cut == has_sign for is_cut, has_sign in boxes)
            assert sum(is_cut for is_cut, _ in boxes) == scrolling

        verdict = page.locator(".verdicts").bounding_box()
        assert verdict["y"] + verdict["height"] < HEIGHT
        for image in page.locator("img").all():
            scale = image.evaluate("image => image.width / image.naturalWidth")
            assert scale * 9 * 100 / 72 > 9  # the pixels of a 9-point label
        assert page.get_by_text("so so").first.bounding_box()["height"] < 70
        page.get_by_role("link", name="All reports").first.click()
        assert page.url.endswith("index.html")
