"""A picture's name: from a menu, a learned model, or the built-in list. In doubt, none."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import expit, softmax

from ..files.errors import InputError
from .encoder import Encoder, unit
from .learned import LearnedModel
from .menu import Menu, name_key
from .vocabulary import LOGITS_PER_COSINE, Vocabulary, food_phrase

SURE = 0.6  # a wrong name costs more than none, so a name read from text needs better than evens
SHARPNESS = 1.5  # SigLIP scores each phrase by itself, so a softmax over a few is too timid
MENU_LEAD = 4.5  # logits that a menu's food may trail by; an unrelated food trails by 5 to 12
DISSENT = 3.0  # logits by which one picture must prefer another food to veto the name
KIN_COSINE = 0.94  # two names this alike are forms of one food
ROUNDS = 20  # in which the foods of a tray settle on their names
REFUSE = "leftover bones on a plate", "fruit peel", "smears of sauce on an empty plate"
REFUSE_LEAD = 4.0  # logits over the likeliest food; a whole joint or a sauce leads by up to 3

Crops = Sequence[tuple[np.ndarray, float]]  # pictures of one food, with their weights


@dataclass(frozen=True)
class Verdict:
    name: str  # empty if unsure, or if the food is none of those asked about
    score: float  # of the likeliest name, from 0 to 1


class Namer:
    def __init__(
        self,
        menu: Menu | None = None,
        model: LearnedModel | None = None,
        encoder: Encoder | None = None,
    ) -> None:
        self.menu, self.model = menu, model
        self.encoder = encoder or Encoder()
        if model and model.fingerprint != self.encoder.fingerprint:
            raise InputError(
                f"The model was learned with {model.encoder}, not {self.encoder.source}. "
                "Set MEALSCOPE_ENCODER to that, or learn it again."
            )
        self.vocabulary = Vocabulary.of(self.encoder)
        if model and len(model.foods[0].weights) != self.vocabulary.vectors.shape[1]:
            raise InputError("The model is damaged: it does not fit its encoder. Learn it again.")
        foods = np.array(self.vocabulary.foods)
        self._foods = list(dict.fromkeys(self.vocabulary.foods))
        self._forms = [np.flatnonzero(foods == food) for food in self._foods]
        if menu:
            looks = [food.looks_like or food.name.replace("_", " ") for food in menu.foods]
            self._menu_vectors = self.encoder.phrases([food_phrase(each) for each in looks])
            self._kin = [
                self._kin_of(*each) for each in zip(looks, self._menu_vectors, strict=True)
            ]
            # "Potatoes" may be boiled or roast, unless the menu tells those apart.
            self._generic = [
                kin is not None
                and self._kin.count(kin) == 1
                and name_key(look) == name_key(self._foods[kin])
                for look, kin in zip(looks, self._kin, strict=True)
            ]

    def name(
        self, pictures: Sequence[np.ndarray], weights: Sequence[float] | None = None
    ) -> Verdict:
        """The name of the one food that all these uint8 RGB pictures show."""
        feature, features = self._features(pictures, weights)
        verdicts = [self._learned(feature, self.model)] if self.model else []
        verdicts += [self._on_menu(feature, features, self.menu)] if self.menu else []
        verdicts = verdicts or [self._built_in(feature)]
        return max(verdicts, key=lambda verdict: (bool(verdict.name), verdict.score))

    def name_served(self, foods: Sequence[Crops]) -> list[Verdict]:
        """The foods of one tray, from a menu of just what was served on it.

        A name has its lead only as far as no other food on the tray has claimed it.
        """
        assert self.menu
        kin = [each for each in self._kin if each is not None]
        features = [self._features(*zip(*crops, strict=True))[0] for crops in foods]
        logits = [[*self._menu_logits(f), np.delete(self._logits(f), kin).max()] for f in features]
        chances = np.zeros_like(logits)
        for index in [*range(len(foods))] * ROUNDS:
            unclaimed = np.delete(1 - chances, index, axis=0).prod(axis=0)
            lead = MENU_LEAD * np.append(unclaimed[:-1], 0)
            chances[index] += (softmax(SHARPNESS * (logits[index] + lead)) - chances[index]) / 2
        return [_verdict([food.name for food in self.menu.foods], p[:-1], SURE) for p in chances]

    def is_refuse(self, picture: np.ndarray) -> bool:
        """Whether it shows what is left when a food has been eaten."""
        feature = self.encoder.picture(picture)
        refuse = LOGITS_PER_COSINE * (self._refuse_vectors @ feature).max()
        return bool(refuse - self._logits(feature)[:-1].max() > REFUSE_LEAD)

    def _features(
        self, pictures: Sequence[np.ndarray], weights: Sequence[float] | None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Of all together, and of each."""
        features = np.array([self.encoder.picture(each) for each in pictures])
        return unit(np.average(features, axis=0, weights=weights)), features

    @cached_property
    def _refuse_vectors(self) -> np.ndarray:
        return self.encoder.phrases([f"a photo of {each}." for each in REFUSE])

    def _learned(self, feature: np.ndarray, model: LearnedModel) -> Verdict:
        names = [food.name for food in model.foods]
        if self.menu:
            names = [food.name if (food := self.menu.find(name)) else name for name in names]
        return _verdict(names, model.scores(feature[None], self.vocabulary)[0], 0.5)

    def _built_in(self, feature: np.ndarray) -> Verdict:
        return _verdict(self._foods, softmax(self._logits(feature))[:-1], SURE)

    def _on_menu(self, feature: np.ndarray, features: np.ndarray, menu: Menu) -> Verdict:
        """The menu's likeliest food, unless it is probably off the menu or a picture objects."""
        logits, common = self._menu_logits(feature), self._logits(feature)
        best = int(logits.argmax())
        # The menu's lead melts away as a common food that is not on it is recognised more clearly.
        lead = MENU_LEAD * (1 - softmax(common)) ** 2
        if (kin := self._kin[best]) is not None:
            lead[kin] = MENU_LEAD
        on_menu = expit(SHARPNESS * np.min(logits[best] + lead - common))
        trail = max(each.max() - each[best] for each in map(self._menu_logits, features))
        scores = softmax(SHARPNESS * logits) * on_menu * expit(SHARPNESS * (DISSENT - trail))
        return _verdict([food.name for food in menu.foods], scores, SURE)

    def _menu_logits(self, feature: np.ndarray) -> np.ndarray:
        logits, common = LOGITS_PER_COSINE * self._menu_vectors @ feature, self._logits(feature)
        for index in np.flatnonzero(self._generic):
            logits[index] = common[self._kin[index]]
        return logits

    def _logits(self, feature: np.ndarray) -> np.ndarray:
        """For each common food in its best form, and last for anything that is not food."""
        forms = self.vocabulary.vectors @ feature
        foods = [forms[rows].max() for rows in self._forms]
        not_food = (self.vocabulary.not_food_vectors @ feature).max()
        return LOGITS_PER_COSINE * np.array([*foods, not_food])

    def _kin_of(self, name: str, vector: np.ndarray) -> int | None:
        """The common food that "margherita pizza with basil" is a form of, if there is one."""
        words = re.split(r",| with | in | on ", name.lower())[0].split()
        rows = {name_key(form): row for row, form in enumerate(self.vocabulary.forms)}
        endings = [name_key(" ".join(words[start:])) for start in range(len(words))]
        row = next((rows[each] for each in [name_key(name), *endings] if each in rows), None)
        cosines = self.vocabulary.vectors @ vector
        if row is None and cosines.max() > KIN_COSINE:
            row = int(cosines.argmax())
        return None if row is None else self._foods.index(self.vocabulary.foods[row])


def _verdict(names: list[str], scores: np.ndarray, least: float) -> Verdict:
    best = int(scores.argmax())
    return Verdict(names[best] if scores[best] > least else "", round(float(scores[best]), 3))
