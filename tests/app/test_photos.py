"""Photos as phones save them, from the file to the result."""

import csv

import numpy as np
import pytest
from click.testing import CliRunner
from mealscope.app.cli.main import cli
from mealscope.app.settings import Settings
from mealscope.app.stills import photo
from mealscope.files.errors import InputError
from mealscope.foods.photos import focal_length_mm
from mealscope.scene.photos.scale import Scale
from mealscope.sim.materials import Material
from mealscope.sim.photos import COIN, photograph, served
from mealscope.sim.shapes import ellipsoid
from PIL import ExifTags, Image

POTATO = ellipsoid((0.045, 0.032, 0.026))
BODIES = [*served([(POTATO, Material((196, 140, 60), (130, 80, 30), "specks"))]), COIN]
PLACE = "Fleet Street"


def save(picture, path, focal_mm=28, turned=False):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6 if turned else 1
    exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.FocalLengthIn35mmFilm] = focal_mm
    exif.get_ifd(ExifTags.IFD.GPSInfo)[ExifTags.GPS.GPSAreaInformation] = PLACE
    image = Image.fromarray(np.rot90(picture.colour, turned))
    image.resize((2 * image.width, 2 * image.height)).save(path, exif=exif.tobytes(), quality=90)
    return path


@pytest.fixture(scope="module")
def views(tmp_path_factory):
    folder, top, side = (
        tmp_path_factory.mktemp("photos"),
        photograph(BODIES, 85),
        photograph(BODIES, 15),
    )
    return save(top, folder / "top.jpg", turned=True), save(side, folder / "side.HEIC"), side


def test_two_photos_in_either_order_give_a_volume_and_no_location(views, tmp_path):
    top, side, picture = views
    words = ["measure", side, top, "--coin-mm", 25, "--no-names", "--out", tmp_path / "out"]
    CliRunner().invoke(cli, list(map(str, words)), catch_exceptions=False)
    (row,) = csv.DictReader((tmp_path / "out/foods.csv").read_text("utf-8-sig").splitlines())
    assert row["method"] == "two views"
    assert float(row["served_ml"]) == pytest.approx(POTATO.volume_ml, rel=0.15)
    assert float(row["served_low_ml"]) < POTATO.volume_ml < float(row["served_high_ml"])

    labels = np.asarray(Image.open(tmp_path / "out/labels.png"))
    assert labels.shape == (1200, 1600)
    assert (labels[::2, ::2][picture.mask("food 1")] == 1).mean() > 0.9
    assert PLACE.encode() in top.read_bytes()
    for path in (tmp_path / "out").rglob("*.*"):
        assert PLACE.encode() not in path.read_bytes() and b"Exif" not in path.read_bytes()


def test_with_no_scale_the_volume_is_empty_and_the_dish_is_known(views):
    still = photo.measure_photos(views[:1], Settings(), None)
    (food,) = (food for food in still.foods if food.dish_id == 1)
    assert food.volume is None and "--plate-mm" in food.note and len(still.rims_px) == 1


def test_a_side_view_alone_gives_no_volume(views):
    foods = photo.measure_photos(views[1:2], Settings(), Scale("plate", 250)).foods
    assert {(food.volume, food.note) for food in foods} == {(None, photo.TOO_LOW)}


@pytest.mark.parametrize(("stated", "read"), [(26, 26), (0, None)])
@pytest.mark.parametrize("name", ["a.jpg", "a.heic"])
def test_the_focal_length_is_read(tmp_path, name, stated, read):
    assert focal_length_mm(save(photograph([], 80, size=(32, 24)), tmp_path / name, stated)) == read


def test_a_whole_album_is_refused(views):
    with pytest.raises(InputError, match="each helping"):
        photo.measure_photos([views[0]] * 41, Settings(), None)
