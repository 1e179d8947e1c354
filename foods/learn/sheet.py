"""The contact sheet: one page, with no need of a network, on which a person judges photos."""

import base64
import io
from collections.abc import Callable, Iterable
from pathlib import Path

import cv2
import jinja2
import numpy as np
from PIL import Image

from ...scene.grid import layers
from ...scene.segment.head import FOOD, OTHER
from ...scene.segment.masks import Segmenter
from ...scene.segment.photo import Outlines
from ...scene.segment.verdict import LIKELY, food_in_photo
from ...stream.privacy.rule import conceal_photo
from ..cache import cached
from ..photos import read_photo
from .tagged import Outcome

DOUBTFUL = (0.1, 0.85)  # scores
MOST_SHOWN = 4000  # some 30 MB; the surest photos are left out first
THUMBNAIL_PX = 160
PATCHES = 300  # a thumbnail needs no closer look
SURE_PX = 30  # of a thumbnail; the model may be sure of a smaller speck of skin or hair


def write_sheet(
    path: Path,
    summary: list[dict],
    outcomes: dict[str, list[Outcome]],
    progress: Callable[[list[Path]], Iterable[Path]],
) -> None:
    tags = [row for row in summary if row["learned"] or row["photos"] > 1]
    sections = [(row, _grouped(outcomes[row["tag"]], MOST_SHOWN // len(tags))) for row in tags]
    shown = [each for _, groups in sections for group in groups.values() for each in group]
    paths, segmenter = sorted({each.tagged.path for each in shown if each.of_food}), Segmenter()
    jpegs = {each: thumbnail(read_photo(each), segmenter) for each in progress(paths)}
    pages = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    template = pages.from_string(Path(__file__).with_suffix(".html").read_text(encoding="utf-8"))
    path.write_text(template.render(sections=sections, jpegs=jpegs), encoding="utf-8")


def thumbnail(rgb: np.ndarray, segmenter: Segmenter) -> str:
    """A JPEG of the food and its dishes, in base 64. Whoever is eating them is black."""
    image, file = Image.fromarray(rgb), io.BytesIO()
    image.thumbnail((THUMBNAIL_PX, THUMBNAIL_PX))

    def glance() -> bytes:
        chances = cv2.resize(segmenter.look(rgb, patches=PATCHES).chances, image.size)
        food = food_in_photo(chances[..., FOOD], SURE_PX)
        shown = Outlines(food, food | (chances[..., OTHER] < LIKELY)).safe_to_show
        return np.packbits(layers.reaching(shown, food)).tobytes()

    bits = np.frombuffer(cached(b"shown %r " % (rgb.shape,) + rgb.tobytes(), glance), np.uint8)
    shown = np.unpackbits(bits, count=image.width * image.height).reshape(image.height, -1)
    Image.fromarray(conceal_photo(np.asarray(image), shown > 0)).save(file, "JPEG", quality=70)
    return base64.b64encode(file.getvalue()).decode()


def _grouped(outcomes: list[Outcome], most: int) -> dict[str, list[Outcome]]:
    groups = {"Doubtful": [], "Kept": [], "Dropped": [], "Judged before": []}
    for rank, each in enumerate(sorted(outcomes, key=lambda each: abs(each.score - 0.5))):
        if each.tagged.verdict is not None:  # always there, so that it is saved again
            groups["Judged before"].append(each)
        elif each.distinct and rank < most:
            sure = "Kept" if each.kept else "Dropped"
            groups["Doubtful" if DOUBTFUL[0] < each.score < DOUBTFUL[1] else sure].append(each)
    return groups
