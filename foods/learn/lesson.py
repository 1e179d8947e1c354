"""From tagged files to a model, with an account of what became of each photo."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image, ImageFilter

from ...files.errors import InputError
from ...files.writing import write_table
from ..encoder import Encoder, unit
from ..learned import VERSION, LearnedModel
from ..photos import read_photo
from ..vocabulary import Vocabulary, food_phrase
from .learning import FEWEST_PHOTOS, Tag, learn
from .sheet import write_sheet
from .tagged import Outcome, Tagged

MOST_TAGS = 500  # with enough photos to learn from
# A copy has nearly the same features or, if it was filtered, like features and the same edges.
COPY_COSINE, FILTERED_COSINE, SAME_EDGES = 0.965, 0.7, 0.9

Progress = Callable[[list[Path]], Iterable[Path]]


@dataclass(frozen=True)
class Lesson:
    model: LearnedModel
    tags: list[Tag]  # the most visual first
    outcomes: dict[str, list[Outcome]]  # by tag; the best first

    def save(self, folder: Path, progress: Progress = iter) -> None:
        if self.model.foods:
            self.model.save(folder)
        photos = [
            {"tag": name, "file": each.tagged.file, "score": round(each.score, 4)}
            | {"kept": each.kept, "reason": each.reason}
            for name, outcomes in self.outcomes.items()
            for each in outcomes
        ]
        write_table(folder / "ranking.csv", photos[0], photos)
        summary = self.summary()
        write_table(folder / "tags.csv", summary[0], summary)
        write_sheet(folder / "sheet.html", summary, self.outcomes, progress)

    def summary(self) -> list[dict]:
        return [
            {
                "tag": tag.name,
                "photos": len(self.outcomes[tag.name]),
                "kept": sum(each.kept for each in self.outcomes[tag.name]),
                "visualness": None if tag.visualness is None else round(tag.visualness, 3),
                "learned": not tag.problem,
                "note": _note(tag),
            }
            for tag in self.tags
        ]


def take_lesson(tagged: list[Tagged], encoder: Encoder, progress: Progress = iter) -> Lesson:
    by_tag: dict[str, list[Tagged]] = defaultdict(list)
    for each in tagged:
        by_tag[each.tag].append(each)
    if sum(len(own) >= FEWEST_PHOTOS for own in by_tag.values()) > MOST_TAGS:
        raise InputError(f"There are over {MOST_TAGS} tags to learn. Leave out the rarer ones.")
    confirmed = {each.path for each in tagged if each.verdict}
    paths = sorted({each.path for each in tagged}, key=lambda path: (path not in confirmed, path))
    features, rows, faults = distinct_photos(progress(paths), confirmed, encoder)
    if not rows:
        raise InputError(f"No photo can be read: {faults[paths[0]]}")

    tags = []
    for name, own in by_tag.items():
        readable = [each for each in own if each.path in rows]
        verdicts = {rows[each.path]: each.verdict for each in readable if each.verdict is not None}
        tags.append(
            Tag(name, np.unique([rows[each.path] for each in readable]).astype(int), verdicts)
        )
    sizeable = [tag for tag in tags if len(tag.photos) >= FEWEST_PHOTOS]
    phrases = [food_phrase(tag.name.replace("_", " ").strip("#")) for tag in sizeable]
    for tag, meaning in zip(sizeable, encoder.phrases(phrases), strict=True):
        tag.meaning = meaning
    foods = learn(features, tags, Vocabulary.of(encoder))

    tags.sort(key=lambda tag: (bool(tag.problem), -(tag.visualness or 0), tag.name))
    outcomes = {tag.name: _outcomes(tag, by_tag[tag.name], rows) for tag in tags}
    return Lesson(LearnedModel(VERSION, encoder.source, encoder.fingerprint, foods), tags, outcomes)


def distinct_photos(
    paths: Iterable[Path], confirmed: set[Path], encoder: Encoder
) -> tuple[np.ndarray, dict[Path, int], dict[Path, str]]:
    """Features with a row for each distinct photo, each file's row, and faults."""
    read, faults = {}, {}
    for path in paths:
        try:
            rgb = read_photo(path)
        except InputError as error:
            faults[path] = str(error)
        else:
            read[path] = encoder.picture(rgb), _edges(rgb)
    features = np.array([feature for feature, _ in read.values()])
    edges = np.array([edges for _, edges in read.values()])
    rows, count = {}, 0  # the distinct photos so far stand in the first rows
    for index, path in enumerate(read):
        cosines, same = features[:count] @ features[index], edges[:count] @ edges[index]
        copy = (cosines > FILTERED_COSINE) & (same > SAME_EDGES)
        if path not in confirmed:  # one recipe under one camera is alike from meal to meal
            copy |= cosines > COPY_COSINE
        rows[path] = int(copy.argmax()) if copy.any() else count
        if not copy.any():
            features[count], edges[count] = features[index], edges[index]
            count += 1
    return features[:count], rows, faults


def _edges(rgb: np.ndarray) -> np.ndarray:
    grey = Image.fromarray(rgb).convert("L").resize((32, 32), Image.Resampling.BOX)
    blurred = grey.filter(ImageFilter.GaussianBlur(1.5))
    return unit(np.subtract(np.asarray(grey), np.asarray(blurred), dtype=np.float32).ravel())


def _outcomes(tag: Tag, tagged: list[Tagged], rows: dict[Path, int]) -> list[Outcome]:
    outcomes, firsts, food = [], {}, set(tag.food)
    for each in sorted(tagged, key=lambda each: (not each.verdict, len(each.file), each.file)):
        if (row := rows.get(each.path)) is None:
            outcomes.append(Outcome(each, 0.0, "unreadable"))
        elif (first := firsts.setdefault(row, each)) is not each:
            outcomes.append(Outcome(each, 0.0, f"a copy of {first.file}"))
        else:
            score = tag.scores.get(row, 0.0)
            reasons = {
                "dropped in review": tag.verdicts.get(row) is False,
                "not food": row not in food,
                "its tag was not learned": bool(tag.problem),
                "another food": score <= 0.5,
            }
            reason = next((reason for reason, holds in reasons.items() if holds), "")
            outcomes.append(Outcome(each, score, reason, distinct=True, of_food=row in food))
    return sorted(outcomes, key=lambda each: (-each.score, each.reason, each.tagged.file))


def _note(tag: Tag) -> str:
    if tag.problem:
        return f"cannot be learned: {tag.problem}"
    if tag.twin:
        return f"the same food as {tag.twin.name}, and named so"
    return f"adapted from {', '.join(tag.adapted_from)}" if tag.adapted_from else ""
