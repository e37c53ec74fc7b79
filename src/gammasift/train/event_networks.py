"""The event paper's ContextModel. Without attention and time, it is its energy-only model."""

import torch
from torch import Tensor, nn
from torch.nn import functional

_LAYERS = 5


def _perceptron(inputs: int, channels: int, outputs: int) -> nn.Sequential:
    widths = [inputs, *[channels] * (_LAYERS - 1), outputs]
    layers: list[nn.Module] = []
    for at in range(_LAYERS):
        linear = nn.Linear(widths[at], widths[at + 1])
        # PyTorch's own start shrinks the signal sixfold in each layer, and ten would learn slowly.
        nn.init.kaiming_normal_(linear.weight, nonlinearity="relu")
        layers += [linear, nn.ReLU()]
    return nn.Sequential(*layers[:-1])


class RelativeAttention(nn.Module):
    """Self-attention with a learned term for each distance in the sequence, in both directions."""

    def __init__(self, channels: int, length: int, head: int = 32) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(channels)
        self.project, self.out = nn.Linear(channels, 3 * head), nn.Linear(head, channels)
        self.distances = nn.Parameter(0.02 * torch.randn(head, 2 * length))

    def weights(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """Attention as [sequence, event, other event], and the values that it mixes."""
        query, key, value = self.project(self.norm(x)).chunk(3, dim=-1)
        query, length = query * query.shape[-1] ** -0.5, x.shape[1]
        # Read with rows one shorter, row i moves left by i: column j then holds distance j - i.
        relative = (query @ self.distances).flatten(1)[:, length - 1 : -1]
        relative = relative.unflatten(1, (length, 2 * length - 1))[:, :, :length]
        return torch.baddbmm(relative, query, key.transpose(1, 2)).softmax(dim=-1), value

    def forward(self, x: Tensor) -> Tensor:
        weights, value = self.weights(x)
        mixed: Tensor = self.out(weights @ value)
        return x + mixed


class EventNetwork(nn.Module):
    """Gives each event's log-odds of being signal."""

    def __init__(self, features: int, channels: int, length: int, attends: bool) -> None:
        super().__init__()
        self.embed = _perceptron(features, channels, channels)
        self.attention = RelativeAttention(channels, length) if attends else nn.Identity()
        self.classify = _perceptron(channels, channels, 1)

    def forward(self, features: Tensor, encoding: Tensor) -> Tensor:
        logits: Tensor = self.classify(self.attention(self.embed(features) + encoding))
        return logits.squeeze(-1)


def event_loss(network: nn.Module, batch: list[Tensor]) -> Tensor:
    features, encoding, is_signal = batch
    logits = network(features, encoding)
    return functional.binary_cross_entropy_with_logits(logits, is_signal, reduction="none")
