"""The hybrid's two small networks. Their inputs are `search.context`'s and `search.ranking`'s."""

from itertools import pairwise

import torch
from torch import Tensor, nn

MOST_CHANGE = 20.0
"""What the judge may add to a squared score, or take from it."""
EVEN_ODDS_SCORE = 3.9
_SURE_SCORE = 6.5  # the judge can do nothing about a higher one, which would only swamp the loss


def _dense(*widths: int, dropout: float = 0.0) -> nn.Sequential:
    layers: list[nn.Module] = []
    for inputs, outputs in pairwise(widths):
        layers += [nn.Linear(inputs, outputs), nn.GELU(), nn.Dropout(dropout)]
    return nn.Sequential(*layers[:-2])


class _Span(nn.Module):
    """Reads one span of time. The scalars shift its first layer, and so what it looks for."""

    def __init__(self, channels: int, points: int, context: int, width: int) -> None:
        super().__init__()
        self.first, self.shift = nn.Conv1d(channels, width, 3, padding=1), nn.Linear(context, width)
        self.rest = nn.Sequential(
            *(nn.GELU(), nn.Conv1d(width, width, 4, stride=2, padding=1)),
            *(nn.GELU(), nn.Conv1d(width, width, 4, stride=2, padding=1)),
            *(nn.GELU(), nn.Flatten(), nn.Linear(width * points // 4, 2 * width), nn.GELU()),
        )

    def forward(self, series: Tensor, context: Tensor) -> Tensor:
        read: Tensor = self.rest(self.first(series) + self.shift(context)[..., None])
        return read


class Judge(nn.Module):
    """Gives the change to the matched filter's squared score."""

    def __init__(self, series_shape: tuple[int, ...], scalars: int, width: int) -> None:
        super().__init__()
        spans, channels, points = series_shape
        self.context = nn.Sequential(nn.BatchNorm1d(scalars), nn.Linear(scalars, 64), nn.GELU())
        self.spans = nn.ModuleList(_Span(channels, points, 64, width) for _ in range(spans))
        self.head = _dense(64 + spans * 2 * width, 96, 48, 1, dropout=0.05)

    def forward(self, series: Tensor, scalars: Tensor) -> Tensor:
        context = self.context(scalars)
        if self.training:  # a pass is as likely in either direction
            backwards = torch.rand(len(series), 1, 1, 1, device=series.device) < 0.5
            return self._change(torch.where(backwards, series.flip(-1), series), context)
        return (self._change(series, context) + self._change(series.flip(-1), context)) / 2

    def _change(self, series: Tensor, context: Tensor) -> Tensor:
        read = [span(series[:, index], context) for index, span in enumerate(self.spans)]
        return MOST_CHANGE * torch.tanh(self.head(torch.cat([context, *read], 1))[:, 0] / 4)


def judge_loss(judge: nn.Module, batch: list[Tensor]) -> Tensor:
    """Half the squared score is the log of the odds, but for a constant."""
    series, scalars, score, is_source = (one.float() for one in batch)
    change = judge(series, scalars)
    log_odds = (score.clamp(max=_SURE_SCORE) ** 2 + change - EVEN_ODDS_SCORE**2) / 2
    surprise = nn.functional.binary_cross_entropy_with_logits(log_odds, is_source, reduction="none")
    # Where the examples say nothing, the filter's own score is to stand.
    loss: Tensor = surprise + 2e-5 * change**2
    return loss


class Ranker(nn.Module):
    """Gives the log of each contender's probability, and last that none of them is right."""

    def __init__(self, costs: int, summary: int, width: int) -> None:
        super().__init__()
        self.summary = nn.BatchNorm1d(summary)
        self.alone = nn.Sequential(_dense(3 * costs + 1, width), nn.GELU())
        self.context = nn.Sequential(_dense(summary + width, width), nn.GELU())
        self.merit, self.none = _dense(2 * width, width, width, 1), _dense(width, 32, 1)

    def forward(self, costs: Tensor, rarity: Tensor, summary: Tensor) -> Tensor:
        squeezed = torch.log(1 + costs / 2)
        views = [squeezed / 2, torch.exp(-costs / 2), torch.exp(-costs / 10), rarity[..., None] / 3]
        alone = self.alone(torch.cat(views, -1))
        plain = -2 * squeezed.mean(dim=-1)
        leaders = (plain.softmax(dim=1)[..., None] * alone).sum(dim=1)
        context = self.context(torch.cat([self.summary(summary), leaders], 1))
        merit = self.merit(torch.cat([alone, context[:, None].expand_as(alone)], -1))[..., 0]
        return torch.cat([plain + merit, self.none(context) - 4], 1).log_softmax(dim=1)


def ranker_loss(ranker: nn.Module, batch: list[Tensor]) -> Tensor:
    *features, target = batch
    return nn.functional.nll_loss(ranker(*features), target, reduction="none")
