"""Rounds of corrections, in Chromium and in Firefox, which refill forms in different ways."""

import json
import shutil
from pathlib import Path

import pytest
from mealscope.app.results.derived import write_results
from mealscope.app.results.revision import correct_session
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
        self.page = self.playwright.chromium.launch(executable_path=binary).new_page(offline=True)
        self.page.set_default_timeout(1000 * PATIENCE_S)
        self.page.on("dialog", lambda dialog: dialog.accept())
        self.open, self.reload, self.close = self.page.goto, self.page.reload, self.playwright.stop
        self.back, self.fill = self.page.go_back, self.page.fill
        self.click, self.select = self.page.click, self.page.select_option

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
        wait = pytest.importorskip("marionette_driver").Wait(
            self.driver, PATIENCE_S, ignored_exceptions=Exception
        )
        wait.until(lambda _: self.run("return !window.stale && document.readyState == 'complete'"))

    def fill(self, selector, text):
        (element := self.driver.find_element("css selector", selector)).clear()
        element.send_keys(text)

    def click(self, selector):
        element = self.driver.find_element("css selector", selector)
        centre = "arguments[0].closest('tr, form').scrollIntoView({block: 'center'})"
        self.driver.execute_script(centre, [element])  # from under the bar that saves
        element.click()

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
def lunch(browser, tmp_path, monkeypatch):
    monkeypatch.setattr(pages, "_plotly", lambda: "")  # the figures take seconds to draw
    folder = shutil.copytree(Path(__file__).parents[1] / "app/lunch", tmp_path / "lunch")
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
        browser.click("#add button")

    for step in (add, lambda: browser.click("[data-bite='15'] .delete"), add):
        step()
        found = apply(browser, lunch)
        browser.reload()
    assert (found["bites"], found["eaten_ml"], found["unexplained_ml"]) == (9, 95, 2)
