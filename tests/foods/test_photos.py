import numpy as np
import pytest
from mealscope.files.errors import InputError
from mealscope.foods.learn.tagged import read_tagged, with_verdicts
from mealscope.foods.photos import read_photo
from PIL import Image


@pytest.mark.parametrize("name", ["IMG_1.JPG", "IMG_1.HEIC"])
def test_a_large_photo_comes_upright_and_small(tmp_path, name):
    image, exif = Image.new("RGB", (1200, 600), "blue"), Image.Exif()
    image.paste("red", (0, 0, 600, 600))
    exif[0x0112] = 6  # the left of the sensor is the top of the scene
    image.save(tmp_path / name, exif=exif.tobytes())
    rgb = read_photo(tmp_path / name)
    assert rgb.shape == (512, 256, 3)
    assert (rgb[50, 128].argmax(), rgb[-50, 128].argmax()) == (0, 2)


@pytest.mark.parametrize(
    ("mode", "colour", "grey"), [("L", 90, 90), ("I;16", 90 * 256, 90), ("RGBA", (0, 0, 0, 0), 255)]
)
def test_grey_deep_and_transparent_photos(tmp_path, mode, colour, grey):
    Image.new(mode, (20, 10), colour).save(tmp_path / "a.png")
    assert np.array_equal(read_photo(tmp_path / "a.png"), np.full((10, 20, 3), grey))


def test_a_cut_off_photo_is_refused(tmp_path):
    Image.effect_noise((99, 99), 50).save(tmp_path / "a.jpg")
    (tmp_path / "a.jpg").write_bytes((tmp_path / "a.jpg").read_bytes()[:900])
    with pytest.raises(InputError, match="cannot be read"):
        read_photo(tmp_path / "a.jpg")


@pytest.mark.parametrize(
    "table",
    [
        "file,hashtags\np/a.jpg,#Pizza #yummy\nb.jpg,#pizza",
        "Photo;Tags\np\\a.jpg;pizza yummy\nb.jpg;PIZZAS",
        'file,tags\np/a.jpg,"pizza, yummy"\nb.jpg,pizza',
        "image,caption\np/a.jpg,Lunch at last! #pizza#yummy!\nb.jpg,more #pizza.",
        "file,tag\np/a.jpg,pizza\np/a.jpg,yummy\nb.jpg,pizza\nb.jpg,pizza",
    ],
)
def test_tables_of_hashtags(tmp_path, table):
    (tmp_path / "posts.csv").write_text(table)
    assert [(each.tag, each.path) for each in read_tagged(tmp_path / "posts.csv")] == [
        ("pizza", tmp_path / "p/a.jpg"),
        ("yummy", tmp_path / "p/a.jpg"),
        ("pizza", tmp_path / "b.jpg"),
    ]


def test_folders_without_their_litter_and_a_review_of_them(tmp_path):
    for name in ("dal/a.jpg", "dal/2024/b.JPG", "dal/._a.jpg", ".git/c", "loose.jpg"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    tagged, review = read_tagged(tmp_path), tmp_path / "review.csv"
    review.write_text("tag,file,kept\ndal,dal/a.jpg,0")
    verdicts = {each.file: each.verdict for each in with_verdicts(tagged, review)}
    assert verdicts == {"dal/2024/b.JPG": None, "dal/a.jpg": False}
    review.write_text("tag,file,kept\ndal,dal/z.jpg,1")
    with pytest.raises(InputError, match="not a photo of this tag"):
        with_verdicts(tagged, review)
