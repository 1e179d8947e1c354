"""Rendered meals as plain video, through the commands."""

import csv
import json
from functools import cache
from itertools import count

import av
import cv2
import numpy as np
import pytest
import trimesh
from click.testing import CliRunner
from mealscope import Settings, Tracker
from mealscope.analysis.measures import Timing
from mealscope.app.cli.main import cli
from mealscope.app.live import meal as live
from mealscope.app.study.manifest import read_manifest
from mealscope.app.study.meal import process
from mealscope.app.study.plan import Plan
from mealscope.scene.dishes.profiles import Profile, glaze_of, save_profile
from mealscope.sim.video import PLATE_MM, film
from mealscope.stream import webcam
from mealscope.stream.video import write_video

SIZE, FPS, SWEEP_S = (640, 360), 6, 8.5


@cache
def shot(**way):
    filmed = film(3, bites=2, size=SIZE, fps=FPS, **way)
    return filmed.meal.truth, list(filmed)


def on_a_stand():
    return shot(sweep_s=0)


def circled():
    return shot(sweep_s=SWEEP_S, circling=True, degrees_a_second=24)


def mealscope(*words):
    result = CliRunner().invoke(cli, list(map(str, words)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


def replay(folder, frames, *options):
    write_video(frames, folder / "meal.mp4", FPS)
    mealscope("replay", folder / "meal.mp4", "--out", folder / "out", "--no-view", *options)
    return results(folder / "out")


def results(out):
    foods, bites = (
        list(csv.DictReader((out / name).read_text("utf-8-sig").splitlines()))
        if (out / name).exists()
        else []
        for name in ("foods.csv", "bites.csv")
    )
    return json.loads((out / "summary.json").read_text()), foods, bites


def total(rows, column):
    return sum(float(row[column]) for row in rows)


def assert_timed(bites, truth):
    assert len(bites) == len(truth.bites)
    for bite, true in zip(bites, truth.bites, strict=True):
        assert true.start_s - 1 < float(bite["time_s"]) < true.end_s + 1
    assert bites[0]["food_id"] != bites[1]["food_id"]


def test_a_camera_that_goes_round_measures_what_is_served_and_each_bite(tmp_path):
    truth, frames = circled()
    summary, foods, bites = replay(tmp_path, frames, "--plate-mm", PLATE_MM)
    assert len(foods) == 3
    assert total(foods, "served_ml") == pytest.approx(truth.served_ml, rel=0.08)
    assert_timed(bites, truth)
    assert (
        summary["eaten_low_ml"] < truth.eaten_ml < summary["eaten_high_ml"] < 1.5 * truth.eaten_ml
    )
    assert summary["review"] == []


def test_from_a_stand_bites_are_timed_and_their_sizes_are_called_guesses(tmp_path):
    truth, frames = on_a_stand()
    summary, foods, bites = replay(tmp_path, frames, "--plate-mm", PLATE_MM)
    assert_timed(bites, truth)
    assert total(foods, "served_low_ml") < truth.served_ml < total(foods, "served_high_ml")
    assert summary["eaten_low_ml"] < truth.eaten_ml < summary["eaten_high_ml"]
    assert all("one view" in each["doubt"] for each in foods)
    assert "one view" in " ".join(summary["review"])


def test_with_no_scale_there_are_bites_and_no_volumes_until_there_are_weights(tmp_path):
    truth, frames = on_a_stand()
    summary, foods, bites = replay(tmp_path, frames)
    assert_timed(bites, truth)
    assert summary["eaten_ml"] is None and "--plate-mm" in " ".join(summary["review"])
    assert not any(row["served_ml"] for row in foods) and not any(row["volume_ml"] for row in bites)

    assert summary["switches"] == 1

    (tmp_path / "weights.csv").write_text("dish_id,before_g,after_g\n1,500,480\n")
    mealscope("report", tmp_path / "out", "--weights", tmp_path / "weights.csv")
    summary, _, bites = results(tmp_path / "out")
    assert summary["eaten_g"] == 20 == total(bites, "grams")


def test_a_scanned_dish_gives_the_scale(tmp_path):
    frames = on_a_stand()[1][:FPS]
    glaze = glaze_of(np.full((1, 3), 215))
    radius_m = PLATE_MM / 2000
    save_profile(Profile("plate", radius_m, radius_m, glaze, np.zeros((160, 160))), tmp_path)

    def served_ml(settings):
        with Tracker(settings) as tracker:
            for frame in frames:
                tracker.step(frame)
            tracker.finish()
        return sum(each.volume.ml for each in tracker.ledger.foods.values())

    by_its_size = served_ml(Settings(plate_mm=PLATE_MM))
    assert served_ml(Settings(profiles=str(tmp_path))) == pytest.approx(by_its_size) != 0


def test_photos_from_all_round_give_volumes_and_closed_shapes(tmp_path):
    truth, frames = circled()
    paths = [tmp_path / f"{index}.jpg" for index in range(0, round(SWEEP_S * FPS), 5)]
    for path in paths:
        cv2.imwrite(path, frames[int(path.stem)].colour[..., ::-1])
    mealscope("measure", *paths, "--plate-mm", PLATE_MM, "--no-names", "--out", tmp_path / "out")
    _, foods, _ = results(tmp_path / "out")
    assert {row["method"] for row in foods} == {"stereo"}
    assert total(foods, "served_ml") == pytest.approx(truth.served_ml, rel=0.1)
    meshes = [trimesh.load(each, process=False) for each in (tmp_path / "out").rglob("*.ply")]
    assert sum(each.volume for each in meshes) * 1e6 == pytest.approx(
        total(foods, "served_ml"), rel=0.05
    )
    labels = cv2.imread(tmp_path / "out" / "labels.png", cv2.IMREAD_UNCHANGED)
    assert set(np.unique(labels)) == {0, *(int(row["food_id"]) for row in foods)}


def test_a_clip_with_no_motion_falls_back_to_one_view_and_keeps_no_location(tmp_path):
    with av.open(path := tmp_path / "clip.mp4", "w") as container:
        container.metadata["location"] = "+48.8577+002.2950/"
        stream = container.add_stream("h264", FPS, width=SIZE[0], height=SIZE[1])
        for frame in on_a_stand()[1][:FPS]:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame.colour, "rgb24")))
        container.mux(stream.encode())
    mealscope(
        "measure", path, "--plate-mm", PLATE_MM, "--no-names", "--out", tmp_path / "out" / "a"
    )
    mealscope("replay", path, "--plate-mm", PLATE_MM, "--no-view", "--out", tmp_path / "out" / "b")
    assert {row["method"] for row in results(tmp_path / "out" / "a")[1]} == {"one view"}
    assert "did not go round" in results(tmp_path / "out" / "b")[0]["review"][0]
    assert not any(b"48.8577" in each.read_bytes() for each in (tmp_path / "out").rglob("*.*"))


def test_a_study_takes_a_videos_scale_from_its_row(tmp_path):
    write_video(on_a_stand()[1][:FPS], tmp_path / "a.mp4", FPS)
    (tmp_path / "meals.csv").write_text(f"participant,recording,plate_mm\nP1,a.mp4,{PLATE_MM}\n")
    (entry,) = read_manifest(tmp_path / "meals.csv")
    (outcome,) = process([entry], Plan(tmp_path / "out", Settings(), Timing(), None))
    assert not outcome.error and all(row["served_ml"] > 10 for row in outcome.foods)


def test_a_webcam_is_measured_live_and_not_recorded(tmp_path, monkeypatch):
    truth, frames = on_a_stand()
    clock = count()

    class Capture:
        def __init__(self, number):
            self.index, self.isOpened = -1, lambda: number == 1
            self.set = self.release = lambda *_: None

        def read(self):
            self.index += 1
            return True, frames[min(self.index, len(frames) - 1)].colour[..., ::-1]

    monkeypatch.setattr(cv2, "VideoCapture", Capture)
    monkeypatch.setattr(webcam, "perf_counter", lambda: 1 + next(clock) / FPS)
    monkeypatch.setattr(live, "BACKLOG_FRAMES", len(frames) + 1)  # they all come at once
    words = ["live", "--no-view", "--out", tmp_path / "out", "--seconds", len(frames) / FPS]
    assert "no webcam 0" in str(
        CliRunner().invoke(cli, [*map(str, words), "--webcam", "0"]).exception
    )
    mealscope(*words, "--webcam", 1, "--plate-mm", PLATE_MM)
    assert_timed(results(tmp_path / "out")[2], truth)
    assert not list((tmp_path / "out").glob("recording*"))
