"""`snap`, and the manifest that it keeps."""

import itertools
import threading
from dataclasses import replace
from functools import cache
from types import SimpleNamespace

import numpy as np
import pytest
from mealscope.app.study.manifest import read_manifest
from mealscope.app.trays.register import Register, Slot
from mealscope.app.trays.snap import Round, snap_trays
from mealscope.files.errors import InputError
from mealscope.sim.software_camera import D435, SoftwareCamera
from mealscope.sim.trays import tray_pair
from mealscope.stream.calibration import Calibration, Lens
from mealscope.stream.realsense.camera import Camera
from mealscope.stream.stills import read_still

DAY = "2026-03-04"


@cache
def frame():
    return tray_pair(3, touched=False, size=(320, 240)).before


def snap(manifest, side, labels, shown=None):
    def frames(_stop):
        for index, each in enumerate(itertools.cycle(shown or [frame()])):
            yield replace(each, time_s=index / 15, stamp_s=1000 + index / 15)

    camera = SimpleNamespace(frames=frames, calibration=SimpleNamespace(depth_unit_m=0.001))
    snap_trays(camera, Register(manifest), Round(side, "lunch", DAY), labels, (said := []).append)
    return said[1:]


def test_two_rounds_make_a_manifest_of_pairs(tmp_path):
    manifest = tmp_path / "ward.csv"
    snap(manifest, "before", ["P1\n", "=../P 2\n"])
    said = snap(manifest, "after", ["=../p 2\n", "\n", "P3\n"])
    assert "NOT SAVED" in said[1] and "no first picture" in said[2]
    entries = read_manifest(manifest)
    assert [(e.participant, len(e.pair.before), len(e.pair.after)) for e in entries] == [
        ("P1", 1, 0),
        ("=../P 2", 1, 1),
        ("P3", 0, 1),
    ]
    assert "'=../P 2" in manifest.read_text() and entries[1].path.parent.name == "ward-pictures"
    saved_m = read_still(entries[1].path).depth_m
    assert np.array_equal(
        saved_m[100:140, 140:180].round(3), frame().depth_m[100:140, 140:180].round(3)
    )


def test_a_tray_is_saved_from_the_sdks_own_pipeline(tmp_path):
    pytest.importorskip("pyrealsense2")
    lens, said, done = Lens(frame().pinhole), [], threading.Event()
    device = SoftwareCamera(Calibration(lens, lens, 0.001), 15)

    def send():
        for index in itertools.takewhile(lambda _: not done.wait(1 / 15), itertools.count()):
            if device.streaming:
                device.send(frame(), 500 + index / 15)

    (sender := threading.Thread(target=send)).start()
    try:
        camera, register = Camera(D435.serial, device.context), Register(tmp_path / "ward.csv")
        snap_trays(camera, register, Round("before", "lunch", DAY), ["P1\n"], said.append)
    finally:
        done.set()
        sender.join()
    assert said[1:] == ["P1: saved."] and not device.streaming
    saved = read_still(read_manifest(register.path)[0].pair.before[0])
    tray = np.s_[100:140, 130:190]
    assert np.nanmedian(abs(saved.depth_m - frame().depth_m)[tray]) < 0.001
    assert np.median(abs(saved.colour - 1.0 * frame().colour)[tray]) < 4


def test_a_picture_is_replaced_only_when_its_label_is_given_again(tmp_path):
    said = snap(tmp_path / "ward.csv", "before", ["P1", "P1", "P1"])
    assert ["NOT SAVED" in line for line in said] == [False, True, False]
    (entry,) = read_manifest(tmp_path / "ward.csv")
    assert entry.path == max((tmp_path / "ward-pictures").iterdir())


def test_a_tray_that_keeps_moving_is_not_saved(tmp_path):
    moved = replace(frame(), colour=np.roll(frame().colour, 20, axis=1))
    (said,) = snap(tmp_path / "ward.csv", "before", ["P1"], [frame(), moved])
    assert "kept moving" in said and not any(tmp_path.iterdir())


def test_what_people_typed_in_the_manifest_stays(tmp_path):
    manifest = tmp_path / "ward.csv"
    typed = "Ward 4\nPatient;Date;note kg;need_kcal\nMüller;04.03.2026;61,5;1800\n"
    manifest.write_bytes(typed.encode("cp1252"))
    Register(manifest).enter(Slot("müller", DAY, "lunch"), "before", tmp_path / "a.mcap")
    assert manifest.read_text("utf-8-sig").splitlines() == [
        "Ward 4;;;;;;",
        "Patient;Date;note kg;need_kcal;meal;before;after",
        "Müller;04.03.2026;61,5;1800;lunch;a.mcap;",
    ]


@pytest.mark.parametrize("typed", ["1,800", "1.800", "1 800 kcal", "1800,0"])
def test_a_need_may_have_a_mark_for_thousands(typed, tmp_path):
    (manifest := tmp_path / "ward.csv").write_text(f'patient,after,need_kcal\nP1,a.jpg,"{typed}"')
    assert read_manifest(manifest)[0].needs["need_kcal"] == 1800


@pytest.mark.parametrize(
    ("typed", "days"),
    [
        (["03/04/2026", "13/04/2026", "2026-04-03"], ["2026-04-03", "2026-04-13", "2026-04-03"]),
        (["03/04/2026", "3/14/2026", "4 Mar 2026"], ["2026-03-04", "2026-03-14", "2026-03-04"]),
        (["03/04/2026", "3/4/26", "Monday"], ["03/04/2026", "03/04/2026", "Monday"]),
        (["46085", "2026-03-04", "1"], ["2026-03-04", "2026-03-04", "1"]),
        (["03/04/2026", "2026-04-03"], None),
    ],
)
def test_a_day_is_one_day_however_it_is_spelled(typed, days, tmp_path):
    lines = [f"P1,{day},{index}.jpg" for index, day in enumerate(typed)]
    (manifest := tmp_path / "ward.csv").write_text("\n".join(["patient,day,after", *lines]))
    if days:
        assert [entry.day for entry in read_manifest(manifest)] == days
    else:
        with pytest.raises(InputError, match="may be 2026-04-03 or 2026-03-04"):
            read_manifest(manifest)
