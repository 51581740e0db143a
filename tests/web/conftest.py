"""A real browser. Each file has an `app` of its own, whose `url` is that of a running server."""

from types import SimpleNamespace

import pytest
from playwright.sync_api import expect, sync_playwright
from support.browser import PATIENCE, SIZES, served

import storykeeper

expect.set_options(timeout=PATIENCE)


@pytest.fixture(scope="module")
def browser(chromium):
    """Not kept for the session: while Playwright is open, no other test could start an event loop."""
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    """With no helper. A file that needs another kind defines its own."""
    folder = tmp_path_factory.mktemp("web")
    with served(folder) as url, storykeeper.open(folder / "home", embeddings="none") as keeper:
        keeper.connections.set_default_helper("none")
        yield SimpleNamespace(url=url, keeper=keeper)


@pytest.fixture
def size():
    """One of SIZES. A test parametrizes this to be seen on a phone, or on both."""
    return "desktop"


@pytest.fixture
def context(browser, app, size):
    """A visitor with no cookies and no storage, none of whose pages may raise an error."""
    with browser.new_context(base_url=app.url, reduced_motion="reduce", **SIZES[size]) as context:
        errors = []
        context.set_default_timeout(PATIENCE)
        context.on("weberror", lambda raised: errors.append(raised.error))
        yield context
        assert errors == []


@pytest.fixture
def page(context, app):
    """A blank page, which may fetch from nowhere but the server."""
    page, elsewhere = context.new_page(), []
    page.on("request", lambda sent: sent.url.startswith(app.url) or elsewhere.append(sent.url))
    yield page
    assert elsewhere == []
