"""The network in torch, and what it is trained to get right."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from ...scene.grid.surface import CELL_ML_PER_M
from ..network import FEATURES, OUTPUTS, UNIT_M, WIDTHS, Prediction, interpret, u_net
from .examples import BOTTOM, HEAP, OWNER, THICKNESS

FOOD_IDS = 4  # the most that an example holds
BITE_CELLS = 16  # the side of the square that a bite changes
CRUMB = 3 / (UNIT_M * CELL_ML_PER_M)  # 3 mL
MOUTHFUL = 4 * CRUMB  # errors count as shares of a food's volume plus this


class Model(nn.Module):
    """Each layer is a matrix and a bias, in the layout that `network.forward` multiplies by."""

    def __init__(self) -> None:
        super().__init__()
        sizes = {"enter": (WIDTHS[0], 9 * FEATURES), "leave": (OUTPUTS, WIDTHS[0])}
        for level, (fine, coarse) in enumerate(pairwise(WIDTHS), 1):
            sizes |= {f"down{level}": (coarse, 9 * fine), f"mix{level}": (coarse, 9 * coarse)}
            sizes |= {f"up{level}": (fine, coarse), f"blend{level}": (fine, 9 * fine)}
        sizes |= dict.fromkeys(("far1", "far2"), (WIDTHS[-1], 9 * WIDTHS[-1]))
        for name, (outputs, inputs) in sizes.items():
            spread = (0.1 if name == "leave" else 0.9) / inputs**0.5
            weight = nn.Parameter(torch.randn(outputs, inputs) * spread)
            self.register_parameter(f"{name}_weight", weight)
            self.register_parameter(f"{name}_bias", nn.Parameter(torch.zeros(outputs)))

    def forward(self, layers: Tensor) -> Prediction:
        """From a batch of (features, rows, columns)."""
        outputs = u_net(
            layers.contiguous(memory_format=torch.channels_last),
            self._convolve,
            torch.relu_,
            lambda x: functional.interpolate(x, scale_factor=2),
        )
        return interpret(layers.transpose(0, 1), outputs.transpose(0, 1).contiguous(), torch)

    def _convolve(self, name: str, x: Tensor, stride: int = 1) -> Tensor:
        matrix, bias = self.get_parameter(f"{name}_weight"), self.get_parameter(f"{name}_bias")
        side = 3 if matrix.shape[1] > x.shape[1] else 1
        kernel = matrix.view(len(matrix), side, side, -1).permute(0, 3, 1, 2)
        return functional.conv2d(x, kernel, bias, stride, padding=side // 2)


def by_food(layer: Tensor, batch: Tensor) -> Tensor:
    """A layer's sum over each food of each example."""
    sums = torch.zeros(len(batch), FOOD_IDS + 1)
    return sums.scatter_add(1, batch[:, OWNER].flatten(1).long(), layer.flatten(1))[:, 1:].flatten()


def by_bite(layer: Tensor, batch: Tensor) -> Tensor:
    """A layer's sum over the food in each bite-sized square."""
    return (
        functional.avg_pool2d(layer * (batch[:, OWNER] > 0), BITE_CELLS).flatten() * BITE_CELLS**2
    )


def loss(predicted: Prediction, batch: Tensor) -> Tensor:
    """Cells give the shape, squares the bites and whole foods the served volume."""
    truth = batch[:, THICKNESS]
    error, filled = predicted.thickness - truth, truth > 0.1
    heap = functional.binary_cross_entropy(predicted.heap, batch[:, HEAP], reduction="none")
    underside = _gentle(predicted.bottom - batch[:, BOTTOM])
    cells = _gentle(error) + (0.3 * underside + 0.05 * heap) * filled
    true = by_food(truth, batch)
    total = (by_food(cells, batch) / (true + MOUTHFUL)).sum() / (true > 0).sum().clip(min=1)
    for sums, sd in ((by_food, predicted.sd_whole), (by_bite, predicted.sd_local)):
        true, missed = sums(truth, batch), sums(error, batch)
        scale, counts = sums(sd, batch) + 0.01 * CRUMB, true > 0.2 * CRUMB
        surprise = missed.detach().abs() / scale + scale.log()  # under a Laplace distribution
        each = 0.4 * _gentle(missed / (true + MOUTHFUL)) + 0.01 * surprise
        total = total + (each * counts).sum() / counts.sum().clip(min=1)
    return total


def _gentle(error: Tensor) -> Tensor:
    """The absolute error, rounded near zero so that it does not jitter there."""
    return torch.sqrt(error**2 + 0.04**2)
