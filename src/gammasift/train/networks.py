"""The waterfall paper's three networks. Each takes densities as [sample, row, bin]."""

import torch
from torch import Tensor, nn

from gammasift.models.card import Settings


class Stabilised(nn.Module):
    """The square root, then a z-score over each sample."""

    def forward(self, densities: Tensor) -> Tensor:
        roots = densities.sqrt()
        return nn.functional.layer_norm(roots, roots.shape[1:], eps=1e-8)


def _dense(inputs: int, layers: int, settings: Settings, norm: bool, classes: int) -> nn.Module:
    """Each layer is half as wide as the one before."""
    stack: list[nn.Module] = [nn.Flatten()]
    for layer in range(layers):
        width = settings["width"] >> layer
        stack += [nn.Linear(inputs, width), *([nn.LayerNorm(width)] if norm else [])]
        stack += [nn.ReLU(), nn.Dropout(settings["dropout"])]
        inputs = width
    return nn.Sequential(*stack, nn.Linear(inputs, classes))


def _mlp(settings: Settings, classes: int) -> nn.Module:
    return _dense(settings["rows"] * settings["bins"], settings["layers"], settings, True, classes)


def _cnn(settings: Settings, classes: int) -> nn.Module:
    """Convolves along energy, with the rows as channels. Filters double with each block."""
    blocks: list[nn.Module] = []
    channels, kernel = settings["rows"], settings["kernel"]
    for layer in range(settings["layers"]):
        filters = settings["filters"] << layer
        blocks += [nn.Conv1d(channels, filters, kernel, padding=kernel // 2)]
        blocks += [nn.BatchNorm1d(filters), nn.ReLU(), nn.MaxPool1d(2)]
        channels = filters
    inputs = channels * (settings["bins"] >> settings["layers"])
    head = _dense(inputs, settings["dense_layers"], settings, False, classes)
    return nn.Sequential(*blocks, head)


class _Vit(nn.Module):
    """Each patch is a range of energy, over all the rows."""

    def __init__(self, settings: Settings, classes: int) -> None:
        super().__init__()
        width, patch = settings["width"], settings["patch"]
        self.projection = nn.Conv1d(settings["rows"], width, patch, stride=patch)
        self.positions = nn.Parameter(0.02 * torch.randn(settings["bins"] // patch, width))
        sizes = width, settings["heads"], settings["feedforward"] * width, settings["dropout"]
        self.blocks = nn.Sequential(
            *(
                nn.TransformerEncoderLayer(*sizes, "gelu", batch_first=True, norm_first=True)
                for _ in range(settings["layers"])
            ),
            nn.LayerNorm(width),
        )
        self.head = nn.Linear(width, classes)

    def forward(self, windows: Tensor) -> Tensor:
        patches = self.projection(windows).transpose(1, 2) + self.positions
        logits: Tensor = self.head(self.blocks(patches).mean(dim=1))
        return logits


def paper_network(method: str, settings: Settings, classes: int) -> nn.Module:
    body = _Vit(settings, classes) if method == "vit" else _BUILDERS[method](settings, classes)
    return nn.Sequential(Stabilised(), body)


_BUILDERS = {"mlp": _mlp, "cnn": _cnn}


def focal_loss(logits: Tensor, labels: Tensor, alpha: float, gamma: float) -> Tensor:
    """For each sample. One `alpha` serves all the classes, as in the paper's table."""
    surprise = nn.functional.cross_entropy(logits, labels, reduction="none")
    return alpha * (-torch.expm1(-surprise)).clamp_min(1e-12) ** gamma * surprise
