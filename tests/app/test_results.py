"""`report`, `correct`, `validate` and `export`, on the written-out meal in lunch/."""

import csv
import json
import re
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import mealscope
import pytest
from click.testing import CliRunner
from mealscope.app.cli.main import cli
from mealscope.app.results.analysis import Additions, corrected_names
from mealscope.app.results.derived import write_results
from mealscope.app.results.revision import revise_session
from mealscope.app.session import load_session
from mealscope.files.errors import InputError
from mealscope.viz.words import weight_and_energy
from openpyxl import load_workbook
from pympi import Eaf

HERE = Path(__file__).parent
WEIGHED = HERE.parents[2] / "shared/real/weighed-bites"
CORRECTIONS = HERE / "additions-v1/corrections.json"
MENU = "name,density,kcal,protein\nrice,0.8,130,3\n<b>Käse</b>,1,400,25\n=1+1,0.5,50,1\n"


@pytest.fixture(autouse=True)
def lunch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return shutil.copytree(HERE / "lunch", Path("lunch"))


def run(*words):
    result = CliRunner().invoke(cli, list(map(str, words)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


def file(name, text):
    Path(name).write_text(text, encoding="utf-8")
    return name


def rows(path):
    return list(csv.DictReader(Path(path).read_text("utf-8-sig").splitlines()))


def column(path, name):
    return [float(row[name]) if row[name] else None for row in rows(path)]


def summary(folder="lunch"):
    return json.loads(Path(folder, "summary.json").read_bytes())


def test_bites_are_rows_and_unseen_food_counts_in_totals_only():
    found = write_results("lunch")
    assert column("lunch/bites.csv", "volume_ml") == [12, 10, 8, 6, 9, 9, 7, 4]
    assert column("lunch/intake.csv", "total_ml") == [12, 22, 30, 36, 45, 54, 69, 76, 80]
    assert column("lunch/intake.csv", "eaten_ml") == [12, 22, 8, 6, 31, 40, 55, 15, 10]
    assert (found["bites"], found["eaten_ml"], found["eaten_g"]) == (8, 80, None)
    assert found["eaten_high_ml"] == pytest.approx(80 + 1.96 * 3**0.5, abs=1e-3)
    assert found == summary()


def test_each_food_shows_its_whole_balance():
    write_results("lunch")
    accounts = ["served", "added", "eaten", "left", "in_hand", "discarded", "unexplained"]
    found = list(zip(*(column("lunch/foods.csv", f"{each}_ml") for each in accounts), strict=True))
    assert found == [
        (200, 40, 55, 185, 0, 0, 0),
        (100, 0, 15, 83, 0, 0, 2),
        (80, 0, 10, 50, 15, 5, 0),
    ]
    foods = [(row["name"], row["mixed_with"]) for row in rows("lunch/foods.csv")]
    assert foods == [("rice", "2"), ("<b>Käse</b>", "1"), ("'=1+1", "")]


def test_the_quality_of_the_measurement_is_reported():
    found = write_results("lunch")
    names = ["seen_share", "unexplained_ml", "unobserved_ml", "flagged_bites", "shared_bites"]
    assert [found[name] for name in names] == [0.9, 2, 15, 1, 2]
    assert found["markers"] == [{"time_s": 40, "text": "water"}]
    measured, share = column("lunch/bites.csv", "volume_high_ml")[3:5]
    assert share - 9 > 5 * (measured - 6)


def test_a_crash_and_an_empty_table_are_said(lunch):
    lines = (lunch / "events.jsonl").read_bytes().splitlines(keepends=True)
    (lunch / "events.jsonl").write_bytes(b"".join(lines[:12])[:-9])
    assert "did not end cleanly" in run("report", lunch)
    assert summary()["bites"] == 2
    (lunch / "events.jsonl").write_bytes(lines[0] + lines[-1])
    assert "No dish was seen" in run("report", lunch)
    assert (summary()["dish_seen"], summary()["eaten_ml"], rows("lunch/foods.csv")) == (
        False,
        None,
        [],
    )


def test_dishes_and_diners_have_their_own_measures():
    run("report", "lunch", "--diner", "1=Ann", "--diner", "2=Bo")
    run("report", "lunch", "--pause", "20")
    assert column("lunch/dishes.csv", "eaten_ml") == [70, 10]
    assert [(r["diner"], r["bites"]) for r in rows("lunch/diners.csv")] == [
        ("Ann", "6"),
        ("Bo", "2"),
    ]
    with pytest.raises(InputError, match="no dish 3"):
        run("report", "lunch", "--diner", "3=Cy")


def test_writing_results_loads_no_heavy_library():
    script = "import sys, mealscope.app.results.derived as r; r.write_results('lunch')"
    script += "; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"pandas", "scipy.stats", "dask", "matplotlib", "plotly", "torch"} & set(loaded)


def test_a_menu_gives_grams_and_energy():
    run("report", "lunch", "--menu", file("menu.csv", MENU))
    found = write_results("lunch")  # from the copy in the session
    assert (found["eaten_g"], found["eaten_kcal"]) == pytest.approx((64, 57.2 + 60 + 2.5))
    assert (found["kcal_per_min"], found["eaten_protein_g"]) == pytest.approx((119.7, 5.12))
    assert found["eaten_fat_g"] is None
    assert column("lunch/bites.csv", "kcal")[0] == pytest.approx(12.48)
    # The density's 10% does not average out over the bites of rice.
    reach_g = 1.96 * (4.4**2 + 0.8**2 * 2) ** 0.5
    assert column("lunch/foods.csv", "eaten_high_g")[0] == pytest.approx(44 + reach_g, abs=1e-3)


def test_the_terminal_gives_grams_or_the_foods_that_have_none():
    run("report", "lunch", "--menu", file("menu.csv", MENU))
    assert re.fullmatch(r".* 64 g \(\d+ to \d+\) and 120 kcal .*", weight_and_energy(summary()))
    unbounded = {"eaten_g": 0.0, "eaten_low_g": None, "eaten_kcal": 0.0, "eaten_low_kcal": None}
    assert weight_and_energy(summary() | unbounded) == ""
    run("report", "lunch", "--menu", file("menu.csv", "name,density\nrice,0.8\n"))
    assert "No grams for <b>Käse</b>, =1+1, so" in weight_and_energy(summary())


def test_a_total_that_would_leave_a_food_out_is_empty():
    run("report", "lunch", "--weights", file("w.csv", "Food;Density (g/mL)\nRice;0,8\n"))
    assert column("lunch/foods.csv", "eaten_g") == [44, None, None]
    assert summary()["eaten_g"] is None
    assert "every food" in summary()["empty"]["eaten_g"]


@pytest.mark.parametrize(
    ("weights", "grams"),
    [
        ("food,before,after,added_g\nrice,150,136,30\n2,100,82,\nFood 3,50,45,\n", [44, 18, 5]),
        ("before_g,after_g\n700,660\n", [27.5, 7.5, 5]),
        ("dish,eaten_g\n1,35\n2,9\n", [27.5, 7.5, 9]),
    ],
)
def test_grams_add_up_to_the_scale(weights, grams):
    run("report", "lunch", "--weights", file("w.csv", weights))
    assert column("lunch/foods.csv", "eaten_g") == pytest.approx(grams)
    assert (summary()["eaten_g"], summary()["eaten_low_g"]) == (pytest.approx(sum(grams)), None)


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ("food,before,after\nbeans,9,1\n", "row 2, column 'food': there is no food 'beans'"),
        ("food,before,after\nrice,10,90\n", "row 2, column 'after': it is above"),
        ("food,before,after\nrice,90,\n", "both weights"),
        ("food,eaten_g\nrice,9\ntotal,20\n", "row 2 covers 'rice' too"),
    ],
)
def test_weights_that_are_refused_change_nothing(lunch, weights, message):
    with pytest.raises(InputError, match=message):
        run("report", lunch, "--weights", file("w.csv", weights))
    assert len(list(lunch.iterdir())) == 2


def test_corrections_change_every_output_but_not_the_log(lunch):
    assert "corrected" in run("correct", lunch, CORRECTIONS)
    assert column("lunch/bites.csv", "time_s") == [9, 14, 22, 36, 38, 60, 70, 80]
    foods = [(r["name"], r["served_ml"], r["eaten_ml"]) for r in rows("lunch/foods.csv")]
    assert foods == [("rice", "200.0", "55.0"), ("cheese", "180.0", "24.0")]
    assert column("lunch/foods.csv", "unexplained_ml") == [0, 8]
    for table in ("foods", "bites", "intake", "dishes"):
        assert set(column(f"lunch/{table}.csv", "corrected")) == {1}
    assert "Corrected by a person" in (lunch / "report.html").read_text("utf-8")
    assert (lunch / "events.jsonl").read_bytes() == (HERE / "lunch/events.jsonl").read_bytes()
    assert write_results(lunch)["corrections"] == 6
    assert corrected_names(load_session(lunch)) == {2: "cheese"}


def test_the_first_format_of_additions_still_opens(lunch):
    shutil.copytree(HERE / "additions-v1", lunch, dirs_exist_ok=True)
    found = write_results(lunch)
    assert (found["eaten_g"], found["pause_s"], found["diners"][0]["diner"]) == (68, 20, "Ann")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ({"edits": [{"edit": "delete", "bite_id": 5}]}, "Correction 1 .* no bite 5"),
        ({"edits": [{"edit": "delete", "bite_id": 1}]}, "older report"),
        ({"edits": [{"edit": "retime", "bite_id": 1, "time_s": 950}]}, "after the end, at 100 s"),
        ({"edits": [{"edit": "eat"}]}, "Cannot read"),
        ({"edits": [], "log": "0" * 64}, "another session"),
        ({"edits": [], "format_version": 2}, "format_version"),
    ],
)
def test_corrections_that_are_refused_lose_none(lunch, content, message):
    run("correct", lunch, CORRECTIONS)
    with pytest.raises(InputError, match=message):
        run("correct", lunch, file("c.json", json.dumps({"format_version": 1} | content)))
    assert write_results(lunch, report=False)["corrections"] == 6


@pytest.mark.skipif(not WEIGHED.exists(), reason="the real meals in ../shared are absent")
def test_the_real_meals_keep_their_bites_and_grams():
    tables = sorted(WEIGHED.glob("*.csv"))
    assert len(tables) == 7
    for table in tables:
        run("report", table, "--out", table.stem)
        grams, found = column(table, "grams"), summary(table.stem)
        assert (found["bites"], found["eaten_g"]) == (len(grams), sum(filter(None, grams)))
        assert found["logistic_r2_g"] > 0.9


@pytest.mark.parametrize(
    "table",
    [
        "start_s,end_s,grams\n30,32,10\n60,63,\n90,91,5.5\n",
        "My meal\n\nTime;Food;Weight (g)\n1:30;Rice;5,5\n0:30;rice;10\n1:00;peas;NA\n",
        "id,Bite,Time,CumulativeGrams,BiteGrams\na,1,0.5,10,10\na,2,1,10,\na,3,1.5,15.5,5.5\n",
    ],
)
def test_any_bite_table_gives_the_same_measures(table):
    assert "No size for 1 of 3 bites" in run("report", file("t.csv", table), "--out", "out")
    assert [summary("out")[n] for n in ("bites", "eaten_g", "duration_s")] == [3, 15.5, 60]
    with pytest.raises(InputError, match="already holds"):
        run("report", "t.csv", "--out", "out")


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("time_s,grams\n1,5\n,5\n", "row 3, column 'time_s': it is empty"),
        ("time_s,grams\n1,-5\n", "row 2, column 'grams': -5 is below 0"),
        ("participant,time_s\nP1,1\nP2,1\n", "row 3, column 'participant': another meal"),
        ("time\n0.1\n0.3\n0.4\n0.6\n0.9\n", "minutes"),
        ("time\n00:15:00\n00:32:00\n00:41:00\n01:05:00\n01:20:00\n", "whole minute"),
        ("time_s,weight\n1,450\n2,449\n3,441\n", "scale's readings"),
    ],
)
def test_a_table_that_would_mislead_is_refused(table, message):
    with pytest.raises(InputError, match=message):
        run("report", file("t.csv", table), "--out", "out")
    assert not Path("out").exists()


def test_weights_that_a_table_has_no_use_for_are_not_dropped_in_silence():
    words = file("t.csv", "time_s,g\n1,5\n"), "--weights", file("w.csv", "eaten_g\n30\n")
    assert "were not used" in run("report", *words, "--out", "o")
    assert summary("o")["eaten_g"] == 5


def test_coded_bites_and_a_total_weight_give_a_rate_and_a_mean_bite():
    coded = file("t.csv", "time_s,behavior\n10,bite\n12,chew\n25,bite\n26,chew\n27,chew\n40,bite\n")
    run("report", coded, "--weights", file("w.csv", "before,after\n530,500\n"), "--out", "o")
    names = "eaten_g", "eaten_low_g", "g_per_min", "bite_mean_g", "bite_sd_g", "chews_per_g"
    assert [summary("o")[name] for name in names] == [30, None, 60, 10, None, 0.1]


def test_a_coders_events_drinks_and_ratings_join_a_session_and_stay():
    times_s = [10, 14, 22, 26, 36, 38, 60, 70]
    events = [f"{t - 4},bite\n{t - 3.6},chew\n{t - 3.3},chew\n{t - 2.5},swallow\n" for t in times_s]
    coded = file("coded.csv", "time_s,behavior\n" + "".join(events) + "45,sip\n46,swallow\n")
    ratings = file("r.csv", "time_min;Hunger;Fullness\nbefore;80;10\n1;50,5;\n")
    run("report", "lunch", "--events", coded, "--offset", 5, "--ratings", ratings)
    menu = file("menu.csv", MENU + "juice,,45,0\n")
    run("report", "lunch", "--menu", menu, "--drink", "water=100", "--drink", "Juice=200 g")
    found = write_results("lunch")
    names = (
        "chews",
        "chews_per_bite",
        "swallows",
        "oral_exposure_s",
        "sips",
        "drunk_g",
        "drunk_kcal",
    )
    assert [found[name] for name in names] == [16, 2, 8, 12, 1, 300, 90]
    assert (found["eaten_g"], found["chews_per_g"]) == (64, round(16 / 52, 4))
    assert column("lunch/bites.csv", "oral_exposure_s") == [1.5] * 8
    assert column("lunch/foods.csv", "chews") == [8, 4, 4]
    assert found["ratings"][2] == {"scale": "Hunger", "value": 50.5, "time_s": 60, "moment": ""}
    assert "may be near 5 s" in run("report", "lunch", "--events", coded, "--offset", 100)


def test_a_session_gives_its_corrected_tables_as_data_frames(lunch):
    run("correct", lunch, CORRECTIONS)
    tables = load_session(lunch).tables()
    assert tables["bites"].time_s.tolist() == column("lunch/bites.csv", "time_s")
    assert list(tables["foods"]) == list(rows("lunch/foods.csv")[0])
    assert (tables["meal"].eaten_ml.item(), tables["meal"].eaten_g.dtype) == (79, float)


def test_elan_reads_the_export_back():
    run("export", "lunch", "--to", "elan", "--out", "a.eaf", "--offset", "4")
    bites = sorted(Eaf("a.eaf").get_annotation_data_for_tier("bite"))
    assert len(bites) == 8
    assert bites[2:4] == [(18000, 19000, "<b>Käse</b>"), (22000, 23000, "=1+1")]
    with pytest.raises(InputError, match="exists"):
        run("export", "lunch", "--to", "elan", "--out", "a.eaf")


def test_the_sheet_for_boris_holds_text_and_says_if_it_was_corrected():
    edits = {"format_version": 1, "edits": [{"edit": "delete", "bite_id": 1}]}
    run("correct", "lunch", file("c.json", json.dumps(edits)))
    run("export", "lunch", "--to", "boris", "--out", "a.xlsx")
    header, *bites = load_workbook("a.xlsx", data_only=True).active.values
    assert header == ("time", "subject", "code", "modifier", "comment")
    assert bites[2] == (26, "P01", "bite", "=1+1", "6.0 mL; near the noise; corrected meal")


def test_bitemodelr_gets_minutes_and_grams():
    with pytest.raises(InputError, match="needs grams"):
        run("export", "lunch", "--to", "bitemodelr", "--out", "a.csv")
    run("report", "lunch", "--weights", file("w.csv", "density\n0.5\n"))
    run("export", "lunch", "--to", "bitemodelr", "--out", "a.csv")
    assert list(rows("a.csv")[0]) == ["id", "Bite", "Time", "CumulativeGrams", "BiteGrams"]
    assert column("a.csv", "CumulativeGrams") == [6, 11, 15, 18, 22.5, 27, 38, 40]
    assert column("a.csv", "Time")[-1] - column("a.csv", "Time")[0] == pytest.approx(1)


def test_validation_needs_the_offset_and_points_to_it():
    run("export", "lunch", "--to", "elan", "--out", "a.eaf", "--offset", "-100")
    said = run("validate", "lunch", "--events", "a.eaf", "--out", "wrong")
    assert "offset changed by -100.0 s" in said
    run("validate", "lunch", "--events", "a.eaf", "--offset", "-100", "--out", "right")
    assert set(column("right/detection.csv", "f1")) == {1}


def test_the_scale_is_never_compared_with_grams_taken_from_it():
    weights = file("w.csv", "before,after\n500,440\n")
    run("report", "lunch", "--weights", weights)
    assert "Give --menu or --density" in run(
        "validate", "lunch", "--weights", weights, "--out", "a"
    )
    run("validate", "lunch", "--weights", weights, "--density", "1", "--out", "b")
    assert column("b/agreement.csv", "bias") == [20]


def test_a_mistyped_dish_is_not_validated_as_an_empty_meal():
    file("coded.csv", "time_s\n26\n70\n")
    with pytest.raises(InputError, match="no dish 7"):
        run(
            "validate", file("all.csv", "session,events,dish_id\nlunch,coded.csv,7\n"), "--out", "o"
        )


def test_many_meals_are_validated_together(lunch):
    shutil.copytree(lunch, "supper")
    file("scale.csv", "start_s,end_s,grams\n4,6,11\n8,10,9\n16,18,7\n30,32,3\n54,56,\n85,86,4\n")
    table = "session;scale;offset_s;before_g;after_g\nlunch;scale.csv;5;;\nsupper;;;100;30\n"
    run("validate", file("all.csv", table), "--density", "1", "--out", "out")
    found = [(r["level"], r["n"], float(r["bias"])) for r in rows("out/agreement.csv")]
    assert found == [("bite", "3", 1), ("meal", "1", 10), ("count", "1", 2), ("duration", "1", -21)]
    inside = rows("out/detection.csv")[-1]
    assert (inside["precision"], inside["recall"]) == ("0.625", "0.8333")


def test_energy_rate_and_the_bias_of_each_condition_are_validated():
    file("coded.csv", "time_s\n10\n40\n")
    lines = ["session,participant,condition,events,weights"]
    for n, (condition, rice_g) in enumerate([("a", 44), ("b", 40), ("a", 42), ("b", 36)]):
        weights = file(f"w{n}.csv", f"food,eaten_g\nrice,{rice_g}\n2,15\n3,5\n")
        lines.append(f"lunch,P{n // 2},{condition},coded.csv,{weights}")
    found = mealscope.validate(file("all.csv", "\n".join(lines)), "out", menu=file("m.csv", MENU))
    bias = found["agreement"].set_index("level").bias
    assert bias[["meal", "energy", "rate", "duration"]].tolist() == pytest.approx(
        [3.5, 4.55, -57, 30]
    )
    by_meal = found["conditions"].query("level == 'meal'")
    assert (by_meal.bias.tolist(), by_meal.difference.iloc[1]) == ([1, 6], 5)
    assert [rows("out/pairs.csv")[-1][n] for n in ("participant", "condition")] == ["P1", "b"]
    assert re.search(
        r"coded.csv, \+0 s.*w0.csv.*rice: 0.8 \(menu\)",
        Path("out/validation.html").read_text("utf-8"),
        re.DOTALL,
    )


def test_one_coder_is_validated_against_another():
    lines = [f"{t},bite,Ann\n{t + 1},chew,Ann\n" for t in (10, 20, 30, 40)]
    lines += [f"{t},bite,Bo\n{t + 1},chew,Bo\n{t + 2},chew,Bo\n" for t in (10.5, 20, 38.5)]
    both = file("both.csv", "time_s,behavior,coder\n" + "".join(lines))
    said = run(
        "validate", both, "--first-log", "Ann", "--events", both, "--log", "Bo", "--out", "o"
    )
    assert "within 2 s: F1 0.86" in said
    assert {r["level"]: float(r["bias"]) for r in rows("o/agreement.csv")} == {
        "count": 1,
        "duration": 2,
        "chews": -2,
    }


def test_a_scales_trace_is_a_reference_and_a_meal_of_its_own():
    bites = dict(zip([10, 14, 22, 26, 36, 38, 60, 70], [12, 10, 8, 6, 9, 9, 7, 4], strict=True))
    lines = [f"{n / 4},{600 - sum(g for t, g in bites.items() if t < n / 4)}\n" for n in range(320)]
    trace = file("trace.csv", "Time (s),Weight (g)\n" + "".join(lines))
    run("validate", "lunch", "--scale", trace, "--density", 1, "--out", "out")
    assert [rows("out/agreement.csv")[0][name] for name in ("n", "bias")] == ["6", "0.0"]
    run("report", trace, "--out", "own")
    assert column("own/bites.csv", "grams") == list(bites.values())


def test_the_scale_has_a_clock_of_its_own():
    """It is one bite out, and every bite would still find a partner."""
    times_s, grams = [10, 14, 22, 26, 36, 38, 60, 70], [12, 10, 8, 6, 9, 9, 7, 4]
    coded = file("coded.csv", "time_s\n" + "".join(f"{t - 3}\n" for t in times_s))
    lines = [f"{t - 7},{g}\n" for t, g in zip(times_s, grams, strict=True)]
    both = "validate", "lunch", "--events", coded, "--offset", 3, "--density", 1
    both += "--scale", file("scale.csv", "time_s,grams\n" + "".join(lines))
    assert "changed by +4.0 s, so no bite's grams" in run(*both, "--out", "one")
    assert "bite" not in [row["level"] for row in rows("one/agreement.csv")]
    run(*both, "--scale-offset", 7, "--out", "two")
    by_bite = rows("two/agreement.csv")[0]
    assert (by_bite["level"], by_bite["n"], by_bite["icc"]) == ("bite", "6", "1.0")


def test_a_scale_with_half_of_the_bites_is_compared_with_those_alone():
    scale = file("scale.csv", "time_s,grams\n10,12\n14,10\n22,8\n26,6\n")
    said = run("validate", "lunch", "--scale", scale, "--density", 1, "--out", "out")
    assert "4 of 8 bites" in said
    assert [(r["level"], r["bias"]) for r in rows("out/agreement.csv")] == [("bite", "0.0")]


def test_a_table_of_sessions_may_give_what_was_eaten():
    run("validate", file("all.csv", "session,eaten_g\nlunch,70\n"), "--density", 1, "--out", "out")
    assert column("out/agreement.csv", "bias") == [10]


def test_last_rounds_corrections_are_not_reported_as_applied(lunch):
    run("correct", lunch, CORRECTIONS)
    with pytest.raises(InputError, match="applied before"):
        run("correct", lunch, CORRECTIONS)
    run("correct", lunch, CORRECTIONS, "--replace")


def test_two_commands_on_one_session_keep_each_others_work(lunch, monkeypatch):
    save, other = (
        Additions.save,
        threading.Thread(target=revise_session, args=(lunch, {}, {2: "Bo"})),
    )

    def save_late(*arguments):
        if not other.ident:
            other.start()
            other.join(0.5)  # it would be done by now, if it did not wait its turn
        save(*arguments)

    monkeypatch.setattr(Additions, "save", save_late)
    revise_session(lunch, {}, {1: "Ann"})
    other.join()
    assert [row["diner"] for row in rows("lunch/diners.csv")] == ["Ann", "Bo"]


def test_a_stored_menu_opens_though_it_would_now_be_refused(lunch):
    file("lunch/menu.csv", "name,density,energy,portion_g\nrice,0.8,130,200\n")
    write_results(lunch)
    assert column("lunch/foods.csv", "eaten_kcal")[0] == pytest.approx(57.2)
