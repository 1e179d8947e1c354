"""`mealscope outlines`, with a lab's own photos."""

import cv2
import numpy as np
import pytest
from click.testing import CliRunner
from mealscope.app.cli.main import cli
from mealscope.files.errors import InputError
from mealscope.scene.segment.head import FOOD
from mealscope.scene.segment.masks import Segmenter
from mealscope.scene.segment.training.photos import NOT_FOOD, own_photos
from mealscope.sim.meal import simulate


def outlines(photos, out):
    words = ["outlines", "--photos", photos, "--out", out, "--pictures", 8, "--steps", 30]
    return CliRunner().invoke(cli, list(map(str, words)), catch_exceptions=False)


@pytest.fixture(scope="module")
def dinner():
    """A picture, and its outlines with a colour for each food."""
    picture = simulate("quick", size=(400, 300)).picture(0)
    painted = np.dstack([picture.mask(name) for name in ("rice", "peas", "sausage")])
    return picture.colour[50:250, 80:320], 255 * painted[50:250, 80:320].astype(np.uint8)


@pytest.fixture
def photos(dinner, tmp_path):
    (folder := tmp_path / "photos").mkdir()
    cv2.imwrite(folder / "lunch.jpg", dinner[0][..., ::-1])
    cv2.imwrite(folder / "lunch.png", dinner[1])
    return folder


def test_each_colour_of_the_outlines_is_a_food(dinner, photos):
    (photo,) = own_photos(photos)
    for number, painted in enumerate(np.moveaxis(dinner[1], 2, 0), 1):
        assert ((photo.labels == number) == (painted > 0)).all()
    assert (photo.labels[~dinner[1].any(axis=2)] == NOT_FOOD).all()


def test_a_head_learns_the_labs_food_and_is_not_overwritten(dinner, photos, tmp_path):
    assert "--head" in outlines(photos, tmp_path / "head").output
    found = Segmenter(tmp_path / "head").look(dinner[0]).chances[..., FOOD] > 0.5
    true = dinner[1].any(axis=2)
    assert (found & true).sum() > 0.6 * (found | true).sum()
    with pytest.raises(InputError, match="already holds"):
        outlines(photos, tmp_path / "head")


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda folder: (folder / "lunch.png").unlink(), r"outlines in lunch\.png"),
        (lambda folder: cv2.imwrite(folder / "lunch.png", np.zeros((9, 9), np.uint8)), "as large"),
        (lambda folder: (folder / "lunch.jpg").write_text("no photo"), "must be a photo"),
        (lambda folder: (folder / "lunch.jpg").unlink(), "no JPEG"),
    ],
)
def test_bad_photos_are_refused_before_anything_is_written(photos, tmp_path, spoil, cause):
    spoil(photos)
    with pytest.raises(InputError, match=cause):
        outlines(photos, tmp_path / "head")
    assert not (tmp_path / "head").exists()
