import csv
from pathlib import Path

import numpy as np
import pytest
from mealscope.files.errors import InputError
from mealscope.foods.learn.learning import Tag, learn, visual_rank
from mealscope.foods.learn.lesson import take_lesson
from mealscope.foods.learn.tagged import read_tagged, with_confirmed, with_verdicts
from mealscope.foods.learned import LearnedModel, load_model
from mealscope.foods.namer import Namer
from PIL import Image

STRAYS = ["soup", "cake", "noodles", "curry", "salad", "steak"]


def learned(encoder, vocabulary, folders):
    subjects = np.concatenate(list(folders.values()))
    owners = np.repeat(list(folders), [len(each) for each in folders.values()])
    features = np.array([encoder.photo_of(str(each), seed) for seed, each in enumerate(subjects)])
    tags = {name: Tag(name, np.flatnonzero(owners == name)) for name in folders}
    model = LearnedModel(1, "", encoder.fingerprint, learn(features, [*tags.values()], vocabulary))
    return tags, subjects, Namer(model=model, encoder=encoder)


def test_meaningless_tags_are_learned_from_photos_that_are_half_wrong(encoder, vocabulary):
    truth = {"x1": "pizza", "x2": "sushi", "x3": "porridge"}
    folders = {
        tag: [food] * 16 + [*truth.values()] * 2 + STRAYS + ["a dog"] * 6
        for tag, food in truth.items()
    }
    folders |= {"yummy": [*truth.values(), *STRAYS] * 3, "me": ["a selfie"] * 20}
    tags, subjects, namer = learned(encoder, vocabulary, folders)
    for tag, food in truth.items():
        kept = [photo for photo, score in tags[tag].scores.items() if score > 0.5]
        assert set(subjects[kept]) == {food} and len(kept) >= 16
        assert namer.name([encoder.photo_of(food, "unseen")]).name == tag
        assert tags[tag].visualness > tags["yummy"].visualness
    assert tags["yummy"].problem and tags["me"].problem
    assert [namer.name([encoder.photo_of(each, 0)]).name for each in ("olives", "a car")] == [
        "",
        "",
    ]


def test_two_tags_for_one_food_share_a_name(encoder, vocabulary):
    folders = {"a": ["pizza"] * 20, "b": ["pizza"] * 12 + STRAYS, "c": ["sushi"] * 20}
    tags, _, namer = learned(encoder, vocabulary, folders)
    assert tags["b"].twin is tags["a"] and sum(s > 0.5 for s in tags["b"].scores.values()) == 12
    assert namer.name([encoder.photo_of("pizza", "unseen")]).name == "a"


def test_a_single_clean_tag_is_learned(encoder, vocabulary):
    _, _, namer = learned(encoder, vocabulary, {"a": ["pizza"] * 8})
    names = [namer.name([encoder.photo_of(each, "unseen")]).name for each in ("pizza", "olives")]
    assert names == ["a", ""]


def test_rank_drains_into_the_largest_cluster_not_the_tightest(encoder):
    loose = [encoder.photo_of("pizza", seed) for seed in range(20)]
    rank = visual_rank(np.array(loose + [encoder.photo_of("sushi", 0)] * 10), np.ones(30))
    assert rank.sum() == pytest.approx(1) and (np.argsort(-rank)[:9] < 20).all()


def paint(path, channel, seed):
    """The stand-in encoder sees pizza in red, broccoli in green and a dog in blue."""
    rgb = np.random.default_rng(seed).integers(0, 150, (32, 32, 3), np.uint8)
    rgb[..., channel] += 100
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(rgb).save(path)
    return path


def test_a_lesson_accounts_for_every_file_and_obeys_a_review(tmp_path, encoder):
    photos, odd = tmp_path / "photos", "=b&amp;"
    for own, tag in enumerate(["a", odd]):
        for index, channel in enumerate([own] * 8 + [1 - own] * 2 + [2] * 2):
            paint(photos / tag / f"{index}.png", channel, 100 * own + index)
    Image.open(photos / "a/0.png").resize((64, 64)).save(photos / "a/larger.png")
    (photos / "a/broken.jpg").write_text("not a photo")
    take_lesson(read_tagged(photos), encoder).save(tmp_path)

    rows = list(csv.DictReader((tmp_path / "ranking.csv").read_text().splitlines()))
    fates = {row["file"]: (row["kept"], row["reason"]) for row in rows}
    assert len(rows) == 26 and sum(kept == "1" for kept, _ in fates.values()) == 16
    assert [fates[f"a/{name}"][1] for name in ("8.png", "10.png", "larger.png", "broken.jpg")] == [
        *("another food", "not food", "a copy of a/0.png", "unreadable")
    ]
    assert {food.name for food in load_model(tmp_path).foods} == {"a", odd}
    assert f"'{odd}/0.png" in fates  # text to a spreadsheet
    sheet = (tmp_path / "sheet.html").read_text()
    assert "=b&amp;amp;" in sheet and "://" not in sheet
    assert (sheet.count("<figure"), sheet.count("<img")) == (24, 20)  # what is no food is not shown

    (tmp_path / "review.csv").write_text(f"tag,file,kept\na,a/1.png,0\n'{odd},'{odd}/10.png,1")
    again = take_lesson(with_verdicts(read_tagged(photos), tmp_path / "review.csv"), encoder)
    kept = {each.tagged.file for own in again.outcomes.values() for each in own if each.kept}
    assert f"{odd}/10.png" in kept and "a/1.png" not in kept and "a/2.png" in kept


def test_two_corrected_names_from_meals_are_enough(tmp_path, encoder):
    named = [(name, paint(tmp_path / f"{n}.png", n // 2, n)) for n, name in enumerate("aAbb")]
    model = take_lesson(with_confirmed([], named), encoder).model
    unseen = np.asarray(Image.open(paint(tmp_path / "unseen.png", 1, 9)))
    assert Namer(model=model, encoder=encoder).name([unseen]).name == "b"


def test_a_stored_model_is_read_and_checked(tmp_path, encoder):
    sample = Path(__file__).parent / "samples" / "model.json"
    model = load_model(sample.parent)
    assert (model.foods[0].name, model.foods[0].bias) == ("ndolé", -0.25)
    with pytest.raises(InputError, match="was learned with"):
        Namer(model=model, encoder=encoder)
    for old, new, cause in [(b":1,", b":2,", "version 2"), (b"1.5,", b"", "damaged")]:
        (tmp_path / "model.json").write_bytes(sample.read_bytes().replace(old, new))
        with pytest.raises(InputError, match=cause):
            load_model(tmp_path)
