"""The two papers' networks in torch, and their weights as plain arrays."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from liverus.extras import require
from liverus.learning.features import LINE_SAMPLES

DROPOUT = 0.5
LINE_KERNELS = (17, 9, 5, 3)
LINE_FILTERS = (7, 7, 5, 3)
LINE_DENSE = (20, 10)
TEXTURE_GAIN = 10.0


def import_torch() -> Any:
    return require("torch", "Training a neural network")


def window_network() -> Any:
    """(batch, 1, 16, 16) to two logits."""
    nn = import_torch().nn
    network = nn.Sequential(
        *(nn.Conv2d(1, 16, 3, padding="same"), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Conv2d(16, 32, 3, padding="same"), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Flatten(), nn.Linear(32 * 4 * 4, 1024), nn.ReLU(), nn.Dropout(DROPOUT), nn.Linear(1024, 2)),
    )
    # Texture is a few percent of a window's level, and would take long to emerge from filters that all see
    # the level. So half of them start blind to it.
    texture = network[0].weight.data[::2]
    texture.sub_(texture.mean(dim=(2, 3), keepdim=True)).mul_(TEXTURE_GAIN)
    network[0].bias.data[::2] = 0
    return network


def line_network(dense: Sequence[int] = LINE_DENSE, outputs: int = 2, dropout: float = DROPOUT) -> Any:
    """(batch, 1, 363) to two logits, or to one value for regression."""
    nn = import_torch().nn
    layers, length = [], LINE_SAMPLES
    for kernel, (before, after) in zip(LINE_KERNELS, pairwise((1, *LINE_FILTERS)), strict=True):
        normalise = nn.BatchNorm1d(after, affine=False, momentum=0.02)
        layers += [nn.Conv1d(before, after, kernel), normalise, nn.ReLU(), nn.MaxPool1d(2)]
        length = (length - kernel + 1) // 2
    layers.append(nn.Flatten())
    widths = (length * LINE_FILTERS[-1], *dense)
    for before, after in pairwise(widths):
        layers += [nn.Linear(before, after), nn.ReLU(), nn.Dropout(dropout)]
    return nn.Sequential(*layers, nn.Linear(widths[-1], outputs))


def network_weights(network: Any) -> dict[str, np.ndarray]:
    """Copies, with each batch normalisation folded into the convolution before it."""
    nn = import_torch().nn
    layers: dict[str, list[tuple[Any, Any]]] = {"conv": [], "dense": []}
    for layer in network:
        if isinstance(layer, nn.BatchNorm1d):
            weight, bias = layers["conv"][-1]
            gain = (layer.running_var + layer.eps).rsqrt()
            layers["conv"][-1] = (weight * gain[:, None, None], (bias - layer.running_mean) * gain)
        elif hasattr(layer, "weight"):
            layers["dense" if isinstance(layer, nn.Linear) else "conv"].append((layer.weight, layer.bias))
    return {
        f"{kind}{index}_{name}": tensor.detach().cpu().numpy().copy()
        for kind, pairs in layers.items()
        for index, pair in enumerate(pairs)
        for name, tensor in zip(("weight", "bias"), pair, strict=True)
    }
