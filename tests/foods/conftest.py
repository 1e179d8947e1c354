import zlib

import numpy as np
import pytest
from mealscope.foods.encoder import SHIPPED, unit
from mealscope.foods.vocabulary import Vocabulary, food_phrase


def direction(seed):
    return unit(np.random.default_rng(zlib.crc32(repr(seed).encode())).normal(size=768))


class StandInEncoder:
    """The real phrases, with pictures' features made up at the distances that real ones have.

    A picture shows whatever `SUBJECTS` gives for its strongest channel.
    """

    source = fingerprint = "stand-in"
    SUBJECTS = ("pizza", "broccoli", "a dog")

    def __init__(self):
        with np.load(SHIPPED) as file:
            self.known = dict(zip(file["phrases"], file["vectors"].astype(float), strict=True))
        texts = np.array(list(self.known.values()))
        self.centre, basis = texts.mean(0), np.linalg.qr(texts.T)[0]
        self.unworded = np.eye(768) - basis @ basis.T  # what no phrase responds to

    def phrases(self, phrases):
        return np.array([self.known.get(p, unit(self.centre + direction(p))) for p in phrases])

    def photo_of(self, subject, seed):
        text = self.known.get(food_phrase(subject), self.known.get(f"a photo of {subject}."))
        look = self.unworded @ (1.2 * direction("any photo") + 0.4 * direction(subject))
        return unit(look + 0.8 * (text - self.centre) + 0.45 * direction((subject, seed)))

    def picture(self, rgb):
        if rgb.ndim == 1:
            return rgb  # a feature already
        return self.photo_of(self.SUBJECTS[rgb.mean((0, 1)).argmax()], zlib.crc32(rgb.tobytes()))


@pytest.fixture(scope="session")
def encoder():
    return StandInEncoder()


@pytest.fixture(scope="session")
def vocabulary(encoder):
    return Vocabulary.of(encoder)
