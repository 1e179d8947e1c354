"""Rounds of corrections, in Chromium and in Firefox, which refill forms in different ways."""

import csv
import json
import shutil
import threading
import time
from pathlib import Path

import cv2
import numpy as np
import pytest
from mealscope.app.results.derived import write_results
from mealscope.app.results.revision import correct_session
from mealscope.app.review import server
from mealscope.viz.pages import page as pages

PATIENCE_S = 120
# Presses Save, and gives the text of the file, if there is one.
SAVE = """
const create = URL.createObjectURL;
let saved = null;
URL.createObjectURL = blob => create(saved = blob);
document.querySelector("#save").click();
URL.createObjectURL = create;
return saved && saved.text();
"""


class Chromium:
    def __init__(self, binary, folder):
        self.playwright = pytest.importorskip("playwright.sync_api").sync_playwright().start()
        self.page = self.playwright.chromium.launch(executable_path=binary).new_page()
        self.page.set_default_timeout(1000 * PATIENCE_S)
        self.page.on("dialog", lambda dialog: dialog.accept())
        self.open, self.reload, self.close = self.page.goto, self.page.reload, self.playwright.stop
        self.back, self.fill = self.page.go_back, self.page.fill
        self.click, self.select = self.page.click, self.page.select_option
        self.press = self.page.keyboard.type

    def run(self, script):
        return self.page.evaluate(f"() => {{ {script} }}")


class Firefox:
    """Through its own driver: Playwright runs only a patched build."""

    def __init__(self, binary, folder):
        marionette = pytest.importorskip("marionette_driver.marionette")
        prefs = {"browser.download.folderList": 2, "browser.download.dir": str(folder)}
        prefs |= {"browser.download.alwaysOpenPanel": False, "network.dns.disabled": True}
        prefs |= {"browser.sessionhistory.max_total_viewers": 0}  # as when memory is short
        self.driver = marionette.Marionette(
            bin=binary, port=0, headless=True, prefs=prefs, gecko_log=str(folder / "gecko.log")
        )
        self.driver.start_session()
        self.open, self.back = self.driver.navigate, self.driver.go_back

    def reload(self):
        """As F5 does. The driver's own `refresh` empties the forms."""
        self.run("window.stale = true; setTimeout(() => location.reload())")
        self.wait(lambda: self.run("return !window.stale && document.readyState == 'complete'"))

    def wait(self, attempt):
        wait = pytest.importorskip("marionette_driver").Wait
        wait(self.driver, PATIENCE_S, ignored_exceptions=Exception).until(lambda _: attempt())

    def fill(self, selector, text):
        """A reloaded page may scroll back to where it was, just as the field is brought in."""
        self.wait(lambda: self.centred(selector).clear() is None)
        self.centred(selector).send_keys(text)

    def click(self, selector):
        self.centred(selector).click()

    def centred(self, selector):
        element = self.driver.find_element("css selector", selector)
        centre = (
            "(arguments[0].closest('select') ?? arguments[0]).scrollIntoView({block: 'center'})"
        )
        self.driver.execute_script(centre, [element])  # from under the bar that saves
        return element

    def press(self, keys):
        self.driver.actions.sequence("key", "keyboard").send_keys(keys).perform()

    def select(self, selector, value):
        self.click(f"{selector} [value='{value}']")

    def run(self, script):
        return self.driver.execute_script(script, sandbox=None)

    def close(self):
        self.driver.quit(in_app=False, clean=True)
        self.driver.cleanup()


@pytest.fixture(scope="module", params=["chromium", "firefox-esr"])
def browser(request, tmp_path_factory):
    if not (binary := shutil.which(request.param)):
        pytest.skip(f"{request.param} is not installed")
    kind = Chromium if request.param == "chromium" else Firefox
    browser = kind(binary, tmp_path_factory.mktemp("browser"))
    yield browser
    browser.close()


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(Path(__file__).parents[1] / "app/lunch", tmp_path / "lunch")


@pytest.fixture
def served(browser, folder, monkeypatch):
    """Under blind review, with a film whose pictures are as wide as their seconds."""
    (script := folder.with_name("no-plotly.js")).write_text("window.Plotly = {purge() {}}")
    monkeypatch.setattr(server, "plotly_script", lambda: script)
    (folder / "pictures").mkdir()
    with (
        (folder / "pictures/film.mjpeg").open("wb") as film,
        (folder / "pictures/film.txt").open("w") as index,
    ):
        for time_s in range(1, 101):
            start, size = (
                film.tell(),
                film.write(cv2.imencode(".jpg", np.zeros((8, time_s), np.uint8))[1]),
            )
            index.write(f"\n{time_s}.000 {start} {size} .")
    with server.serving(folder, "Ann", blind=True) as (listener, address):
        threading.Thread(target=listener.serve_forever, args=[0.05]).start()
        try:
            browser.open(address)
            yield folder
            browser.open("about:blank")
        finally:
            listener.shutdown()


@pytest.fixture
def lunch(browser, folder, monkeypatch):
    monkeypatch.setattr(pages, "_plotly", lambda: "")  # the figures take seconds to draw
    write_results(folder)
    browser.open((folder / "report.html").as_uri())
    return folder


def apply(browser, lunch):
    (file := lunch.with_name("corrections.json")).write_text(browser.run(SAVE), "utf-8")
    return correct_session(lunch, file)


@pytest.mark.parametrize("way", ["reload", "back"])
def test_a_page_seen_again_holds_no_edit_that_nobody_made(browser, lunch, way):
    def see_again():
        if way == "back":
            browser.open("about:blank")
        getattr(browser, way)()
        browser.run("return new Promise(done => setTimeout(done, 300))")  # refilling comes late

    browser.fill("[data-bite='1'] .time", "65")
    browser.click("[data-bite='4'] .delete")
    browser.select("[data-bite='2'] .food", "2")
    apply(browser, lunch)
    see_again()
    assert len(json.loads(browser.run(SAVE))["edits"]) == 3
    browser.click(".undo[value='0']")
    apply(browser, lunch)
    see_again()
    assert json.loads(browser.run(SAVE))["edits"] == [
        {"edit": "reassign", "bite_id": 2, "food_id": 2},
        {"edit": "delete", "bite_id": 4},
    ]


def test_a_name_typed_for_a_merged_food_names_what_it_became(browser, lunch):
    browser.fill("[data-food='1'] .name", "risotto")
    browser.select("[data-food='1'] .merge", "2")
    assert [food["name"] for food in apply(browser, lunch)["foods"]] == ["risotto", "=1+1"]


def test_the_page_saves_only_what_the_command_takes(browser, lunch):
    browser.fill("[data-bite='1'] .time", "950")
    assert browser.run(SAVE) is None
    browser.fill("[data-bite='1'] .time", "100")
    browser.select("[data-food='1'] .merge", "2")
    browser.select("[data-food='2'] .merge", "1")
    assert browser.run(SAVE) is None
    browser.select("[data-food='2'] .merge", "")
    browser.fill("[data-food='1'] .name", "a")
    browser.fill("[data-food='2'] .name", "b")
    assert browser.run(SAVE) is None
    browser.fill("[data-food='1'] .name", "b")
    assert apply(browser, lunch)["last_bite_s"] == 100
    browser.click("[data-bite='2'] .delete")  # with no reload in between
    assert apply(browser, lunch)["bites"] == 7


def test_a_bite_can_be_added_deleted_and_another_added(browser, lunch):
    def add():
        browser.fill("#add [name=time]", "90")
        browser.fill("#add [name=volume]", "15")
        browser.click("#add [type=submit]")

    for step in (add, lambda: browser.click("[data-bite='15'] .delete"), add):
        step()
        found = apply(browser, lunch)
        browser.reload()
    assert (found["bites"], found["eaten_ml"], found["unexplained_ml"]) == (9, 95, 2)


def until(browser, condition):
    end_s = time.monotonic() + PATIENCE_S
    while not browser.run(f"return Boolean({condition})"):
        assert time.monotonic() < end_s, condition
        time.sleep(0.05)


def caption(browser):
    return browser.run("return document.querySelector('#caption').textContent")


def submit(browser, form, **fields):
    for name, text in fields.items():
        browser.fill(f"#{form} [name={name}]", text)
    browser.click(f"#{form} [type=submit]")


def review(browser, settle):
    """Each kind of correction that the desk makes. `settle` lets a server catch up."""
    assert "=1+1 at 26.0 s" in caption(browser)
    browser.fill("#why", "only a poke")
    browser.click("[data-key=d]")
    assert "rice at 50.0 s" in caption(browser)
    submit(browser, "split", times="0:47 52")
    settle()
    browser.click("#marks i")
    browser.press("aad")
    settle()
    browser.press("u")
    browser.select("#recode [name=food]", "2")
    submit(browser, "recode", times="23, 59.5, 63")
    submit(browser, "bound", start="6", end="68")
    settle()
    browser.click(".tick[data-text^=Mixed]")


def check_the_tables(folder):
    bites = list(csv.DictReader((folder / "bites.csv").read_text("utf-8-sig").splitlines()))
    assert [(float(b["time_s"]), float(b["volume_ml"]), b["correction"]) for b in bites] == [
        (10, 12, "accepted"),
        (14, 10, "accepted"),
        (23, 8, "recoded"),
        (36, 9, ""),
        (38, 9, ""),
        (47, 7.5, "split"),
        (52, 7.5, "split"),
        (59.5, 3.5, "recoded"),
        (63, 3.5, "recoded"),
    ]
    found = json.loads((folder / "summary.json").read_bytes())
    assert (found["bite_mean_ml"], found["latency_s"]) == (pytest.approx(70 / 9, abs=1e-3), 4)
    assert not any("Mixed" in each or "flagged" in each for each in found["review"])
    log = found["review_log"]
    assert [e["edit"] for e in log] == [
        "delete",
        "split",
        "accept",
        "accept",
        "recode",
        "bound",
        "tick",
    ]
    assert [each["why"] for each in log] == ["only a poke", *[""] * 6]
    return {(each["by"], each["blind"]) for each in log}


def test_a_whole_review_is_in_the_tables_at_once(browser, served):
    def settle():
        until(browser, "document.querySelector('#details[aria-busy=false]')")

    until(browser, "Math.abs(document.querySelector('#film').naturalWidth - 26) < 4")
    review(browser, settle)
    settle()
    assert check_the_tables(served) == {("Ann", True)}

    browser.click("h1")
    browser.click("#scrub")
    browser.press("ll")
    until(browser, "Math.abs(document.querySelector('#film').naturalWidth - 52) < 2")
    browser.click("#add .now")
    browser.click("#add [type=submit]")
    settle()
    browser.click("#marks i")
    browser.select("#move [name=food]", "3")
    submit(browser, "move", time="9")
    browser.fill("[data-food='2'] .name", "brie")
    browser.click("h1")
    settle()
    browser.reload()
    found = json.loads((served / "summary.json").read_bytes())
    assert (found["bites"], found["unsized_bites"], found["foods"][1]["name"]) == (10, 1, "brie")
    assert (found["first_bite_s"], found["sequence"][0]) == (9, 3)


def test_the_same_review_can_be_done_offline(browser, lunch):
    browser.fill("#by", "Bo")
    review(browser, lambda: None)
    apply(browser, lunch)
    assert check_the_tables(lunch) == {("Bo", False)}


def test_a_review_that_is_out_of_date_says_so_and_undoes_nothing(browser, served):
    edits = {"format_version": 1, "edits": [{"edit": "delete", "bite_id": 1}]}
    (file := served.with_name("other.json")).write_text(json.dumps(edits))
    correct_session(served, file)
    browser.click("[data-key=d]")
    until(browser, "document.querySelector('#saving').innerText.includes('corrected elsewhere')")
    assert json.loads((served / "corrections.json").read_bytes())["edits"] == edits["edits"]
    browser.click("#made button")
