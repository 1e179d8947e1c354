"""The pages, in a real browser."""

import json
import re
import shutil
from pathlib import Path
from xml.etree import ElementTree

import cv2
import numpy as np
import pytest
from mealscope.analysis.grams import with_grams
from mealscope.analysis.validation import Case, validate
from mealscope.analysis.weights import Weight
from mealscope.app.results.analysis import analyse
from mealscope.app.results.derived import write_results
from mealscope.app.results.revision import correct_session
from mealscope.app.session import load_session
from mealscope.viz.pages.study import study_page
from mealscope.viz.pages.validation import validation_page

CHROMIUM = shutil.which("chromium")
HOSTILE = "</script><img src=x onerror=alert(1)>"
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="chromium is not installed")


@pytest.fixture(scope="module")
def browser():
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def show(browser):
    """Open a page, which must draw every figure, log no error and fetch nothing."""
    from plotly.graph_objects import Figure

    page, faults = browser.new_page(offline=True), []
    page.set_default_timeout(240_000)
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda said: said.type == "error" and faults.append(said.text))
    page.on("request", lambda asked: asked.url.startswith("http") and faults.append(asked.url))

    def open_page(path):
        page.goto(path.as_uri())
        page.wait_for_selector("body[data-drawn]")
        plots = json.loads(page.locator("#plots").text_content())
        assert page.locator("[data-plot] .js-plotly-plot").count() == len(plots)
        for plot in plots.values():
            assert plot["layout"]["showlegend"] and "title" in plot["layout"]["xaxis"]
            Figure(plot)  # refuses an attribute that Plotly does not have
        return page

    yield open_page
    page.close()
    assert faults == []


@pytest.fixture
def lunch(tmp_path):
    folder = shutil.copytree(Path(__file__).parents[1] / "app/lunch", tmp_path / "lunch")
    (folder / "pictures").mkdir()
    for name in ("transfer-1-before", "transfer-1-after", "dish-1-first"):
        cv2.imwrite(str(folder / f"pictures/{name}.jpg"), np.full((40, 40, 3), 200, np.uint8))
    write_results(folder)
    return folder


def download(page, button):
    with page.expect_download() as started:
        button.click()
    return started.value.path()


def saved_words(page, name):
    svg = download(page, page.locator(f"[data-plot={name}] .bar button"))
    return "".join(ElementTree.parse(svg).getroot().itertext())


def test_the_report_draws_saves_svg_and_prints(show, lunch):
    page = show(lunch / "report.html")
    assert page.locator("[data-plot]").count() == 6
    widths = page.locator("[data-bite='1'] img, .plates img").evaluate_all(
        "images => images.map(image => image.naturalWidth)"
    )
    assert widths == [40] * 3
    assert re.search("<b>Käse</b>.*=1\\+1", saved_words(page, "timeline"))
    for words in ("Bite sizes", "rice", "Flagged", "Trend", "Time (s)", "Bite size (mL)"):
        assert words in saved_words(page, "sizes")
    assert page.locator("#saving").is_hidden()

    page.emulate_media(media="print")
    page.set_viewport_size({"width": 680, "height": 1000})  # A4 within its margins
    assert page.locator(".printed:visible").count() == 6
    assert page.locator("button:visible").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= 680


def test_corrections_go_from_the_page_to_the_tables_and_can_be_undone(show, lunch):
    page = show(lunch / "report.html")
    page.check("[data-bite='4'] .delete")
    page.fill("[data-bite='1'] .time", "8.5")
    page.select_option("[data-bite='2'] .food", "2")
    page.fill("[data-food='1'] .name", HOSTILE)
    page.select_option("[data-food='3'] .merge", "2")
    page.fill("#add [name=time]", "90")
    page.click("#add [type=submit]")
    found = correct_session(lunch, download(page, page.locator("#save")))
    assert (found["first_bite_s"], found["last_bite_s"], found["eaten_ml"]) == (8.5, 90, 74)
    assert found["sequence"] == [1, 2, 2, 1, 1, 2, 2, 1]

    page = show(lunch / "report.html")
    assert page.input_value("[data-food='1'] .name") == HOSTILE
    page.locator("tr", has_text="Deleted the bite").locator(".undo").check()
    found = correct_session(lunch, download(page, page.locator("#save")))
    assert (found["bites"], found["corrections"]) == (9, 5)


def test_the_study_page_compares_conditions_and_lists_meals_to_review(show, tmp_path):
    meals = [
        {"meal_id": f"m{n}", "participant": f"P{n // 2}", "condition": ["a", "<b>"][n % 2]}
        | {"status": "ok", "review": "", "report_file": "a #1.html", "bites": bites}
        | {"intake": {"g": ([0, bites], [5, 50])}, "bite_mean_g": 5}
        for n, bites in enumerate([10, 13, 20, 25, 30, 34])
    ]
    meals.append(meals[0] | {"status": "review", "review": "No dish was seen.", "bites": 0})
    (path := tmp_path / "study.html").write_bytes(study_page(HOSTILE, meals, HOSTILE))
    page = show(path)
    assert re.search(r"<b> − a.*4\.00.*n = 3, paired", page.inner_text("#conditions"), re.DOTALL)
    assert page.get_attribute("#review a", "href") == "./a%20%231.html"
    assert "<b> (n = 3)" in saved_words(page, "cumulative")
    for words in ("Bite weight (g)", "Condition", "Mean, 95% interval"):
        assert words in saved_words(page, "bite_mean_g")


def test_the_validation_page_has_its_plots(show, lunch):
    meal = analyse(load_session(lunch)).meal
    meal = with_grams(meal, [Weight((1, 2, 3), density_g_per_ml=1.0)])
    weighed = [((t, t + 2.0), grams) for t, grams in [(9, 11), (13, 11), (21, 7), (50, 5)]]
    cases = [Case(HOSTILE, meal, False, weighed_bites=weighed)]
    (path := lunch / "validation.html").write_bytes(validation_page("a", cases, validate(cases)))
    assert "Bias: 0.3" in show(path).locator("[data-plot=bite-bland-altman]").text_content()
