"""Headless Chromium, watched for anything that a page must never do."""

import os
import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

_PATIENCE_MS = 60_000  # a fit on a busy machine
expect.set_options(timeout=_PATIENCE_MS)


# Playwright's event loop runs until it is stopped, and would be in the way of other modules' own.
@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("chromium is not on PATH, so the page was not tested")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture
def visit(browser):
    """Opens a new tab. The test fails on a request to another host, or a console error but the `refusals`."""
    contexts, faults = [], []

    def opened(url, path="/", refusals=(), **device):
        def check_message(message):
            if message.type == "error" and not any(f"status of {status}" in message.text for status in refusals):
                faults.append(message.text)

        def stop_stray(route):
            faults.append(route.request.url)
            route.abort()

        contexts.append(context := browser.new_context(**device))
        context.set_default_timeout(_PATIENCE_MS)
        page = context.new_page()
        page.on("console", check_message)
        page.on("pageerror", lambda error: faults.append(error))
        page.route(re.compile(f"^(?!(blob:)?{re.escape(url)}/)"), stop_stray)
        page.goto(url + path)
        return page

    yield opened
    for context in contexts:
        context.close()
    assert not faults
