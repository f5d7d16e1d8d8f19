import pytest


@pytest.fixture(scope="module")
def watched(browser):
    """One page for all tests, and its console messages, dialogues and requests beyond its file."""
    page, events = browser.new_page(offline=True), []
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda happened: events.append(happened))
    page.on(
        "request", lambda request: request.url.endswith("/report.html") or events.append(request)
    )
    return page, events


@pytest.fixture
def page(watched):
    page, events = watched
    events.clear()
    page.emulate_media(media="screen")
    page.set_viewport_size({"width": 1100, "height": 800})
    yield page
    assert events == []
