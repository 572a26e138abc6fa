import shutil
from contextlib import ExitStack

import pytest
from playwright.sync_api import sync_playwright

from tests.harness import Service


@pytest.fixture(scope="session")
def service(tmp_path_factory):
    """One service for all the tests that leave its processes and settings alone."""
    with Service(tmp_path_factory.mktemp("service")) as running:
        yield running


@pytest.fixture(scope="session")
def api(service):
    return service.api


@pytest.fixture
def start_service(tmp_path):
    """Starts services of the test's own. Those with the same name share a store."""
    with ExitStack() as stack:
        yield lambda name="own", **options: stack.enter_context(Service(tmp_path / name, **options))


@pytest.fixture(scope="module")
def browser():
    programs = (shutil.which(name) for name in ("chromium", "chromium-browser", "google-chrome"))
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(
            executable_path=next(filter(None, programs), None),
            # No name resolves, so a page that needs the internet fails here.
            args=["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--disable-quic"],
        )
        yield chromium
        chromium.close()


@pytest.fixture
def page(browser):
    """A browser tab. The test fails if it logs an error."""
    tab, errors = browser.new_page(), []
    tab.on("console", lambda message: message.type == "error" and errors.append(message.text))
    tab.on("pageerror", lambda error: errors.append(str(error)))
    tab.errors = errors
    yield tab
    tab.close()
    assert errors == []
