"""From a seed to a file of weights."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from ...sim.families import TRAINED, Family
from ..network import FEATURES, FORMAT, TOWARDS_Y
from .examples import THICKNESS, examples_of_a_scene
from .model import CRUMB, Model, by_bite, by_food, loss

Progress = Callable[[range, str], Iterable[int]]

BATCH_CELLS = 12 * 64 * 64
CALIBRATION_SHARE = 0.04  # of the scenes, kept from training to scale the uncertainty on
MATRIX_RATE, OTHER_RATE = 0.005, 0.003


def train(
    scenes: int,
    steps: int,
    seed: int,
    families: Sequence[Family] = TRAINED,
    progress: Progress = lambda numbers, _: numbers,
) -> Model:
    rendered = [
        list(examples_of_a_scene(np.random.default_rng([seed, scene]), families))
        for scene in progress(range(scenes), "Rendering")
    ]
    kept = max(round(scenes * CALIBRATION_SHARE), 1)
    model = fit([each for scene in rendered[kept:] for each in scene], steps, seed, progress)
    calibrate(model, [each for scene in rendered[:kept] for each in scene])
    return model


@contextmanager
def _without_denormals() -> Iterator[None]:
    """They slow training badly. The setting is the whole thread's, so it is put back."""
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)


@_without_denormals()
def fit(examples: list[np.ndarray], steps: int, seed: int, progress: Progress) -> Model:
    torch.manual_seed(seed)
    torch.set_num_threads(1)  # sums in the same order on every run
    model, batches = Model(), _batches(examples, np.random.default_rng(seed))
    matrices = [p for name, p in model.named_parameters() if p.ndim == 2 and "leave" not in name]
    others = [p for name, p in model.named_parameters() if p.ndim == 1 or "leave" in name]
    optimisers = (
        torch.optim.Muon(matrices, MATRIX_RATE, weight_decay=0.05, ns_steps=4),
        torch.optim.Adam(others, OTHER_RATE, betas=(0.9, 0.99)),
    )

    def rate(step: int) -> float:
        return min((step + 1) / 30, 1, 1.25 * (1 - step / steps))

    schedules = [torch.optim.lr_scheduler.LambdaLR(each, rate) for each in optimisers]
    for _ in progress(range(steps), "Training"):
        batch = next(batches)
        model.zero_grad()
        loss(model(batch[:, :FEATURES]), batch).backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        for each in (*optimisers, *schedules):
            each.step()
    return model


def _batches(examples: list[np.ndarray], rng: Generator) -> Iterator[Tensor]:
    """Without end: shuffled, of one size each, and half of them mirrored."""
    waiting: dict[int, list[np.ndarray]] = {}
    while True:
        for index in rng.permutation(len(examples)):
            cells = examples[index][0].size
            waiting.setdefault(cells, []).append(examples[index])
            if len(waiting[cells]) * cells >= BATCH_CELLS:
                batch = torch.from_numpy(np.stack(waiting.pop(cells))).float()
                batch[::2] = batch[::2].flip(2)
                batch[::2, TOWARDS_Y] *= -1
                yield batch


@torch.no_grad()
def calibrate(model: Model, examples: list[np.ndarray]) -> None:
    """Scale both uncertainties so that 1.96 of them cover 95% of the errors on unseen scenes."""
    ratios: tuple[list[float], list[float]] = ([], [])
    for example in examples:
        batch = torch.from_numpy(example.astype(np.float32))[None]
        predicted, truth = model(batch[:, :FEATURES]), batch[:, THICKNESS]
        for found, sums, sd in zip(ratios, (by_food, by_bite), predicted[-2:], strict=True):
            ratio = sums(predicted.thickness - truth, batch).abs() / sums(sd, batch)
            found += ratio[sums(truth, batch) > CRUMB].tolist()
    factors = [np.quantile(found, 0.95) / 1.96 if found else 1.0 for found in ratios]
    model.get_parameter("leave_bias")[-2:] += torch.tensor(np.log(factors))


def save(model: Model, folder: Path) -> None:
    """`network.pt` for torch, and the same numbers as `network.npz`, which analysis reads."""
    torch.save(model.state_dict(), folder / "network.pt")
    arrays = {name: each.numpy() for name, each in model.state_dict().items()}
    np.savez(folder / "network.npz", allow_pickle=False, format=FORMAT, **arrays)


def load(folder: Path) -> Model:
    model = Model()
    model.load_state_dict(torch.load(folder / "network.pt", weights_only=True))
    return model
