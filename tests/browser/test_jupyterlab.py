"""Drives the start page and a tool in a real JupyterLab, in headless Chromium, on loopback."""

import os
import re
import secrets
import shutil
import socket
import subprocess
import sys
import time
from hashlib import sha256
from io import BytesIO

import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from statecut.reports.catalogue import copy_notebooks

PATIENCE = 180  # seconds: the first run compiles
IDLE = ".jp-Notebook-ExecutionIndicator[data-status=idle]"


def wait_until(condition, what):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, f"Gave up waiting until {what}."
        time.sleep(0.1)


@pytest.fixture(scope="module")
def start_url(tmp_path_factory):
    """A server on a copy of the notebooks, which neither reads nor writes the user's settings."""
    home, token = tmp_path_factory.mktemp("lab"), secrets.token_hex()
    copy_notebooks(home / "notebooks")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    folders = ["JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR"]
    environment = os.environ | {name: str(home / name) for name in folders}
    command = [
        *(sys.executable, "-m", "jupyterlab", "--no-browser", "--allow-root", "--ip=127.0.0.1"),
        *(f"--port={port}", "--port-retries=0", "--LabApp.extension_manager=readonly"),
        "--LabApp.news_url=None",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    ]
    environment |= {"JUPYTER_TOKEN": token, "TQDM_DISABLE": "1"}
    environment.pop("MPLBACKEND", None)  # the tests' own would show each figure as a line of text
    server = subprocess.Popen(command, cwd=home / "notebooks", env=environment)

    def listening():
        assert server.poll() is None, "JupyterLab stopped."
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    try:
        wait_until(listening, "JupyterLab listens")
        yield f"http://127.0.0.1:{port}/lab/tree/start.ipynb?token={token}"
    finally:
        server.terminate()
        server.wait()


@pytest.fixture(scope="module")
def page(start_url):
    """The start page after Run All Cells, in a window tall enough to hold all of it."""
    chromium = next(filter(None, map(shutil.which, ["chromium", "chromium-browser"])), None)
    expect.set_options(timeout=1000 * PATIENCE)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        page = browser.new_page(viewport={"width": 1400, "height": 3400})
        page.goto(start_url)
        expect(page.locator(IDLE)).to_be_visible()
        expect(page.get_by_text("(ipykernel) | Idle")).to_be_visible()  # the kernel has answered
        page.get_by_role("menuitem", name="Run", exact=True).click()
        page.get_by_text("Run All Cells", exact=True).click()
        expect(page.locator(".widget-vbox img")).to_have_count(3)
        yield page
        browser.close()


def move(control):
    """As a user would: choose a menu's next entry, or drag a slider toward its farther end."""
    if (menu := control.locator("select")).count():
        menu.select_option(index=1)
        return
    handle, track = control.locator(".noUi-handle"), control.locator(".noUi-base")
    box = track.bounding_box()
    on_the_left = handle.bounding_box()["x"] < box["x"] + box["width"] / 2
    target = {"x": box["width"] * (0.8 if on_the_left else 0.1), "y": box["height"] / 2}
    handle.drag_to(track, target_position=target)


@pytest.mark.parametrize(
    ("place", "labels"),
    [
        (0, "modulus, angle (degrees), skew of modes, eigenvalues, first, second, noise"),
        (1, "systems N, frames shown, around frame"),
        (2, "face of, shift across, shift down, scale, rotation (°), temperature"),
    ],
    ids=["eigenvalues", "hierarchy", "faces"],
)
def test_every_control_changes_the_picture(page, place, labels):
    explorer = page.locator(".widget-vbox").nth(place)
    controls, labels = explorer.locator(".widget-inline-hbox"), labels.split(", ")
    assert controls.count() == len(labels)

    def picture():
        expect(page.locator(IDLE)).to_be_visible()
        pixels = Image.open(BytesIO(explorer.locator("img").screenshot()))
        return sha256(pixels.tobytes()).digest() if pixels.entropy() > 2 else None  # not blank

    for label in labels:
        wait_until(picture, "there is a picture")
        before = picture()
        move(controls.filter(has=page.get_by_text(label, exact=True)))
        wait_until(lambda old=before: picture() not in (old, None), f"{label} changes the picture")
    expect(page.locator("[data-mime-type='application/vnd.jupyter.stderr']")).to_have_count(0)


def test_zooming_out_leaves_the_centre_where_it_was(page):
    controls = page.locator(".widget-vbox").nth(1).locator(".widget-inline-hbox")
    width, centre = controls.nth(1), controls.nth(2).locator(".widget-readout")
    width.locator(".noUi-handle").press("End")
    centre.fill("237")
    centre.press("Enter")
    width.locator(".noUi-handle").press("Home")
    expect(width.locator(".widget-readout")).to_have_text("1000")
    expect(page.locator(IDLE)).to_be_visible()
    page.wait_for_timeout(1000)
    assert centre.inner_text() == "237"


def test_a_link_opens_a_lesson_whose_solutions_unfold(page):
    page.get_by_role("link", name="1, eigenvalues").click()
    lesson = page.locator(".jp-NotebookPanel:visible")
    expect(lesson.get_by_role("heading", name="Lesson 1.")).to_be_visible()
    page.set_viewport_size({"width": 1400, "height": 9000})
    solution = lesson.locator("details").first
    expect(solution.locator("code")).to_be_hidden()
    solution.locator("summary").click()
    expect(solution.locator("code")).to_contain_text("door = turning")
    expect(solution.locator("code")).to_be_visible()


def test_the_tool_says_where_it_looked_and_then_shows_its_skeletons(page, start_url):
    tool = page.context.browser.new_page(viewport={"width": 1400, "height": 12_000})
    tool.goto(start_url.replace("tree/start", "workspaces/tool/tree/segment_recording"))
    expect(tool.get_by_text("(ipykernel) | Idle")).to_be_visible()
    parameters = tool.locator(".jp-CodeCell .cm-content").first

    def run_with(line):
        parameters.click()
        parameters.press("Control+End")
        tool.keyboard.insert_text(f"\n{line}")
        tool.get_by_role("menuitem", name="Run", exact=True).click()
        tool.get_by_text("Run All Cells", exact=True).click()

    errors = tool.locator("[data-mime-type='application/vnd.jupyter.stderr']")
    run_with('data = "tracks/mouse1.csv"')
    expect(errors).to_contain_text(re.compile(r"mouse1\.csv.*notebooks"))
    run_with('data, refits = "", 0')
    expect(tool.get_by_text("Give it as model to label other")).to_be_visible()
    assert tool.get_by_alt_text("An animated skeleton").evaluate("image => image.naturalWidth")
    assert tool.locator(".jp-RenderedImage img").count() >= 8
    expect(errors.filter(has_text=re.compile("Error|Warning"))).to_have_count(0)
