import base64
import json
import re
import zlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from playwright.sync_api import expect

from browsing import chromium, downloaded, watched_page
from mocaption.datasets.synthetic import perform
from mocaption.motion.body import standardised
from mocaption.results import Failure
from mocaption.writers import to_html, to_vtt, viewer_data

PIECES = [
    "</script>",
    "<script>",
    "<!--",
    "-->",
    "&",
    '"',
    "\\",
    "$takes",
    "\u2028",
    "\udcff",
    "\n",
    " ",
    "a",
]


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def opened(browser, tmp_path):
    """Opens outcomes as a saved page, which must raise nothing and fetch nothing else."""
    path = tmp_path / "page.html"

    def open_page(outcomes):
        path.write_text(to_html(outcomes), encoding="utf-8")
        page.goto(path.as_uri())
        return page

    with watched_page(browser, within=path.as_uri()) as page:
        yield open_page


def drawing(page):
    return page.locator("canvas").evaluate("canvas => canvas.toDataURL()")


@given(st.lists(st.sampled_from(PIECES)).map("".join))
def test_any_text_stays_inside_the_pages_data(take, text):
    page = to_html([take(text, name=text), Failure(text, text)])
    data = re.search(r'type="application/json">([^<]*)</script>\n<script type="module">', page)[1]
    result, failure = json.loads(data.encode())
    assert result["id"] == result["caption"] == failure["error"] == text


def test_the_motion_is_kept_to_two_millimetres_at_twenty_frames_a_second(take):
    motion = perform("run", seconds=3, fps=120)
    packed = viewer_data(take("runs")[0], motion)["motion"]
    changes = np.frombuffer(zlib.decompress(base64.b64decode(packed["changes"])), "<i4").reshape(66, -1)
    positions = (changes.cumsum(axis=1) * packed["step"]).T.reshape(-1, 22, 3)
    np.testing.assert_allclose(positions, standardised(motion.resampled(20)).positions, atol=0.0021)


def test_an_hour_makes_a_small_page(hour):
    assert len(to_html([hour])) < 4e6


def test_clicking_scrubbing_and_playing_move_the_words_and_the_skeleton(opened, take):
    page = opened([take("walks straight on", "kicks very high", start=60)])
    lit, readout = page.locator(".word.now"), page.locator(".controls time")
    expect(lit).to_have_text(["walks"])
    first_frame = drawing(page)

    page.get_by_role("button", name="very").click()
    expect(lit).to_have_text(["very"])
    expect(readout).to_have_text("1:04.0 / 1:06.0")
    assert drawing(page) != first_frame

    page.keyboard.press("ArrowLeft")
    expect(readout).to_have_text("1:03.0 / 1:06.0")
    unturned = drawing(page)
    page.keyboard.press("Shift+ArrowLeft")
    expect(readout).to_have_text("1:03.0 / 1:06.0")
    assert drawing(page) != unturned

    slider = page.get_by_role("slider")
    slider.click(position={"x": slider.bounding_box()["width"] * 2.5 / 6, "y": 20})
    expect(lit).to_have_text(["on"])

    page.get_by_label("Speed").select_option("4")
    page.get_by_role("button", name="Play").click()
    expect(readout).to_have_text("1:06.0 / 1:06.0")
    expect(lit).to_have_text(["high"])

    page.get_by_label("Speed").select_option("0.25")
    page.get_by_role("button", name="Play").click()
    page.get_by_role("button", name="Pause").click()
    paused_at = slider.input_value()
    page.wait_for_timeout(150)
    assert slider.input_value() == paused_at
    assert float(paused_at) < 66


def test_the_chooser_shows_each_outcome_with_its_markup_as_text(opened, take, markup):
    marked_up = take(markup, name=markup)
    page = opened([Failure("bad", markup), take("walks", name="plain"), marked_up])
    expect(page.locator(".word")).to_have_text(["walks"])
    expect(page.locator("aside")).to_contain_text("moves the legs")
    expect(page.locator("aside li")).to_have_text(["walks0.75 · notes.txt"])

    page.get_by_label("Result").select_option(index=2)
    expect(page.locator(".word")).to_have_text(markup.split())
    assert page.locator("b").count() == 0
    assert downloaded(page, "VTT") == to_vtt(marked_up[0])

    page.get_by_label("Result").select_option(index=0)
    expect(page.get_by_role("alert")).to_have_text(markup)
