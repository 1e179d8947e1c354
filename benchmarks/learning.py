"""What each step of `mealscope foods learn` adds over training on everything.

    python benchmarks/learning.py FOOD_101 OFFICE_PICTURES [--keep FOLDER]

FOOD_101 holds a folder of photos for each food. Each tag gets right photos, as many wrong ones,
three shrunk copies and a broken file; #yummy gets every food alike. No food photo is used twice,
and the rest are the unseen ones. Pictures with no food are from OFFICE_PICTURES and scikit-image.
"""

import argparse
import shutil
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np
import skimage
from mealscope.foods.encoder import Encoder
from mealscope.foods.learn.learning import Tag, learn
from mealscope.foods.learn.lesson import distinct_photos
from mealscope.foods.learn.sheet import DOUBTFUL
from mealscope.foods.learned import LearnedModel
from mealscope.foods.photos import read_photo
from mealscope.foods.vocabulary import Vocabulary, food_phrase
from PIL import Image
from sklearn.svm import LinearSVC

RIGHT, YUMMY, COPIES, SEEDS = 24, 6, 3, (1, 2, 3)
MIXES = {"half other foods, half no food": 12, "all other foods": 0}  # pictures with no food


def pictures_without_food(office):
    bundled = sorted((Path(skimage.__file__).parent / "data").glob("*.[pj][np]g"))
    return [path for path in bundled if path.stem != "coffee"] + sorted(office.rglob("*.jpg"))[::12]


def mix(foods, no_food, no_food_count, seed, folder):
    """Fill a folder for each tag. Returns each file's true food, and the unseen photos."""
    random = np.random.default_rng(seed)
    pools = {food: list(random.permutation(paths)) for food, paths in foods.items()}
    truth = {}
    for tag in [*foods, "yummy"]:
        others = [food for food in foods if food != tag]
        wrong = [others[each % len(others)] for each in range(RIGHT - no_food_count)]
        shown = others * YUMMY if tag == "yummy" else [tag] * RIGHT + wrong
        photos = [(pools[food].pop(), food) for food in shown]
        if tag != "yummy":
            photos += [(path, "") for path in random.choice(no_food, no_food_count, replace=False)]
        (folder / tag).mkdir(parents=True)
        for path, food in photos:
            truth[Path(shutil.copy(path, folder / tag))] = food
        for path, _ in photos[:COPIES] if tag != "yummy" else []:
            copy = folder / tag / f"{path.stem}_copy.jpg"
            Image.open(path).reduce(2).save(copy, quality=60)
            truth[copy] = "copy"
        (folder / tag / "broken.jpg").write_bytes(photos[0][0].read_bytes()[:200])
    return truth, [(path, food) for food, pool in pools.items() for path in pool]


def steps(truth, foods, encoder, vocabulary, meaningful):
    """After each step: its name, the files kept, and a function from features to names."""
    features, rows, _ = distinct_photos(sorted(truth), set(), encoder)
    firsts = {(path.parent.name, rows[path]): path for path in sorted(truth, reverse=True)}

    def plain_svm(files):
        own = [features[rows[path]] for path in files]
        return files, LinearSVC().fit(own, [path.parent.name for path in files]).predict

    def run(verdicts=None, **options):
        tags = []
        for name in [*foods, "yummy"]:
            photos = np.array(sorted(row for tag, row in firsts if tag == name))
            meaning = encoder.phrases([food_phrase(name if meaningful else f"xq{len(tags)}")])[0]
            tags.append(Tag(name, photos, (verdicts or {}).get(name, {}), meaning))
        model = LearnedModel(1, "", "", learn(features, tags, vocabulary, **options))

        def names(unseen):
            scores = model.scores(unseen, vocabulary)
            return [model.foods[each.argmax()].name * bool(each.max() > 0.5) for each in scores]

        return tags, names

    def kept(tags):
        return [firsts[t.name, row] for t in tags for row, score in t.scores.items() if score > 0.5]

    yield "train on everything", *plain_svm(list(truth))
    yield "drop copies", *plain_svm(list(firsts.values()))
    tags, _ = run(rounds=0)
    yield "drop what is not food", *plain_svm([firsts[t.name, row] for t in tags for row in t.food])
    top = [(tag, firsts[tag.name, row]) for tag in tags for row in tag.examples]
    yield "keep VisualRank's top", *plain_svm([path for _, path in top])
    yield "drop tags that are not visual", *plain_svm([path for t, path in top if not t.problem])
    tags, names = run(adapt=False)
    yield "sift by SVM, and allow no name", kept(tags), names
    tags, names = run()
    yield "adapt from known foods (the default)", kept(tags), names
    verdicts = {
        tag.name: {
            row: truth[firsts[tag.name, row]] == tag.name
            for row, score in tag.scores.items()
            if DOUBTFUL[0] < score < DOUBTFUL[1]
        }
        for tag in tags
    }
    tags, names = run(verdicts)
    yield "judge the doubtful ones by their labels", kept(tags), names


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("food_101", type=Path)
    parser.add_argument("office", type=Path)
    parser.add_argument("--keep", type=Path, help="a new folder in which to leave the mixes")
    arguments = parser.parse_args()
    foods = {
        each.name: sorted(each.glob("*.jpg")) for each in sorted(arguments.food_101.glob("*/"))
    }
    no_food = pictures_without_food(arguments.office)
    encoder = Encoder()
    vocabulary = Vocabulary.of(encoder)

    for title, count in MIXES.items():
        figures = defaultdict(lambda: defaultdict(list))
        for seed in SEEDS:
            with tempfile.TemporaryDirectory() as scratch:
                folder = Path(arguments.keep or scratch) / f"{count}-{seed}"
                truth, unseen = mix(foods, no_food, count, seed, folder)
                features = np.array([encoder.picture(read_photo(path)) for path, _ in unseen])
                labels = np.array([food for _, food in unseen])
                for meaningful in (True, False):
                    for step, files, names in steps(truth, foods, encoder, vocabulary, meaningful):
                        files = [path for path in files if path.parent.name in foods]
                        right = sum(truth[path] == path.parent.name for path in files)
                        given = np.array(names(features))
                        wrong = np.mean((given != labels) & (given != ""))
                        recall = right / (RIGHT * len(foods))
                        row = right / len(files), recall, np.mean(given == labels), wrong
                        figures[step][meaningful].append(row)
        print(f"\nWrong photos: {title}. {len(unseen)} unseen. Real tags / meaningless tags.\n")
        print(
            "| Step | Precision | Recall | Unseen named | Unseen misnamed |\n|---|---|---|---|---|"
        )
        for step, by_tags in figures.items():
            pairs = zip(np.mean(by_tags[True], 0), np.mean(by_tags[False], 0), strict=True)
            print(f"| {step} |", *(f"{real:.2f} / {blind:.2f} |" for real, blind in pairs))


if __name__ == "__main__":
    main()
