"""Headless Chromium, the built site, and monitored pages. ``make test-site`` builds the site first."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright
from support import serve_directory

from omics_book.plotting.style import SMALL
from omics_lib.paths import CONTENT_DIRECTORY

VIEWPORTS = {"phone": {"width": 375, "height": 800}, "laptop": {"width": 1366, "height": 800}}


@pytest.fixture(scope="session")
def browser():
    executable = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    assert executable, "these tests need Chromium on the PATH"
    with sync_playwright() as playwright:
        offline = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        yield playwright.chromium.launch(executable_path=executable, args=["--disable-gpu", "--disable-quic", offline])


@pytest.fixture(scope="session")
def site_url():
    directory = CONTENT_DIRECTORY / "_build" / "html"
    assert (directory / "index.html").exists(), "build the site first, with `make book`"
    with serve_directory(directory) as url:
        yield url


@pytest.fixture(params=VIEWPORTS)
def device(request):
    return request.param


@pytest.fixture(scope="session")
def shared_tab(browser):
    """One tab for all tests, with its errors and requested URLs. A new tab would compile every script again."""
    page, errors, urls = browser.new_page(permissions=["clipboard-read", "clipboard-write"]), [], []

    def record_console_error(message):
        if message.type == "error" and not message.location["url"].endswith("/favicon.ico"):  # Chromium's own request
            errors.append(message.text)

    page.on("request", lambda request: urls.append(request.url))
    page.on("console", record_console_error)
    page.on("pageerror", lambda error: errors.append(str(error)))
    page.on("dialog", lambda dialog: (errors.append(dialog.message), dialog.dismiss()))
    page.on("response", lambda response: response.status >= 400 and errors.append(response.url))
    return page, errors, urls


@pytest.fixture
def open_page(shared_tab):
    """Return a function that opens a page. An error, a dialog or a request outside its base URL fails the test."""
    (page, errors, urls), allowed_prefixes = shared_tab, ["blob:"]
    errors.clear()
    urls.clear()

    def open_monitored_page(base_url, path, device="laptop", theme="light"):
        allowed_prefixes.append(base_url)
        page.set_viewport_size(VIEWPORTS[device])
        page.emulate_media(media="screen", color_scheme=theme)
        page.goto(f"{base_url}/{path}")
        return page

    yield open_monitored_page
    page.evaluate("localStorage.clear(), sessionStorage.clear()")
    page.goto("about:blank")
    assert errors == []
    assert [url for url in urls if not url.startswith(tuple(allowed_prefixes))] == []


@pytest.fixture
def assert_layout():
    """Return a check for broken or shrunken images, overflow and unrendered maths, on a phone and then a laptop."""

    def check_page(page):
        assert page.evaluate("[...document.images].filter(image => !image.naturalWidth || !image.alt).length") == 0
        assert not any("\\" in text for text in page.locator("math").all_text_contents())
        prose = page.locator("article p:not(.omics p):not(:has(code))")
        assert not any("$" in text for text in prose.all_text_contents())
        scale_factors = "elements => elements.map(image => image.getBoundingClientRect().width / image.naturalWidth)"
        heights = "elements => elements.map(element => element.getBoundingClientRect().height)"
        for viewport in VIEWPORTS.values():
            page.set_viewport_size(viewport)
            page.evaluate("document.getAnimations().forEach(animation => animation.cancel())")  # the sidebar slides
            assert page.evaluate("document.documentElement.scrollWidth - innerWidth") <= 0
            min_scale = min(page.locator(".panels img:visible").evaluate_all(scale_factors), default=1)
            assert min_scale * SMALL * 96 / 72 >= 11
            assert all(height > 10 for height in page.locator(".equation math:visible").evaluate_all(heights))

    return check_page


@pytest.fixture
def wait_for_widget():
    """Return a function that scrolls to the first matching widget and waits until it is initialised."""

    def find_widget(page, selector):
        widget = page.locator(f"{selector}:visible").first
        widget.scroll_into_view_if_needed()
        expect(widget).to_contain_class("ready", timeout=30_000)
        return widget

    return find_widget


@pytest.fixture
def download_file():
    def click_and_save(control):
        with control.page.expect_download() as download:
            control.click()
        return download.value.path()

    return click_and_save
