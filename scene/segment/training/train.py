"""From a seed and some outlined photos to the head's weights."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from .. import head
from ..appearance import SAME_FOOD
from ..backbone import PATCH_PX, TAPS, WIDTH, Backbone
from .collage import SIDE_PX, training_picture
from .photos import DISH, NOT_FOOD, OTHER, Labelled

Progress = Callable[[range, str], Iterable[int]]

FEATURES, HIDDEN, APPEARANCE = len(TAPS) * WIDTH, 128, 32
BATCH, RATE, DECAY, DROPOUT = 8, 2e-3, 0.1, 0.25
SHARPNESS = 9.0  # the log odds of being one food, for each unit of likeness
PURE = 0.6  # a patch with this much of one food stands for it


@dataclass(frozen=True)
class Example:
    features: np.ndarray
    colours: np.ndarray
    shares: np.ndarray  # in each part of a patch: other, dish, food, and "either of the first two"
    foods: np.ndarray  # each patch's food, or 0


class Head(nn.Module):
    """The twin of `head.predict`."""

    def __init__(self, mean: Tensor, sd: Tensor) -> None:
        super().__init__()
        self.mean, self.sd = nn.Buffer(mean), nn.Buffer(sd)
        self.own, self.around = nn.Linear(FEATURES, HIDDEN), nn.Linear(9 * HIDDEN, HIDDEN)
        self.classes = nn.Linear(HIDDEN, head.PARTS**2 * len(head.CLASSES))
        self.kind, self.colour = nn.Linear(FEATURES, HIDDEN), nn.Linear(3, HIDDEN)
        self.appearance = nn.Linear(HIDDEN, APPEARANCE)

    def forward(self, features: Tensor, colours: Tensor) -> tuple[Tensor, Tensor]:
        count, rows, columns, _ = features.shape
        kept = functional.dropout(torch.ones(count, 1, 1, FEATURES), DROPOUT, self.training)
        x = (features - self.mean) * (kept / self.sd)
        own = self.own(x).relu()
        kernel = self.around.weight.view(HIDDEN, HIDDEN, 3, 3)
        around = functional.conv2d(own.movedim(3, 1), kernel, self.around.bias, padding=1)
        logits = self.classes(own + around.movedim(1, 3).relu())
        logits = logits.view(count, rows, columns, head.PARTS, head.PARTS, -1).transpose(2, 3)
        appearance = self.appearance((self.kind(x) + self.colour(colours)).relu())
        return logits.flatten(3, 4).flatten(1, 2), functional.normalize(appearance, dim=3)


def example(backbone: Backbone, picture: Labelled) -> Example:
    labels, patches = picture.labels, SIDE_PX // PATCH_PX

    def shares(masks: list[np.ndarray], side: int) -> np.ndarray:
        pixels = (each.astype(np.float32) for each in masks)
        return np.dstack(
            [cv2.resize(p, (side, side), interpolation=cv2.INTER_AREA) for p in pixels]
        )

    kinds = [labels == OTHER, labels == DISH, labels > 0, labels == NOT_FOOD]
    foods = shares([labels <= 0, *(labels == k for k in np.unique(labels[labels > 0]))], patches)
    return Example(
        backbone.features(picture.rgb).astype(np.float16),
        head.patch_colours(picture.rgb),
        shares(kinds, patches * head.PARTS).astype(np.float16),
        foods.argmax(2) * (foods.max(2) > PURE),
    )


def train(
    backbone: Backbone,
    photos: Sequence[Labelled],
    pictures: int,
    steps: int,
    seed: int,
    progress: Progress = lambda numbers, _: numbers,
) -> Head:
    examples = [
        example(backbone, training_picture(np.random.default_rng([seed, number]), photos))
        for number in progress(range(pictures), "Looking at pictures")
    ]
    return fit(examples, steps, seed, progress)


def fit(examples: Sequence[Example], steps: int, seed: int, progress: Progress) -> Head:
    torch.manual_seed(seed)
    torch.set_num_threads(1)  # sums in the same order on every run
    some = torch.from_numpy(np.stack([each.features[::3, ::3] for each in examples])).float()
    model, rng = Head(some.mean((0, 1, 2)), some.std((0, 1, 2))), np.random.default_rng(seed)
    optimiser = torch.optim.AdamW(model.parameters(), RATE, weight_decay=DECAY)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, RATE, steps, pct_start=0.1)
    for _ in progress(range(steps), "Training"):
        batch = [vars(examples[k]).values() for k in rng.integers(len(examples), size=BATCH)]
        features, colours, shares, foods = (
            torch.from_numpy(np.stack(each)).float() for each in zip(*batch, strict=True)
        )
        logits, appearance = model(features, colours)
        optimiser.zero_grad()
        (_class_loss(logits, shares) + _pair_loss(appearance, foods) / 4).backward()
        optimiser.step()
        schedule.step()
    return model.eval()


def _class_loss(logits: Tensor, shares: Tensor) -> Tensor:
    """Food or not is the question. Dish or other counts for less."""
    log_chance = logits.movedim(3, 0).contiguous().log_softmax(0)
    other, dish, food, unsaid = shares.unbind(3)
    not_food = torch.logaddexp(log_chance[head.OTHER], log_chance[head.DISH])
    edible = food * log_chance[head.FOOD] + (other + dish + unsaid) * not_food
    held = other * (log_chance[head.OTHER] - not_food) + dish * (log_chance[head.DISH] - not_food)
    return -(edible + held / 3).mean()


def _pair_loss(appearance: Tensor, foods: Tensor) -> Tensor:
    """Two patches of a picture are alike if they show one food. Small foods count as much."""
    total = appearance.sum() * 0
    for vectors, food in zip(appearance, foods.long(), strict=True):
        vectors, food = vectors[food > 0], food[food > 0]
        weight = food.bincount()[food] ** -0.75
        weights, same = torch.outer(weight, weight).fill_diagonal_(0), food[:, None] == food
        odds = SHARPNESS * (vectors @ vectors.T - SAME_FOOD)
        for pairs, sign in ((same, -1), (~same, 1)):
            misfit = functional.softplus(sign * odds) * weights * pairs
            total = total + misfit.sum() / (weights * pairs).sum().clamp(min=1)
    return total / len(foods) / 2


def save(model: Head, folder: Path) -> None:
    arrays = {name: each.numpy().astype(np.float16) for name, each in model.state_dict().items()}
    np.savez(folder / head.FILE, allow_pickle=False, format=head.FORMAT, **arrays)
