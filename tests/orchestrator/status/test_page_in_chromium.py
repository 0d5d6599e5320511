import shutil
import socket
from contextlib import contextmanager
from threading import Thread

import pytest
import uvicorn
from playwright.sync_api import expect, sync_playwright

from parkfed.orchestrator.status.app import build_status_app
from tests.orchestrator.status.made_up import HTML, Fleet, fault, jpeg, report, student

CHROMIUM = shutil.which("chromium")
NO_CALLS_HOME = ["--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs chromium on PATH")
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=NO_CALLS_HOME)


@pytest.fixture
def page(browser):
    with browser.new_context(viewport={"width": 360, "height": 640}) as phone:
        phone.set_default_timeout(60_000)
        yield phone.new_page()


@pytest.fixture
def complaints(page):
    """Whatever fails to load, or breaks the content security policy, is among them."""
    found = []
    page.on("console", lambda message: found.append(message.text))
    page.on("pageerror", found.append)
    return found


@contextmanager
def serving(fleet, password=None):
    app = build_status_app(fleet.folder, fleet.records, password)
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, ws="none", loop="asyncio"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = Thread(target=server.run, args=([listener],))
        address = f"127.0.0.1:{listener.getsockname()[1]}"
        thread.start()
        try:
            yield address
        finally:
            server.should_exit = True
            thread.join()


def fits_the_screen(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_it_shows_spaces_health_and_training(page, complaints, tmp_path):
    fleet = Fleet(tmp_path, ["east", "north", "south"])
    fleet.records.add("south", report("FFF", last_error=fault("The stream ended.")))
    fleet.clock.now += 120
    fleet.records.add("north", report("FTT?", agreement=0.93, running_version=2))
    fleet.run(3, left_out={"south": "too slow"}, failure="No quorum.")
    with serving(fleet) as address:
        page.goto(f"http://{address}")
        east, north, south = page.locator("article").all()
        expect(east).to_contain_text("Unknown no report yet")
        expect(north).to_contain_text("1 free of 4, 1 unknown")
        expect(south).to_contain_text("Unknown seen 2 min ago")
        expect(south.locator("i.unknown")).to_have_count(3)
        expect(page.locator(".summary")).to_contain_text("1 free of 7, 4 unknown")
        row = page.get_by_role("row").filter
        cells = ["online", "0 s ago", "3", "93%", "v2", "0.1.0", ""]
        expect(row(has_text="north").locator("td")).to_have_text(cells)
        expect(row(has_text="south")).to_contain_text("The stream ended. 2 min ago")
        expect(row(has_text="south")).to_contain_text("latest round: too slow")
        for words in ["failed", "3 of 4 rounds", "No quorum."]:
            expect(page.locator("#training")).to_contain_text(words)
        expect(page.locator("#training .curve")).to_be_visible()
        with page.expect_download() as download:
            page.get_by_text("CSV").click()
        assert download.value.suggested_filename == "history.csv"
        assert "north,1,2,1,2" in download.value.path().read_text()
    assert complaints == []


def test_html_from_a_camera_stays_text(page, complaints, tmp_path):
    fleet = Fleet(tmp_path, [HTML], sharing=[HTML])
    students = [student(1, run=HTML[:30], verdict=HTML), student(2, promoted=False)]
    texts = {"release": HTML, "last_error": fault(HTML), "students": students}
    sent = report(running_version=1, picture=jpeg(), **texts)
    fleet.records.add(HTML, sent.model_copy(update={"slots": {HTML: "free"}}))
    fleet.run(2, left_out={HTML: HTML}, failure=HTML)
    injected = page.locator("b, [onerror]")
    with serving(fleet) as address:
        page.goto(f"http://{address}")
        expect(injected).to_have_count(0)
        assert fits_the_screen(page)
        page.locator("article").get_by_role("link", name=HTML).click()
        expect(page.locator("h1")).to_have_text(f"fleet / {HTML}")
        expect(page.locator(".named .free")).to_have_text(HTML)
        expect(page.locator("tbody .state")).to_have_text(["rejected", "running"])
        page.locator(".picture img").scroll_into_view_if_needed()
        expect(page.locator(".picture img")).to_have_js_property("naturalWidth", 64)
        expect(injected).to_have_count(0)
        assert fits_the_screen(page)
    assert complaints == []


def test_it_refreshes_in_place_behind_a_login_and_says_when_it_cannot(page, tmp_path):
    fleet = Fleet(tmp_path, [f"camera{number}" for number in range(1, 91)])
    scrolled = "[scrollY, document.querySelector('#health .scroll').scrollLeft]"
    with serving(fleet, "secret") as address:
        page.goto(f"http://me:secret@{address}")
        expect(page.locator(".summary")).to_contain_text("0 online of 90")
        assert fits_the_screen(page)
        page.evaluate("scrollTo(0, 400); document.querySelector('#health .scroll').scrollLeft = 99")
        fleet.records.add("camera90", report("FF"))
        expect(page.locator("article").last).to_contain_text("2 free of 2")
        assert page.evaluate(scrolled) == [400, 99]
        expect(page.get_by_role("alert")).to_be_hidden()
    expect(page.get_by_role("alert")).to_contain_text("out of date")


def test_it_follows_the_dark_theme(page, tmp_path):
    with serving(Fleet(tmp_path)) as address:
        page.goto(f"http://{address}")
        for theme, background in {"light": "244, 246, 249", "dark": "15, 20, 26"}.items():
            page.emulate_media(color_scheme=theme)
            expect(page.locator("body")).to_have_css("background-color", f"rgb({background})")
