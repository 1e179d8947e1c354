"""Each kind of still gives a frame with its colour on its depth."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from mealscope.files.errors import InputError
from mealscope.stream.calibration import Calibration, Lens, rigid
from mealscope.stream.frame import LIDAR, STEREO, Frame, Pinhole
from mealscope.stream.stills import read_still
from mealscope.stream.tum import write_tum
from PIL import ExifTags, Image
from scipy.spatial.transform import Rotation

WIDE, NARROW = Pinhole(424, 240, 215, 215, 214, 117), Pinhole(424, 240, 305, 305, 207, 124)


def save_snapshot(folder, rig, units, colour, name="meal"):
    units.tofile(folder / f"{name}_Depth.raw")
    for kind, lens in (("Depth", rig.depth.pinhole), ("Color", rig.colour.pinhole)):
        cv2.imwrite(str(folder / f"{name}_{kind}.png"), colour[..., ::-1])
        (folder / f"{name}_{kind}_metadata.csv").write_text(
            f"Frame Info: \nType,{kind}\nResolution x,{lens.width}\nResolution y,{lens.height}\n\n"
            f"Intrinsic:,\nFx,{lens.fx}\nFy,{lens.fy}\nPPx,{lens.cx}\nPPy,{lens.cy}\n",
            newline="\r\n",
        )


def red(colour):
    return colour[..., 0] > 3 * colour[..., 1].astype(int)


@pytest.mark.parametrize(("lens", "baseline_m"), [(NARROW, 0.015), (WIDE, -0.059), (WIDE, 0)])
def test_a_snapshots_colour_is_put_on_its_food(shoot, tmp_path, lens, baseline_m):
    turn = Rotation.from_rotvec(np.array([0.005, -0.011, 0]) * bool(baseline_m)).as_matrix()
    rig = Calibration(Lens(WIDE), Lens(lens), 0.001, rigid(turn, np.array([baseline_m, 0, 0])))
    units, colour = shoot(rig)
    save_snapshot(tmp_path, rig, units, colour)
    frame = read_still(tmp_path)
    assert frame.pinhole == WIDE and np.allclose(frame.depth_m, units / 1000)
    found, true = red(frame.colour), red(shoot(Calibration(rig.depth, rig.depth, 0.001))[1])
    assert (found & true).sum() > 0.85 * (found | true).sum()


def test_a_snapshot_by_any_of_its_files_and_what_it_may_lack(tmp_path):
    rig = Calibration(Lens(WIDE), Lens(WIDE), 0.001)
    colour = np.full((240, 424, 3), 99, np.uint8)
    save_snapshot(tmp_path, rig, np.full((240, 424), 500, "u2"), colour)
    save_snapshot(tmp_path, rig, np.full((240, 424), 2000, "u2"), colour, "d405")
    for names in (["meal_Depth.raw"], ["meal_Color.png"], ["meal_Color.png", "meal_Depth.png"]):
        assert read_still(*(tmp_path / name for name in names)).depth_m[9, 9] == pytest.approx(0.5)
    close = tmp_path / "d405_Depth.raw"
    assert read_still(close, depth_scale=10_000).depth_m[9, 9] == pytest.approx(0.2)
    (tmp_path / "meal_Depth.raw").write_bytes(b"cut")
    for path, cause in ((close, "D405"), (tmp_path, "2 snap"), (tmp_path / "meal_Color.png", "16")):
        with pytest.raises(InputError, match=cause):
            read_still(path)


@pytest.mark.parametrize("sideways", [False, True])
def test_small_depth_is_enlarged_with_sharp_edges_and_the_same_volume(tmp_path, sideways):
    inside = cv2.circle(np.zeros((1440, 1920), np.float32), (900, 700), 200, 1, -1)
    colour = np.where(inside[..., None], (200, 60, 40), (230, 230, 230)).astype(np.uint8)
    small = cv2.GaussianBlur(
        cv2.resize(inside, (256, 192), interpolation=cv2.INTER_AREA), (0, 0), 1.2
    )
    cv2.imwrite(str(tmp_path / "d.png"), np.rint(400 - 20 * small).astype(np.uint16))
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6 if sideways else 1
    Image.fromarray(np.rot90(colour, sideways)).save(tmp_path / "c.jpg", exif=exif, quality=95)
    frame = read_still(tmp_path / "c.jpg", tmp_path / "d.png", 1450)
    assert frame.pinhole == Pinhole(960, 720, 725, 725, 479.5, 359.5) and frame.errors == LIDAR
    share, true = (0.4 - frame.depth_m) / 0.02, cv2.resize(inside, (960, 720))
    assert share.sum() == pytest.approx(true.sum(), rel=0.005)
    assert np.abs(share - true).sum() < 0.4 * np.abs(cv2.resize(small, (960, 720)) - true).sum()


def test_a_pair_of_one_size_is_unchanged_and_one_of_two_shapes_is_refused(tmp_path):
    cv2.imwrite(str(tmp_path / "d.png"), np.full((48, 64), 500, np.uint16))
    cv2.imwrite(str(tmp_path / "c.png"), np.full((48, 64, 3), 99, np.uint8))
    frame = read_still(tmp_path / "c.png", tmp_path / "d.png", 60)
    assert (frame.depth_m == 0.5).all() and frame.pinhole.fx == 60 and frame.errors == STEREO
    cv2.imwrite(str(tmp_path / "c.png"), np.full((72, 128, 3), 99, np.uint8))
    with pytest.raises(InputError, match="128x72 and the depth 64x48"):
        read_still(tmp_path / "c.png", tmp_path / "d.png", 120)


def test_small_depth_from_another_lens_is_refused(shoot, tmp_path):
    colour = Lens(Pinhole(848, 480, 610, 610, 423.5, 239.5))
    paths = tmp_path / "c.png", tmp_path / "d.png"

    def read(rig):
        for path, pixels in zip(paths, shoot(rig)[::-1], strict=True):
            cv2.imwrite(str(path), pixels)
        return read_still(*paths, 610)

    aligned = Calibration(Lens(colour.pinhole.resized(424, 240)), colour, 0.001)
    assert read(aligned).pinhole == colour.pinhole
    with pytest.raises(InputError, match="another view"):
        read(Calibration(Lens(WIDE), colour, 0.001, rigid(np.eye(3), np.array([0.015, 0, 0]))))


def test_a_recording_gives_its_first_steady_moment_with_less_noise(tmp_path):
    rng, lens = np.random.default_rng(0), Pinhole(64, 48, 60, 60, 31.5, 23.5)
    table = Frame(0, 0, np.zeros(()), np.full((48, 64, 3), 99, np.uint8), lens)

    def frame(i):
        depth_m = rng.normal(0.5 if i < 50 else 0.6, 0.002, (48, 64))
        depth_m[:, 2 * i : 2 * i + 20 * (i < 25)] = 0.35  # an arm passes
        return replace(table, stamp_s=i / 30, depth_m=depth_m)

    write_tum(map(frame, range(70)), tmp_path)
    depth_m = read_still(tmp_path).depth_m
    assert depth_m.dtype == np.float32 and np.sqrt(np.mean((depth_m - 0.5) ** 2)) < 0.0012
