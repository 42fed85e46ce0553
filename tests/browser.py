"""Opens pages in real headless Chromium."""

import os
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

OFFLINE = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@contextmanager
def browsing(chromium, folder):
    """Yields a function that opens HTML. At the end, no page may have made a request or logged a complaint."""
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0  # Chromium's sandbox does not start for root.
    complaints = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=OFFLINE, chromium_sandbox=not is_root)

        def open_html(html, scheme="light", width=1200, **options):
            file = folder / f"page-{len(browser.contexts)}.html"
            file.write_text(html, encoding="utf-8")
            page = browser.new_page(
                color_scheme=scheme, viewport={"width": width, "height": 800}, offline=True, **options
            )
            page.on("request", lambda request: request.url == file.as_uri() or complaints.append(request.url))
            page.on("console", lambda message: complaints.append(message.text))
            page.goto(file.as_uri())
            return page

        yield open_html
        browser.close()
    assert not complaints, complaints
