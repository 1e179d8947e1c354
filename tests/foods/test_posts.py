import csv
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from mealscope.app import posts as app
from mealscope.app.cli.main import cli
from mealscope.files.errors import InputError
from mealscope.foods.learned import VERSION, LearnedFood, LearnedModel
from mealscope.foods.menu import Menu, MenuFood
from mealscope.foods.namer import Namer
from mealscope.foods.posts import collection, estimates
from mealscope.foods.posts.collection import read_posts
from mealscope.foods.posts.countries import AT_SEA, IMPOSSIBLE, MISSING, countries, locate
from mealscope.foods.posts.tags import foods_named
from PIL import ExifTags, Image
from scipy.stats import binomtest

REAL = Path(__file__).parents[3] / "shared" / "real"
ROME, TOKYO, CORDOBA = (41.902782, 12.496366), (35.689487, 139.691706), (-31.420083, -64.188776)
PIZZA, BROCCOLI, DOG = np.eye(3, dtype=np.uint8) * 200  # as the stand-in encoder sees colours


def write(path, header, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header.split(), *rows])
    return path


def survey(source, out, *options):
    result = CliRunner().invoke(
        cli, ["foods", "posts", *map(str, (source, "--out", out, *options))]
    )
    if result.exception:
        raise result.exception
    tables = {path.stem: pd.read_csv(path) for path in out.glob("*.csv")}
    return tables | {"counts": dict(tables["counts"].values), "said": result.output}


def everything_in(folder):
    return "".join(path.read_text("utf-8") for path in folder.iterdir())


def read(tmp_path, text):
    (path := tmp_path / "posts.csv").write_text(text, encoding="utf-8")
    return read_posts(path)


def photo(path, left, right, position=None):
    rng = np.random.default_rng(list(path.name.encode()))
    rgb = np.repeat([[left, right]], 8, 1).repeat(8, 0) + rng.integers(40, size=(8, 16, 3))
    exif = Image.Exif()
    if position:
        north, east = ((abs(each) // 1, abs(each) % 1 * 60, 0.0) for each in position)
        sides = "NS"[position[0] < 0], "EW"[position[1] < 0]
        exif[ExifTags.IFD.GPSInfo] = {1: sides[0], 2: north, 3: sides[1], 4: east}
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(rgb.astype(np.uint8)).save(path, exif=exif)
    return path.name


@pytest.fixture
def stand_in(monkeypatch, encoder):
    monkeypatch.setattr(app, "Namer", lambda menu, model: Namer(menu, model, encoder))


@pytest.mark.parametrize(
    "text",
    [
        'tags,lat,lng,likes\n"ice cream, Käse",41.925,-87.5,1200\n',
        "Posts\n\nHashtags;Latitude;Longitude;Like count\n#IceCream #käse;41,925;-87,5;1.200\n",
        'caption,GPS,likes\n"Pizza? No: #icecream🍦, #KÄSE! #käse","41.925, -87.5","1,200"\n',
        "tags\tlat\tlon\tlikes\n['icecream', 'käse']\t41°55′30″N\t87.5° W\t1.2K\n",
        'user,tags,lat,lon,likes\n,,deg,deg,\n,"icecream\nkäse",４１．９２５,-87.5,1200\nThe end\n',
        "tags,lat,long,likes\nicecream käse,41.925,−87.5,1200.0\n",
    ],
)
def test_a_post_reads_the_same_however_it_was_written(tmp_path, text):
    posts = read(tmp_path, text)
    assert (posts.tags, posts.tagged.toarray().tolist()) == (["icecream", "käse"], [[1, 1]])
    assert [*posts.positions_deg[0], *posts.likes] == pytest.approx([41.925, -87.5, 1200])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("tags,likes\npizza,lots\n", "row 2, column 'likes'"),
        ("tags,likes\npizza,2.5\n", "not a count"),
        ("tags,lat\npizza,41\n", "half a position"),
        ("caption\nlunch\n", "no photos and no tags"),
        ("tags\n", "no photos and no tags"),
        ("tags\n" + "pizza\n" * 6, "over 5 rows"),
    ],
)
def test_an_unclear_table_is_refused(tmp_path, monkeypatch, text, message):
    monkeypatch.setattr(collection, "LIMITS", replace(collection.LIMITS, rows=5))
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)


def test_tags_name_foods_as_pictures_would():
    tags = ["fries", "frenchfries", "taco", "brusselssprouts", "yummy", "date", "oliven", "ndole"]
    common = ["french fries", "french fries", "tacos", "brussels sprouts", "", "", "", ""]
    assert foods_named(tags, None, None) == common
    menu = Menu((MenuFood("French fries"), MenuFood("Oliven"), MenuFood("T1", looks_like="tacos")))
    model = LearnedModel(VERSION, "", "", [LearnedFood("ndole", [], 0, [])])
    own = ["French fries", "French fries", "T1", "", "", "", "Oliven", "ndole"]
    assert foods_named(tags, menu, model) == own


def test_positions_find_their_country_at_borders_and_on_shores():
    places = {
        (48.58, 7.74): ("France", "Europe"),  # Strasbourg
        (48.57, 7.85): ("Germany", "Europe"),  # across the Rhine
        (-29.31, 27.52): ("Lesotho", "Africa"),
        (1.283, 103.86): ("Singapore", "Asia"),
        (45.434, 12.339): ("Italy", "Europe"),  # Venice
        (40.689, -74.045): ("United States of America", "North America"),  # Liberty Island
        (-20.16, 57.5): ("Mauritius", "Africa"),
        (-16.8, -179.99): ("Fiji", "Oceania"),
    }
    found = [countries()[at] for at in locate(np.array(list(places)))]
    assert [(each.name, each.continent) for each in found] == list(places.values())
    lost = locate(np.array([(30, -40), (0, 0), (91, 5), (5, np.inf), (np.nan, 5)]))
    assert lost.tolist() == [AT_SEA, IMPOSSIBLE, IMPOSSIBLE, IMPOSSIBLE, MISSING]


@pytest.mark.parametrize(
    ("n", "p", "q", "r"),
    [
        *[(600, 0.02, 0.02, r) for r in (0, 0.1, 0.5, 0.9)],
        *[(600, 0.03, q, 0) for q in (0.1, 0.14, 0.2, 0.3)],
        (40, 0.3, 0.3, 0.5),
        (600, 0.3, 0.3, -0.4),
        (5000, 0.01, 0.05, 0.4),
    ],
)
def test_the_interval_of_a_correlation_holds_the_truth(n, p, q, r):
    both = p * q + r * np.sqrt(p * q * (1 - p) * (1 - q))
    chances = [both, p - both, q - both, 1 - p - q + both]
    a, b, c, _ = np.random.default_rng(0).multinomial(n, chances, 4000).T
    _, low, high = estimates.correlations(a, a + b, a + c, n)
    assert np.mean((low <= r) & (r <= high)) > 0.93
    assert np.nanmedian(high - low) < 14 / np.sqrt(n)


def test_the_intervals_of_a_share_and_a_median_are_the_textbook_ones():
    wilson = binomtest(3, 20).proportion_ci(method="wilson")
    assert np.ravel(estimates.shares(np.array([3]), 20)) == pytest.approx([0.15, *wilson])
    assert estimates.median(np.arange(1, 101)) == (50.5, 40, 61)
    assert estimates.median(np.arange(1, 7)) == (3.5, 1, 6)
    assert estimates.median(np.arange(1, 6)) == (3, None, None)


def test_tags_alone_give_rankings_pairs_and_likes(tmp_path):
    rows = [("pizza beer food", *ROME, 10)] * 8 + [("sushi food", *ROME, "")] * 2
    rows += [("nigiri sushi food", *TOKYO, 30)] * 6
    rows += [("pizza food", *place, 10) for place in [("", ""), (200, 5), ("?", 5), (30, -40)]]
    found = survey(write(tmp_path / "t.csv", "tags lat lon likes", rows), tmp_path / "out")
    assert "goes by the tags" in found["said"]
    lost = [found["counts"][f"position_{why}"] for why in ("missing", "impossible", "at_sea")]
    assert lost == [1, 2, 1]
    ranked = found["foods"].set_index(["region", "food"])[["rank", "posts", "of_posts"]]
    assert ranked.loc["World", "pizza"].tolist() == [1, 12, 20]
    assert ranked.loc["Europe"].values.tolist() == [[1, 8, 10], [1, 8, 10], [3, 2, 10]]
    assert ranked.loc["Japan", "sushi"].tolist() == [1, 6, 6]
    pairs = found["pairs"].set_index(["region", "first", "second"])
    assert pairs.r["World", "pizza", "beer"] == pytest.approx(2 / 3)
    assert pairs.r["Italy", "beer", "pizza"] == 1
    assert pairs.loc["World", "pizza", "#food"][["r", "low", "high"]].isna().all()
    assert found["likes"].set_index("food").loc["sushi"].tolist() == ["tags", 6, 30, 30, 30, 30]
    with pytest.raises(InputError, match="already holds"):
        survey(tmp_path / "t.csv", tmp_path / "out")


def test_no_name_and_no_position_is_written(tmp_path):
    caption = "#pizza #brunch #erica_eats #bobthecook with @Bob.the.cook"
    rows = [("Erica_Eats", f"{caption} #ericaskitchen", *ROME)] * 6
    rows += [("zoltan77", caption, *ROME)] * 5 + [("", "#annasbirthday", *ROME)] * 4
    found = survey(write(tmp_path / "t.csv", "Username caption lat lon", rows), tmp_path / "out")
    assert list(found["tags"].tag) == ["#brunch", "#pizza"]
    assert (found["counts"]["tags_personal"], found["counts"]["tags_rare"]) == (3, 1)
    written = everything_in(tmp_path / "out").lower()
    for secret in ("ericaeats", "erica_", "ericask", "zoltan", "thecook", "41.902", "12.496"):
        assert secret not in written


@pytest.mark.parametrize("heading", ["shop", "user"])
def test_a_handle_is_withheld_when_nobody_is_known_to_have_written_it(tmp_path, heading):
    rows = [("#pizza #brunch #erica_eats", "")] * 6 + [("#sushi", "ann"), ("#sushi", "bo")]
    found = survey(write(tmp_path / "t.csv", f"tags {heading}", rows), tmp_path / "out")
    assert set(found["tags"].tag) == {"#brunch", "#pizza", "#sushi"}
    assert "ericaeats" not in everything_in(tmp_path / "out") + found["said"]


@pytest.mark.usefixtures("stand_in")
def test_pictures_overrule_tags_and_show_two_foods(tmp_path):
    kinds = [(PIZZA, BROCCOLI, "pizza")] * 6 + [(PIZZA, PIZZA, "pizza")] * 2
    kinds += [(BROCCOLI, BROCCOLI, "pizza")] * 2 + [(DOG, DOG, "pizza")] * 6
    kinds += [(BROCCOLI, BROCCOLI, "green")] * 6
    rows = [(photo(tmp_path / f"{n}.png", *kind[:2]), kind[2]) for n, kind in enumerate(kinds)]
    rows += [("gone.jpg", "pizza"), ("", "pizza"), ("https://example.invalid/a.jpg", "pizza")]
    found = survey(write(tmp_path / "t.csv", "photo tags", rows), tmp_path / "out")
    fates = ("of_food", "not_food", "unreadable", "missing", "on_web", "agrees_with_tag")
    assert [found["counts"][f"photo_{fate}"] for fate in fates] == [16, 6, 1, 1, 1, 8]
    seen = found["foods"].query("source == 'pictures'")[["food", "posts", "of_posts"]]
    assert seen.values.tolist() == [["broccoli", 14, 16], ["pizza", 8, 16]]
    assert found["pairs"].query("first == 'broccoli' and second == 'pizza'").both_posts.item() == 6
    tags = found["tags"].set_index("tag")
    assert tags.loc["#pizza", ["photos", "food_share", "agreement"]].tolist() == [16, 10 / 16, 0.5]
    assert np.isnan(tags.agreement["#green"])
    assert tags.visualness["#green"] > 0.6


@pytest.mark.usefixtures("stand_in")
def test_a_folder_of_diaries_is_placed_by_exif_and_names_nobody(tmp_path):
    diaries = tmp_path / "diaries"
    photo(diaries / "Annabel" / "a.JPG", PIZZA, PIZZA, CORDOBA)
    photo(diaries / "Annabel" / "day 2" / "b.jpg", BROCCOLI, BROCCOLI, TOKYO)
    photo(diaries / "Annabel.png", PIZZA, PIZZA)
    (diaries / "Annabel's lunch.jpg").write_text("cut short")
    (diaries / "notes.txt").write_text("no post")
    menu = write(tmp_path / "menu.csv", "name looks_like", [("=Margherita", "pizza")])
    found = survey(diaries, tmp_path / "out", "--menu", menu)
    assert found["foods"].query("level == 'country'")[["region", "food"]].values.tolist() == [
        ["Argentina", "'=Margherita"]
    ]
    assert list(found["regions"].query("level == 'country'").code) == ["ARG", "JPN"]
    assert (found["counts"]["posts"], found["counts"]["photo_unreadable"]) == (4, 1)
    assert "Annabel" not in everything_in(tmp_path / "out")


@pytest.mark.usefixtures("stand_in")
def test_photos_with_no_food_give_empty_tables(tmp_path):
    photo(tmp_path / "pets" / "a.png", DOG, DOG)
    found = survey(tmp_path / "pets", tmp_path / "out")
    assert found["foods"].empty and found["counts"]["photo_not_food"] == 1


def test_the_page_draws_with_no_network_and_keeps_names_as_text(tmp_path):
    if not (binary := shutil.which("chromium")):
        pytest.skip("needs Chromium")
    name = "<b>pie</b></script>"
    menu = write(tmp_path / "m.csv", "name looks_like", [(name, "pizza"), ("sushi", "")])
    rows = [("pizza", *ROME)] * 7 + [("sushi", *TOKYO)] * 6
    survey(write(tmp_path / "t.csv", "tags lat lon", rows), tmp_path / "out", "--menu", menu)
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        page, faults = playwright.chromium.launch(executable_path=binary).new_page(offline=True), []
        page.set_default_timeout(120_000)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("requestfailed", lambda request: faults.append(request.url))
        page.goto((tmp_path / "out" / app.PAGE).as_uri())
        page.wait_for_selector("body[data-drawn='3']")
        assert page.locator("[data-plot=map] .js-fill").count() > 150
        assert {name, "sushi"} < set(page.locator(".legendtext").all_text_contents())
        assert "-1.00" in page.locator("[data-plot=matrix] .plot").text_content()
        page.select_option("#region", label="Japan")
        page.wait_for_selector("[data-plot=ranking] .gtitle:has-text('Japan: 6 posts')")
        assert page.locator("[data-plot=ranking] .ytick").all_text_contents() == ["sushi "]
    assert not faults


@pytest.mark.skipif(not (REAL / "posts.csv").exists(), reason="needs the real posts")
def test_the_correlations_of_real_posts_are_those_of_pandas(tmp_path):
    found = survey(REAL / "posts.csv", tmp_path / "out")
    has = pd.read_csv(REAL / "posts.csv").tags.str.replace(r"[ _]", "", regex=True)
    has = has.str.get_dummies(",").add_prefix("#")
    for food, tags in found["tags"].groupby("food").tag:
        has = pd.concat([has, has[list(tags)].max(axis=1).rename(food)], axis=1)
    pairs = found["pairs"]
    expected = has[sorted({*pairs["first"], *pairs.second})].corr().stack()
    assert len(pairs) > 10_000 and "United States of America" in set(pairs.region)
    wanted = expected[list(zip(pairs["first"], pairs.second, strict=True))]
    np.testing.assert_allclose(pairs.r, wanted, atol=1e-9)


@pytest.mark.skipif(not (REAL / "food-101").exists(), reason="needs the real photos")
def test_pictures_find_planted_tastes_and_a_pairing_better_than_noisy_tags(tmp_path):
    """Each country has a favourite, and most sushi is served beside a pizza."""
    from skimage import data

    foods, rng = ["pizza", "sushi", "steak"], np.random.default_rng(0)
    files = {(food,): sorted((REAL / "food-101").rglob(f"{food}/*.jpg"))[8:14] for food in foods}
    files["pizza", "sushi"], files[()] = [], []
    for n, halves in enumerate(zip(files["pizza",], files["sushi",], strict=True)):
        both = np.hstack([Image.open(path).convert("RGB").resize((224, 224)) for path in halves])
        Image.fromarray(both).save(path := tmp_path / f"both-{n}.png")
        files["pizza", "sushi"].append(path)
    for name in ("astronaut", "chelsea", "rocket"):
        Image.fromarray(getattr(data, name)()).save(path := tmp_path / f"{name}.png")
        files[()].append(path)
    tastes = {  # pizza, sushi, steak, pizza beside sushi, no food
        ("Italy", ROME): [0.35, 0.02, 0.2, 0.28, 0.15],
        ("Japan", TOKYO): [0.02, 0.2, 0.2, 0.43, 0.15],
        ("Argentina", CORDOBA): [0.03, 0.02, 0.7, 0.1, 0.15],
    }
    rows, truth = [], []
    for (country, position), chances in tastes.items():
        for kind in rng.choice(len(files), 300, p=chances):
            shown, paths = list(files.items())[kind]
            tags = [
                food if rng.random() < 0.5 else rng.choice(foods) for food in shown or foods[:1]
            ]
            rows.append((rng.choice(paths), " ".join([*tags, "yummy"]), *position))
            truth += [{"region": country} | {food: food in shown for food in foods}] * bool(shown)
    others = ["hamburger", "salad", "pasta", "tacos", "soup", "cake", "rice"]
    menu = write(tmp_path / "menu.csv", "name", [[name] for name in foods + others])
    table = write(tmp_path / "t.csv", "photo tags lat lon", rows)
    truth = pd.DataFrame(truth)
    true_shares, true_r = truth.groupby("region").mean().stack(), truth.pizza.corr(truth.sushi)

    for out, options in {"built-in": [], "menu": ["--menu", menu]}.items():
        found = survey(table, tmp_path / out, *options)
        assert found["counts"]["photo_of_food"] == len(truth)
        shares = found["foods"].set_index(["source", "region", "food"]).share.to_dict()
        errors = {
            by: np.mean([abs(shares.get((by, *of), 0) - true) for of, true in true_shares.items()])
            for by in ("pictures", "tags")
        }
        pairs = found["pairs"].query("level == 'world' and first in @foods and second in @foods")
        best = pairs.sort_values("r").groupby("source").last()
        print(f"{out}: shares off by {errors}; r {best.r.to_dict()} for {true_r}")
        assert errors["pictures"] < errors["tags"]
        assert {best["first"]["pictures"], best.second["pictures"]} == {"pizza", "sushi"}
        assert best.low["pictures"] > max(0, best.high["tags"])
        assert abs(best.r["pictures"] - true_r) < abs(best.r["tags"] - true_r)
    # It takes the menu to rank two close foods: the built-in list leaves more sushi unnamed.
    firsts = found["foods"].query("source == 'pictures' and level == 'country' and rank == 1")
    favourites = {"Italy": "pizza", "Japan": "sushi", "Argentina": "steak"}
    assert dict(firsts[["region", "food"]].values) == favourites
