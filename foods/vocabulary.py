"""The built-in list of common foods, and of things that are not food.

After editing either list, renew its shipped vectors: python -m mealscope.foods.vocabulary
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.special import expit, logsumexp

from .encoder import DEFAULT_ENCODER, SHIPPED, Encoder, unit

LOGITS_PER_COSINE = 100.0  # a little below the 113 to 117 that the SigLIP models learned


@dataclass(frozen=True)
class Vocabulary:
    forms: list[str]  # every name and form of a common food
    foods: list[str]  # the food that each is a form of
    vectors: np.ndarray  # a row for each form
    not_food_vectors: np.ndarray

    @classmethod
    def of(cls, encoder: Encoder) -> "Vocabulary":
        forms, foods = zip(*common_foods(), strict=True)
        vectors = encoder.phrases(_phrases())
        return cls(list(forms), list(foods), vectors[: len(forms)], vectors[len(forms) :])

    def foodness(self, features: np.ndarray) -> np.ndarray:
        """The chance that each picture shows food of any kind, from even odds."""
        food, other = (
            logsumexp(LOGITS_PER_COSINE * features @ vectors.T, axis=1, b=1 / len(vectors))
            for vectors in (self.vectors, self.not_food_vectors)
        )
        return expit(np.asarray(food) - np.asarray(other))

    def likeness(self, features: np.ndarray, prototypes: np.ndarray) -> np.ndarray:
        """How far pictures resemble the same common foods as prototypes do, as a correlation.

        It is blind to light, plate and style, and needs no counter-examples: about 0.85 for the
        same dish and 0.35 for an unrelated one, whether or not the dish itself is on the list.
        """
        centred = self.vectors - self.vectors.mean(0)
        return unit(features @ centred.T) @ unit(prototypes @ centred.T).T

    def related(self, prototype: np.ndarray, count: int = 3) -> list[int]:
        """The rows of the common foods that look most like a prototype."""
        return np.argsort(-self.vectors @ prototype)[:count].tolist()


def food_phrase(name: str) -> str:
    return f"a photo of {name.lower()}, a type of food."


def _lines(file: str) -> list[str]:
    lines = Path(__file__).with_name(file).read_text(encoding="utf-8").splitlines()
    return [line for line in lines if not line.startswith("#")]


def common_foods() -> list[tuple[str, str]]:
    lines = [line.replace(":", ",").split(", ") for line in _lines("common_foods.txt")]
    return [(form, forms[0]) for forms in lines for form in forms]


def _phrases() -> list[str]:
    foods = [food_phrase(form) for form, _ in common_foods()]
    return foods + [f"a photo of {thing}." for thing in _lines("not_foods.txt")]


if __name__ == "__main__":
    default = Encoder(DEFAULT_ENCODER)
    halves = default.phrases(_phrases()).astype(np.float16)
    np.savez(SHIPPED, version=1, encoder=default.fingerprint, phrases=_phrases(), vectors=halves)
