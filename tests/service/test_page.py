"""The web page in Chromium, on the real service. Only keys and overload are put in front of it."""

import json
from time import monotonic

import pytest
from playwright.sync_api import expect

from browsing import chromium, downloaded, watched_page
from mocaption.datasets.synthetic import perform
from readers.bodies import glb, npy, performer

MARKUP = "<b>bold</b> <img src=x> &amp;"
WAVE = npy(perform("wave", seconds=3, seed=7).positions)
ONE_TAKE = glb(only=performer(2))

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def page(browser, service):
    """As narrow as a phone. Without motion, takes don't start by themselves."""
    settings = {"viewport": {"width": 360, "height": 740}, "reduced_motion": "reduce"}
    with watched_page(browser, within=service.url, **settings) as opened:
        opened.goto(service.url)
        yield opened


def choose(page, name, content):
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="file").press("Enter")
    chooser.value.set_files({"name": name, "mimeType": "application/octet-stream", "buffer": content})


def drop(page, files):
    transfer = page.evaluate_handle(
        """files => {
            const transfer = new DataTransfer();
            for (const [name, bytes] of files) transfer.items.add(new File([new Uint8Array(bytes)], name));
            return transfer;
        }""",
        [[name, list(content)] for name, content in files.items()],
    )
    page.dispatch_event("body", "drop", {"dataTransfer": transfer})


def submit(page, label, text):
    page.get_by_label(label, exact=True).fill(text)
    page.keyboard.press("Enter")


def refuse(route, status, headers=None):
    route.fulfill(status=status, json={"error": f"refused with {status}"}, headers=headers)


def test_a_file_is_captioned_taught_and_saved_with_its_text_as_text(page, service):
    name = "<img src=x> --up.npy"
    choose(page, name, WAVE)
    expect(page.get_by_role("alert").first).to_contain_text(f"{name}: the file states no frame rate")
    expect(page.get_by_label("Frame rate")).to_be_focused()
    page.keyboard.type("20\n")

    result = service.post(name, WAVE).json()
    expect(page.locator(".word")).to_have_text(result["caption"].split())
    expect(page.locator("aside")).to_contain_text(result["low_level"])
    expect(page.locator("aside li")).to_contain_text([entry["caption"] for entry in result["retrieved"]])
    assert json.loads(downloaded(page, "JSON"))["segments"] == result["segments"]
    assert downloaded(page, "SRT") == service.post(name, WAVE, format="srt").text

    expect(page.get_by_label("Low-level description")).to_have_value(result["low_level"])
    submit(page, "Your caption", MARKUP)
    page.get_by_role("button", name="Caption with it").click()
    expect(page.locator("aside li").first).to_have_text(f"{MARKUP}1.00 · web page")
    assert service.http.delete("/v1/entries", params={"source": "web page"}).json() == {"removed": 1}
    assert page.locator("b, img[src=x]").count() == 0

    page.get_by_label("Detail").select_option("limbs")
    limbs = service.post(name, WAVE, detail="limbs").json()["segments"]
    expect(page.locator(".transcript p")).to_have_text([segment["caption"] for segment in limbs])
    assert page.evaluate("document.documentElement.scrollWidth") == page.viewport_size["width"]

    choose(page, "next.npy", WAVE)
    expect(page.get_by_role("alert").first).to_contain_text("next.npy: the file states no frame rate")
    expect(page.locator("canvas")).to_have_count(0)


def test_a_dropped_file_plays_and_each_animation_keeps_its_own_text(page):
    drop(page, {"a.bvh": b"", "b.bvh": b""})
    expect(page.get_by_role("alert").first).to_have_text("Drop one file at a time, not 2.")

    page.emulate_media(reduced_motion="no-preference")
    drop(page, {"take #1.glb": glb(slow=performer(2), quick=performer(1))})
    chooser, readout = page.get_by_label("Animation"), page.locator(".controls time")
    expect(chooser.locator("option")).to_have_text(["slow", "quick"])
    chooser.select_option("quick")
    expect(readout).to_have_text("0:01.0 / 0:01.0")

    page.emulate_media(reduced_motion="reduce")
    page.get_by_role("textbox", name="Text").fill(MARKUP)
    page.get_by_role("button", name="Align").click()
    expect(page.locator(".word")).to_have_text(MARKUP.split())
    assert json.loads(downloaded(page, "JSON"))["id"] == "take #1.glb#quick"
    chooser.select_option("slow")
    expect(readout).to_have_text("0:00.0 / 0:02.0")
    expect(page.locator(".transcript")).not_to_contain_text("bold")


def test_a_key_is_asked_for_and_kept_only_for_the_tab(page):
    def guard(route):
        if route.request.headers.get("authorization") != "Bearer reader":
            return refuse(route, 401)
        return refuse(route, 403) if route.request.url.endswith("entries") else route.continue_()

    page.route("**/v1/*", guard)
    choose(page, "take.glb", ONE_TAKE)
    submit(page, "API key", "mistyped")
    expect(page.get_by_role("dialog")).to_contain_text("not accepted")
    submit(page, "API key", " reader ")
    submit(page, "Your caption", "a person walks")
    expect(page.get_by_role("dialog")).to_contain_text("refused with 403")
    page.keyboard.press("Escape")
    expect(page.get_by_role("alert").last).to_have_text("refused with 403")

    page.reload()
    assert page.evaluate("[Object.values(sessionStorage), localStorage.length]") == [["reader"], 0]
    page.get_by_role("button", name="Forget key").click()
    assert page.evaluate("sessionStorage.length") == 0


def test_a_busy_service_is_waited_for_unless_the_user_cancels(page):
    status, viewer = page.get_by_role("status").filter(has_text="busy"), page.locator("mocaption-viewer")
    page.route("**/v1/captions", lambda route: refuse(route, 503, {"Retry-After": "1"}), times=1)
    started = monotonic()
    choose(page, "take.glb", ONE_TAKE)
    expect(page.locator("canvas")).to_be_visible()
    assert monotonic() - started > 1

    page.route("**/v1/captions", lambda route: refuse(route, 503, {"Retry-After": "30"}), times=1)
    page.get_by_role("button", name="Caption again").click()
    expect(status).to_be_visible()
    expect(viewer).to_have_attribute("aria-busy", "true")
    page.get_by_role("button", name="Cancel").click()
    expect(viewer).to_have_attribute("aria-busy", "false")

    page.route("**/v1/captions", lambda route: route.fulfill(status=502, body="<h1>a proxy's page</h1>"))
    page.get_by_role("button", name="Caption again").click()
    expect(page.get_by_role("alert").first).to_contain_text("The service answered 502")


def test_the_reference_lists_the_endpoints_with_nothing_from_outside(page):
    page.get_by_role("link", name="API").click()
    expect(page.locator("[data-path='/v1/captions']")).to_be_visible()


def test_pages_forbid_inline_scripts_and_framing_and_only_assets_are_served(service):
    for path in ("/", "/docs"):
        policy = service.http.get(path).headers["content-security-policy"].split("; ")
        assert {"default-src 'none'", "script-src 'self'", "frame-ancestors 'none'"} <= set(policy)
    for name in ("index.html", "..%2Fwebpage.py"):
        assert service.http.get(f"/assets/{name}").status_code == 404
