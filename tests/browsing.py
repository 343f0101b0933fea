"""Headless Chromium, for the saved page and the service's."""

import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright


@contextmanager
def chromium():
    program = shutil.which("chromium")
    if not program:
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-gpu", "--disable-quic"])


@contextmanager
def watched_page(browser, within, **settings):
    """A page that must raise nothing, break no policy, and fetch only addresses that start with `within`."""
    page, complaints = browser.new_page(**settings), []

    def on_console(message):
        # Chromium also logs each refusal by the service, which a page is meant to handle.
        if message.type == "error" and "the server responded with a status" not in message.text:
            complaints.append(message.text)

    page.on("console", on_console)
    page.on("pageerror", lambda error: complaints.append(error))
    page.on("request", lambda request: request.url.startswith(within) or complaints.append(request.url))
    yield page
    page.close()
    assert complaints == []


def downloaded(page, button):
    with page.expect_download() as started:
        page.get_by_role("button", name=button, exact=True).click()
    return started.value.path().read_text(encoding="utf-8")
